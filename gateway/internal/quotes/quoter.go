package quotes

import (
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
)

// Quoter is one strategy's part of a session's quotes.
type Quoter struct {
	owner     *orders.Owner
	state     state
	toCancel  bool
	hasQuoted bool // ever
	cell      *record.Cell
	count     func(change orders.Count)
}

// state says whether a strategy may have quotes, and if so whether a cancel of them all has left. The journal holds it.
type state uint8

const (
	none state = iota
	untried
	tried
)

// Add returns the part of a strategy. count is told of each change in its Exposure.
func (c *Canceller) Add(owner *orders.Owner, count func(change orders.Count)) *Quoter {
	q := &Quoter{owner: owner, count: count}
	c.quoters = append(c.quoters, q)
	return q
}

// Restore reads what an earlier run knew. A strategy that has ever quoted may have done so again in a lost tail.
func (q *Quoter) Restore(store record.Store, in *record.Decoder, label string, tailLost bool) {
	q.cell = record.OpenCell(store, "quotes/"+label, in, func() {
		q.hasQuoted = true
		q.state = state(in.Int())
		q.toCancel = in.Bool()
	})
	if q.hasQuoted && tailLost {
		q.state = untried
		q.save()
	}
}

func (q *Quoter) save() { q.cell.Set(q.cell.Draft().Int(int64(q.state)).Bool(q.toCancel)) }

func (q *Quoter) set(to state, toCancel bool) {
	if to == q.state && toCancel == q.toCancel {
		return
	}
	before := q.Exposure()
	q.hasQuoted = true
	q.state = to
	q.toCancel = toCancel
	q.save()
	q.count(q.Exposure().Minus(before))
}

// IsQuoting reports whether the strategy may have quotes at the venue.
func (q *Quoter) IsQuoting() bool { return q.state != none }

// IsFirstEver reports whether a request is the quote that a power cut must not wipe out, since nothing else would tell of it.
func (q *Quoter) IsFirstEver(r *orders.Request) bool {
	return !q.hasQuoted && dialect.RestsAsQuote(r.Type())
}

// Exposure counts all the strategy's quotes as one open order, so that a reserve keeps a slot for their cancel.
func (q *Quoter) Exposure() orders.Count {
	switch q.state {
	case untried:
		return orders.Count{Open: 1, Untried: 1}
	case tried:
		return orders.Count{Open: 1}
	default:
		return orders.Count{}
	}
}

// IsFirstCancel reports whether that slot is the request's.
func (q *Quoter) IsFirstCancel(r *orders.Request) bool { return q.state == untried && cancelsAll(r) }
