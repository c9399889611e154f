package pacer

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// The records below are a stored format, which docs/journal.md describes. So are the values of
// orderFlags, marks, state and fate.

// ledger collects what has changed, so that an order that changes often is written once a commit.
type ledger struct {
	store       record.Store // nil: nothing is saved
	state, past record.Table
	orders      []*order
	requests    []*request
	pastFrom    uint64
	w           record.Writer
}

type venueTables struct {
	state, sent, proofs, orphans, sweep record.Table
}

type strategyTables struct {
	label                   string // venue/strategy
	state, orders, requests record.Table
}

func (l *ledger) put(t record.Table, id uint64, w record.Writer) {
	t.Put(id, w)
	l.w = w[:0]
}

// Save writes the latest changes to the store. The driver commits them before it lets anything leave.
func (p *Pacer) Save() {
	l := &p.ledger
	for _, o := range l.orders {
		l.writeOrder(o)
	}
	for _, r := range l.requests {
		l.writeRequest(r)
	}
	clear(l.orders)
	clear(l.requests)
	l.orders, l.requests = l.orders[:0], l.requests[:0]
	if first := p.names.past.First(); l.store != nil && first != l.pastFrom {
		l.pastFrom = first
		l.past.Trim(first)
	}
}

func (o *order) save() {
	if l := &o.owner.venue.p.ledger; l.store != nil && !o.is(orderDirty) {
		o.flags |= orderDirty
		l.orders = append(l.orders, o)
	}
}

func (l *ledger) writeOrder(o *order) {
	table := o.owner.tables.orders
	if o.flags &^= orderDirty; o.owner.orders[o.key] == o {
		l.put(table, uint64(o.key), o.encode(l.w))
		o.flags |= orderSaved
	} else if o.is(orderSaved) {
		table.Delete(uint64(o.key))
		o.flags &^= orderSaved
	}
}

func (r *request) save() {
	if l := &r.order.owner.venue.p.ledger; l.store != nil && !r.dirty {
		r.dirty = true
		l.requests = append(l.requests, r)
	}
}

func (l *ledger) writeRequest(r *request) {
	table := r.order.owner.tables.requests
	if r.dirty = false; r.state == done {
		if r.saved {
			table.Delete(r.number)
		}
		r.saved = false
		return
	}
	var message []byte
	if r.patient { // only these can still leave after a restart
		message = fix.WithoutPasswords(r.message)
	}
	l.put(table, r.number, l.w.Int(int64(r.order.key)).Int(int64(r.number-r.lead.number)).String(string(r.msgType)).
		Int(int64(r.state)).Int(int64(r.fate)).Bool(r.urgent).Bool(r.patient).Bool(r.made).Int(int64(r.seq)).
		String(r.id).String(r.origID).Bytes(r.terms).Bytes(message))
	r.saved = true
}

func (s *strategy) savePastName(n uint64, kind fix.Tag, id string, as name) {
	if l := &s.venue.p.ledger; l.store != nil {
		l.put(l.past, n, l.w.String(s.tables.label).Int(int64(kind)).String(id).Int(int64(as.order)).Int(int64(as.marks)))
	}
}

func (s *strategy) saveState() {
	if l := &s.venue.p.ledger; l.store != nil {
		l.put(s.tables.state, 0, l.w.Bool(s.halted).Bool(s.doubted))
	}
}

func (v *venue) saveState() {
	if l := &v.p.ledger; l.store != nil {
		l.put(v.tables.state, 0, l.w.Bool(v.halted).Int(v.epoch).Bool(v.tailLost).Bool(v.skipped).
			Int(int64(v.doubtUntil)).Int(int64(v.ahead)).
			Int(int64(v.began)).Int(int64(v.forgotten)).Int(int64(v.oldRate.n)).Int(int64(v.oldRate.per)))
	}
}

func (v *venue) saveSweep() {
	if l := &v.p.ledger; l.store != nil {
		l.put(v.tables.sweep, 0, l.w.Bool(v.sweep.due || v.sweep.ends != nil))
	}
}

func (p *Pacer) saveHalts() {
	if l := &p.ledger; l.store != nil {
		l.put(l.state, 0, l.w.Bool(p.halted))
	}
	for _, v := range p.venues {
		v.saveState()
	}
	for _, s := range p.strategies {
		s.saveState()
	}
}

func (v *venue) saveEntry(n uint64) {
	l := &v.p.ledger
	if l.store == nil {
		return
	}
	e, owner := v.entries.At(n), ""
	if e.owner != nil {
		owner = e.owner.cfg.Name
	}
	l.put(v.tables.sent, n, l.w.Int(int64(e.at)).String(owner).String(string(e.msgType)).
		Bytes(symbolOf(e.terms)).Bytes(fix.Find(e.terms, fix.Account)).Int(int64(e.assumed)))
	if v.ahead > 0 {
		l.store.Risk(1 / float64(v.ahead))
	}
}

func (v *venue) saveProof() {
	if l := &v.p.ledger; l.store != nil {
		l.put(v.tables.proofs, v.proved, l.w.Int(int64(v.p.now)).Int(v.epoch).Int(int64(v.received)))
	}
}

func (v *venue) saveForgotten() {
	if v.p.ledger.store != nil {
		v.tables.sent.Trim(v.entries.First())
		v.tables.proofs.Trim(v.entries.First())
		v.saveState()
	}
}

// saveOrphan keeps a report, or with nil, deletes it.
func (v *venue) saveOrphan(n uint64, report []byte) {
	switch {
	case v.p.ledger.store == nil:
	case report == nil:
		v.tables.orphans.Delete(n)
	default:
		v.tables.orphans.Put(n, report)
	}
}
