package pacer

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// restore reads the state back, and then treats the restart as a disconnect of every strategy.
func (p *Pacer) restore(forget []string) error {
	l := &p.ledger
	if l.store = p.opts.Store; l.store == nil {
		p.buildLimits()
		return nil
	}
	in := reader{now: p.now}
	l.state, l.past = l.store.Table("pacer"), l.store.Table("past")
	for range in.all(l.state) {
		p.halted = in.Bool()
	}
	dropped, err := p.checkRoster(&in, forget)
	if err != nil {
		return cmp.Or(in.Err, err)
	}
	var waiting []*request
	for _, v := range p.venues {
		v.restore(&in)
	}
	for _, s := range p.strategies {
		s.tables.label = s.member().label()
	}
	p.restorePast(&in)
	for _, s := range p.strategies {
		s.restoreState(&in)
		if !slices.ContainsFunc(dropped, func(m member) bool { return m.label() == s.tables.label }) {
			waiting = append(waiting, s.restoreOrders(&in)...)
		}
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

func (v *venue) restore(in *reader) {
	store, name := v.p.ledger.store, v.cfg.Name
	v.tables = venueTables{
		state: store.Table("venue/" + name), sent: store.Table("sent/" + name),
		proofs: store.Table("proofs/" + name), orphans: store.Table("orphans/" + name), sweep: store.Table("sweep/" + name),
	}
	for range in.all(v.tables.sweep) {
		v.sweep.due = in.Bool()
	}
	for range in.all(v.tables.state) {
		v.halted, v.epoch, v.tailLost, v.skipped = in.Bool(), in.Int(), in.Bool(), in.Bool()
		v.doubtUntil, v.ahead = time.Duration(in.Int()), in.upTo(anyNumber)
		v.began, v.forgotten = in.past(), in.past()
		v.oldRate = rate{in.upTo(anyNumber), time.Duration(in.upTo(1 << 62))}
	}
	owners := map[string]*strategy{}
	for _, s := range v.strategies {
		owners[s.cfg.Name] = s
	}
	for n := range in.all(v.tables.sent) {
		continues(in, &v.entries, n)
		e := entry{at: in.past(), owner: owners[string(in.Bytes())], msgType: fix.Type(in.Text())}
		e.terms = fix.Builder(nil).String(fix.Symbol, in.Text()).String(fix.Account, in.Text())
		if e.assumed = in.upTo(anyNumber); n == 0 {
			v.began = e.at
		}
		v.entries.Push(e)
	}
	v.proved = v.entries.First()
	for end := range in.all(v.tables.proofs) {
		at, epoch, received := in.past(), in.Int(), int(in.Int())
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
	for n, report := range in.all(v.tables.orphans) {
		if v.orphans.reports.Len() == 0 {
			v.orphans.reports.StartAt(n)
		}
		if next := v.orphans.reports.End(); n != next { // closes the gaps that adopted ones left
			v.saveOrphan(n, nil)
			v.saveOrphan(next, report)
		}
		v.orphans.add(append([]byte{}, report...))
	}
}

func (p *Pacer) restorePast(in *reader) {
	owners := map[string]*strategy{}
	for _, s := range p.strategies {
		owners[s.tables.label] = s
	}
	for n := range in.all(p.ledger.past) {
		continues(in, &p.names.past, n)
		s, kind, id := owners[string(in.Bytes())], fix.Tag(in.Int()), in.Bytes()
		as := name{order: uint32(in.Int()), marks: marks(in.Int())}
		var hash uint64
		if s != nil {
			as.owner, hash = uint16(s.index+1), p.names.hash(s.venue, kind, string(id))
			s.lastKey = max(s.lastKey, as.order)
		}
		p.names.add(hash, as)
	}
}

func (s *strategy) restoreState(in *reader) {
	store, label := s.venue.p.ledger.store, s.tables.label
	s.tables.state, s.tables.orders, s.tables.requests = store.Table("strategy/"+label), store.Table("orders/"+label), store.Table("requests/"+label)
	for range in.all(s.tables.state) {
		s.halted, s.doubted = in.Bool(), in.Bool()
	}
}

// restoreOrders returns the requests that were queued.
func (s *strategy) restoreOrders(in *reader) (waiting []*request) {
	v, p := s.venue, s.venue.p
	for key := range in.all(s.tables.orders) {
		in.require(key > 0 && key <= math.MaxUint32)
		s.keep(s.decode(uint32(key), &in.Reader))
		s.lastKey = max(s.lastKey, uint32(key))
		s.tidy()
	}
	var previous *request
	var previousMessage uint64
	for number := range in.all(s.tables.requests) {
		o, message := s.order(uint32(in.Int())), number-uint64(in.Int())
		r := &request{
			order: o, number: number, msgType: fix.Type(in.Text()), state: state(in.upTo(int64(lost))), fate: fate(in.upTo(int64(mentioned))),
			urgent: in.Bool(), patient: in.Bool(), made: in.Bool(), seq: int(in.Int()), id: in.Text(), origID: in.Text(),
			terms: bytes.Clone(in.Bytes()), message: bytes.Clone(in.Bytes()), born: p.now, stale: true, saved: true,
		}
		if r.kind, p.arrivals = kindOf(r.msgType), max(p.arrivals, number); !in.require(r.isSound()) {
			break
		}
		o.attach(r)
		o.recountUnknown()
		if v.sweep.due && r.made && r.kind == inquires && o.requests.first == r {
			v.sweep.question = r
		}
		switch {
		case r.state == lost:
			continue
		case previous != nil && message == previousMessage:
			in.require(r.kind == opens && previous.kind == opens && r.state == previous.state)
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

// isSound reports whether a restored request is one that the pacer can have saved.
func (r *request) isSound() bool {
	mayLeave := r.patient && (r.state == queued || r.state == flying && r.fate <= missed)
	switch {
	case r.order == nil || r.state == unqueued:
		return false
	case r.kind == opens:
		return !r.patient && !r.made && !r.urgent && r.order.requests.first == nil
	case r.made:
		return r.patient && (r.kind == cancels || r.kind == inquires)
	case mayLeave:
		var m fix.Message
		return m.Parse(r.message) == nil && m.Type() == r.msgType
	default:
		return r.patient || !r.urgent
	}
}

// resumeCancels takes up the gateway's own cancels that were waiting to be repeated.
func (s *strategy) resumeCancels() {
	for _, o := range s.orders {
		if o.is(doomed) {
			s.venue.p.retries.push(int64(s.venue.p.now)-int64(s.lastKey-o.key), o) // oldest first
		}
	}
}
