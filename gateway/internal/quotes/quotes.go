// Package quotes knows which strategies of a venue session may have quotes resting, and cancels those along with their
// orders. It follows no single quote: a venue takes them all for the session's, and one QuoteCancel ends them all.
package quotes

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

const (
	// The wait before a cancel that has not worked is repeated, and how often it doubles.
	patience  = time.Second
	doublings = 12

	stuckAfter  = 3 // tries
	mostAwaited = 8
)

// Canceller follows the quotes of one venue session. It is not safe for concurrent use.
type Canceller struct {
	clock   *clock.Clock
	book    *orders.Book
	dialect *dialect.Dialect
	quoters []*Quoter

	awaited []dialect.SentQuoteCancel // the cancels of all quotes that have left since the last quote did
	queued  *orders.Request           // the gateway's own, which may have left
	tries   int
	dueAt   time.Duration
	refusal string
}

// New returns a canceller with no strategies.
func New(c *clock.Clock, book *orders.Book, d *dialect.Dialect) *Canceller {
	return &Canceller{clock: c, book: book, dialect: d, dueAt: clock.Never}
}

// Cancel has a strategy's quotes cancelled, as soon as that harms no other. It holds until the strategy quotes again.
func (c *Canceller) Cancel(q *Quoter) {
	if q.IsQuoting() && !q.toCancel {
		q.set(q.state, true)
		c.Retry()
	}
}

// Retry ends the wait between two tries.
func (c *Canceller) Retry() {
	c.tries = 0
	c.dueAt = c.clock.Now()
	c.Run()
}

// Wake returns when Run next has work.
func (c *Canceller) Wake() time.Duration { return c.dueAt }

// Run queues a cancel of all quotes, if one is due.
func (c *Canceller) Run() {
	if c.dueAt > c.clock.Now() {
		return
	}
	c.dueAt = clock.Never
	i := slices.IndexFunc(c.quoters, func(q *Quoter) bool { return q.state == untried })
	if i < 0 {
		i = slices.IndexFunc(c.quoters, (*Quoter).IsQuoting)
	}
	isQueued := c.queued != nil && c.queued.Stage() == orders.Waiting
	if i < 0 || isQueued || c.spared() != nil || !c.dialect.CanCancelAllQuotes() {
		return
	}
	c.queued = c.book.QueueOwnMessage(c.quoters[i].owner, c.dialect.CancelAllQuotes())
	c.book.TreatAsCancel(c.queued, c.quoters[i].state == untried)
}

// spared returns a strategy whose quotes are to stay, or nil.
func (c *Canceller) spared() *Quoter { return c.sparedBesides(nil) }

func (c *Canceller) sparedBesides(sender *Quoter) *Quoter {
	for _, q := range c.quoters {
		if q != sender && q.IsQuoting() && !q.toCancel {
			return q
		}
	}
	return nil
}

// ReachesAnother reports whether a request that is about to leave could cancel quotes that are not its sender's to
// cancel. Strategies that both quote must keep to their own symbols, or their quotes would replace each other anyway.
func (c *Canceller) ReachesAnother(q *Quoter, r *orders.Request) bool {
	switch scope := dialect.QuoteScopeOf(r.Type(), r.Message()); {
	case scope == dialect.NoQuotes, scope == dialect.NamedQuote, scope == dialect.QuotesOfSymbols && q.IsQuoting():
		return false
	case r.IsGatewayMade():
		return c.spared() != nil
	default:
		return c.sparedBesides(q) != nil
	}
}

// SpendSlot reports whether a narrower cancel may have the slot that is kept for cancelling all of a strategy's quotes, and
// uses that up. It may where the strategy cannot cancel them all at once.
func (c *Canceller) SpendSlot(q *Quoter) bool {
	if q.state != untried || c.sparedBesides(q) == nil {
		return false
	}
	q.set(tried, q.toCancel)
	return true
}

// Leaves notes a request of a strategy that leaves under a MsgSeqNum, or may have left before.
func (c *Canceller) Leaves(q *Quoter, r *orders.Request, seq int) {
	if dialect.RestsAsQuote(r.Type()) {
		q.set(untried, false)
		c.awaited = c.awaited[:0]
		c.refusal = ""
	}
	if !cancelsAll(r) {
		return
	}
	if q.IsQuoting() {
		q.set(tried, q.toCancel)
	}
	c.awaited = append(c.awaited[max(len(c.awaited)+1-mostAwaited, 0):], dialect.NameQuoteCancel(r.Message(), seq))
	if r == c.queued {
		c.dueAt = c.clock.Now() + patience<<min(c.tries, doublings)
		c.tries++
	}
}

func cancelsAll(r *orders.Request) bool {
	return dialect.QuoteScopeOf(r.Type(), r.Message()) == dialect.AllQuotes
}

// Review looks for the answer to a cancel of all quotes in a venue's report.
func (c *Canceller) Review(report *dialect.Report) {
	for _, cancel := range c.awaited {
		switch c.dialect.VerdictOn(cancel, report) {
		case dialect.Done:
			c.cancelled(report)
			return
		case dialect.Refused:
			c.refusal = cmp.Or(report.ShortText(), "no text")
		case dialect.NoVerdict:
		}
	}
}

func (c *Canceller) cancelled(report *dialect.Report) {
	for _, q := range c.quoters {
		if q.IsQuoting() && c.dialect.IsAnswerToOwn(report) { // no other report need tell it
			c.book.Tell(q.owner, report.Message.AppendBare(nil))
		}
		q.set(none, false)
	}
	c.awaited = nil
	c.refusal = ""
	if c.queued != nil {
		c.book.EndUnsent(c.queued)
	}
}

// Settle takes an operator's word that a strategy has no quotes.
func (c *Canceller) Settle(q *Quoter) {
	q.set(none, false)
	c.Retry() // they may have been all that held up the cancelling of another's
}

// Trouble says why a strategy's quotes stay though they are to be cancelled, or is empty.
func (c *Canceller) Trouble(q *Quoter) string {
	switch spared := c.spared(); {
	case !q.toCancel:
		return ""
	case spared != nil:
		return "a cancel of the session's quotes would reach those of " + spared.owner.Name
	case !c.dialect.CanCancelAllQuotes():
		return "the venue's profile has no quote_cancel"
	case c.refusal != "":
		return "the venue refuses the cancel: " + c.refusal
	case c.tries >= stuckAfter:
		return "the venue does not confirm the cancel"
	default:
		return ""
	}
}
