package recovery

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/record"
)

// Resends judges the resent requests of one strategy that the gateway does not know. Such a request is
// new only if the journal has held the strategy's session, with no lost tail, since before its first
// send. Otherwise it may have reached the venue already: through an earlier gateway, or directly.
type Resends struct {
	clock          *clock.Clock
	heldSince      time.Duration // the first logon that the journal holds, with nothing lost since
	numberedSince  time.Duration // the last logon that reset the numbers
	sentNothingNew bool          // the strategy has sent nothing new since either
	cell           *record.Cell
}

// OpenResends reads back what is known of a strategy. label is its venue's name and its own.
func OpenResends(c *clock.Clock, store record.Store, in *record.Decoder, label string, tailLost bool) *Resends {
	r := &Resends{clock: c, heldSince: clock.Never, numberedSince: -clock.Never, sentNothingNew: true}
	r.cell = record.OpenCell(store, "resends/"+label, in, func() {
		if tailLost {
			return
		}
		r.sentNothingNew = in.Bool()
		r.heldSince = time.Duration(in.Int())
		if in.More() {
			r.numberedSince = time.Duration(in.Int())
		}
	})
	return r
}

// Trust says that the strategy has no past but the one that the gateway has seen, as in a simulation.
func (r *Resends) Trust() {
	r.heldSince = r.clock.Now() - idsLast
	r.sentNothingNew = false
}

// LoggedOn notes that the strategy has logged on.
func (r *Resends) LoggedOn() { r.heldSince = min(r.heldSince, r.clock.Now()) }

// Renumbered notes a reset of the strategy's sequence numbers. The gateway cannot have asked for anything older, so a
// resend of that is from some other session.
func (r *Resends) Renumbered() {
	r.numberedSince = r.clock.Now()
	r.sentNothingNew = true
}

// SentNew notes a message in sequence that is no resend. From then on a resend counts as possibly
// sent only if its OrigSendingTime(122) is from before the journal held the session.
func (r *Resends) SentNew() { r.sentNothingNew = false }

// MayHaveLeft reports whether a request may have reached the venue already. age is how long ago it was
// first sent, if that is known. With PossResend(97) it never is, so such a request counts as possibly
// sent until the journal has held the session for as long as IDs last.
func (r *Resends) MayHaveLeft(m *fix.Message, age time.Duration, known bool) bool {
	const coarsestClock = time.Second
	now := r.clock.Now()
	if m.Char(fix.PossResend) == 'Y' {
		return now-idsLast < r.heldSince
	}
	switch {
	case !m.IsResent():
		return false
	case known && now-age < r.numberedSince:
		return true
	case r.sentNothingNew:
		return !known || now-age-coarsestClock < r.heldSince
	default: // an engine may send something new before it resends
		return known && now-age < r.heldSince
	}
}

// Save writes what has changed to the journal.
func (r *Resends) Save() {
	r.cell.Set(r.cell.Draft().Bool(r.sentNothingNew).Int(int64(r.heldSince)).Int(int64(r.numberedSince)))
}
