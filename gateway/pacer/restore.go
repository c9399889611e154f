package pacer

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/journal/record"
	"github.com/sluice/sluice/gateway/status"
)

var errInconsistent = errors.New("its records contradict each other")

// restore reads the state back, and then treats the restart as a disconnect of every strategy.
// Tables of venues and strategies that are no longer configured are left as they are.
func (p *Pacer) restore() error {
	l := &p.ledger
	if l.store = p.opts.Store; l.store == nil {
		p.buildLimits()
		return nil
	}
	var in record.Reader
	l.state, l.past = l.store.Table("pacer"), l.store.Table("past")
	for _, value := range l.state.All() {
		p.halted = in.Start(value).Bool()
	}
	var waiting []*request
	for _, v := range p.venues {
		v.restore(&in)
	}
	for _, s := range p.strategies {
		s.tables.label = s.venue.cfg.Name + "/" + s.cfg.Name
	}
	p.restorePast(&in)
	for _, s := range p.strategies {
		waiting = append(waiting, s.restore(&in)...)
	}
	if in.Err != nil {
		return in.Err
	}
	if p.opts.TailLost {
		p.distrust()
	}
	p.buildLimits()
	var doubted []*request
	for _, r := range waiting {
		// After a power cut it may have left, so it can be neither sent nor rejected.
		if p.opts.TailLost && r.kind != inquires && (r.kind != other || !r.patient) {
			for m := r; m != nil; m = m.sibling {
				m.state = flying
			}
			doubted = append(doubted, r)
		} else {
			r.order.owner.enqueue(r)
		}
	}
	for _, r := range doubted {
		r.order.owner.venue.doubt(r)
	}
	for _, s := range p.strategies {
		s.leave(status.Disconnected, "the gateway restarted while the request was queued")
		s.resumeCancels()
	}
	return nil
}

// distrust allows for all that the gateway may have done in the journal's lost tail.
func (p *Pacer) distrust() {
	const doubtFor = 24 * time.Hour // FIX lets an ID be used again the next day
	for _, v := range p.venues {
		v.tailLost, v.doubtUntil = true, p.now+doubtFor
		v.entries.Push(entry{at: p.now, assumed: cmp.Or(v.ahead, anyNumber)})
		v.saveEntry(v.entries.End() - 1)
		for _, r := range v.unanswered() {
			if r.fate != missed || r.patient { // a cancel that was missed may have left again
				v.suspect(r)
			}
		}
	}
	for _, s := range p.strategies {
		s.doubted = true
		s.saveState()
	}
}

func (v *venue) restore(in *record.Reader) {
	store, name := v.p.ledger.store, v.cfg.Name
	v.tables = venueTables{
		state: store.Table("venue/" + name), sent: store.Table("sent/" + name),
		proofs: store.Table("proofs/" + name), orphans: store.Table("orphans/" + name),
	}
	for _, value := range v.tables.state.All() {
		v.halted, v.epoch, v.tailLost, v.skipped = in.Start(value).Bool(), in.Int(), in.Bool(), in.Bool()
		v.doubtUntil, v.ahead = time.Duration(in.Int()), int(in.Int())
		v.began, v.forgotten = time.Duration(in.Int()), time.Duration(in.Int())
		v.oldRate = rate{int(in.Int()), time.Duration(in.Int())}
	}
	owners := map[string]*strategy{}
	for _, s := range v.strategies {
		owners[s.cfg.Name] = s
	}
	for n, value := range v.tables.sent.All() {
		if v.entries.Len() == 0 {
			v.entries.StartAt(n)
			v.proved = n
		}
		e := entry{at: min(time.Duration(in.Start(value).Int()), v.p.now), owner: owners[string(in.Bytes())], msgType: fix.Type(in.Text())}
		e.terms = fix.Builder(nil).String(fix.Symbol, in.Text()).String(fix.Account, in.Text())
		if e.assumed = int(in.Int()); n == 0 {
			v.began = e.at
		}
		v.entries.Push(e)
	}
	for end, value := range v.tables.proofs.All() {
		at, epoch, received := min(time.Duration(in.Start(value).Int()), v.p.now), in.Int(), int(in.Int())
		for ; v.proved < min(end, v.entries.End()); v.proved++ {
			v.entries.At(v.proved).at = at
		}
		if epoch == v.epoch {
			v.received = received
		}
	}
	if v.leased = v.proved; v.p.opts.Remote != nil {
		v.leased, v.lapsed = v.entries.End(), v.p.now // the last run's leases end by themselves
	}
	for n, value := range v.tables.orphans.All() {
		if v.orphans.reports.Len() == 0 {
			v.orphans.reports.StartAt(n)
		}
		for v.orphans.reports.End() < n {
			v.orphans.reports.Push(nil)
		}
		v.orphans.add(bytes.Clone(value))
	}
}

func (p *Pacer) restorePast(in *record.Reader) {
	owners := map[string]*strategy{}
	for _, s := range p.strategies {
		owners[s.tables.label] = s
	}
	for n, value := range p.ledger.past.All() {
		if p.names.past.Len() == 0 {
			p.names.past.StartAt(n)
		}
		s, kind, id := owners[string(in.Start(value).Bytes())], fix.Tag(in.Int()), in.Bytes()
		as := name{order: uint32(in.Int()), marks: marks(in.Int())}
		var hash uint64
		if s != nil {
			as.owner, hash = uint16(s.index+1), p.names.hash(s.venue, kind, string(id))
		}
		p.names.add(hash, as)
		p.orders = max(p.orders, as.order)
	}
}

// restore returns the requests that were queued.
func (s *strategy) restore(in *record.Reader) (waiting []*request) {
	v, label := s.venue, s.tables.label
	p, store := v.p, v.p.ledger.store
	s.tables.state, s.tables.orders, s.tables.requests = store.Table("strategy/"+label), store.Table("orders/"+label), store.Table("requests/"+label)
	for _, value := range s.tables.state.All() {
		s.halted, s.doubted = in.Start(value).Bool(), in.Bool()
	}
	for key, value := range s.tables.orders.All() {
		s.keep(&order{
			owner: s, key: uint32(key), flags: orderFlags(in.Start(value).Int()) | orderSaved, status: byte(in.Int()),
			id: in.Text(), orderID: in.Text(), terms: bytes.Clone(in.Bytes()),
		})
		p.orders = max(p.orders, uint32(key))
	}
	var previous *request
	var previousMessage uint64
	for number, value := range s.tables.requests.All() {
		o, message := s.orders[uint32(in.Start(value).Int())], number-uint64(in.Int())
		r := &request{
			order: o, number: number, msgType: fix.Type(in.Text()), state: state(in.Int()), fate: fate(in.Int()),
			urgent: in.Bool(), patient: in.Bool(), made: in.Bool(), seq: int(in.Int()), id: in.Text(), origID: in.Text(),
			terms: bytes.Clone(in.Bytes()), message: bytes.Clone(in.Bytes()), born: p.now, stale: true, saved: true,
		}
		if o == nil {
			in.Err = errInconsistent
			break
		}
		r.kind, p.arrivals = kindOf(r.msgType), max(p.arrivals, number)
		o.attach(r)
		o.recountUnknown()
		switch {
		case r.state == lost:
			continue
		case previous != nil && message == previousMessage:
			r.lead, previous.sibling = previous.lead, r
		case r.state == queued:
			waiting = append(waiting, r)
		case r.seq == 0:
			v.doubts = append(v.doubts, r)
		default:
			if v.flights[r.seq] = r; !o.isOpen() || r.kind == inquires {
				v.loose.Push(r)
			}
		}
		previous, previousMessage = r, message
	}
	return waiting
}

// resumeCancels takes up the gateway's own cancels that were waiting to be repeated.
func (s *strategy) resumeCancels() {
	for _, o := range s.orders {
		if o.is(doomed) {
			s.venue.p.retries.push(int64(s.venue.p.now)-int64(s.venue.p.orders-o.key), o) // oldest first
		}
	}
}
