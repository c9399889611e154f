package recovery

import (
	"time"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
)

// idsLast is how long a message can be about an earlier one: FIX lets an ID be used again the next day.
const idsLast = 24 * time.Hour

// crash is what a power cut leaves unknown: the journal's lost tail may have held anything.
type crash struct {
	catchingUp bool          // the session has not been synchronised since
	until      time.Duration // for how long a message may be about what was lost

	hasSkipped, hasResent bool // as it catches up: the venue has gap-filled more than it must; it has resent a report
	isBlind               bool // it has not resent all its reports of that time
}

// IsCatchingUp reports whether the venue is still resending what came in the journal's lost tail.
func (t *Tracker) IsCatchingUp() bool { return t.crash.catchingUp }

// MayHoldForgotten reports whether the venue may hold orders that a power cut wiped out, and of which no report will tell.
func (t *Tracker) MayHoldForgotten() bool { return t.crash.isBlind }

// SettleForgotten takes an operator's word that it holds none.
func (t *Tracker) SettleForgotten() { t.crash.isBlind = false }

// ReportResent notes a report that the venue has sent again while it catches up.
func (t *Tracker) ReportResent() { t.crash.hasResent = true }

// caughtUp takes the gap fills of a venue that resends reports to be of session messages, as FIX prescribes.
func (c *crash) caughtUp() {
	*c = crash{until: c.until, isBlind: c.isBlind || c.hasSkipped && !c.hasResent}
}

// MayHaveForgotten reports whether a power cut is so recent that messages may be about what it wiped out.
func (t *Tracker) MayHaveForgotten() bool { return t.clock.Now() < t.crash.until }

// MayHaveLeft takes a message that can be neither sent nor rejected, since it may have left already.
func (t *Tracker) MayHaveLeft(lead *orders.Request) {
	if lead.Stage() == orders.Arrived {
		t.book.MarkPossiblySent(lead)
	}
	t.giveUp(lead)
}

// Restore reads back what the tracker knows of a venue, and takes up the messages that the book has
// restored. It returns those that were queued and may have left in a lost tail.
func (t *Tracker) Restore(store record.Store, in *record.Decoder, venue string, messages []*orders.Request, tailLost bool) (mayHaveLeft []*orders.Request) {
	t.cell = record.OpenCell(store, "recovery/"+venue, in, func() {
		t.epoch = in.Int()
		t.received = int(in.Int())
		t.skipped = in.Bool()
		t.reconcile.due = in.Bool()
		t.crash = crash{catchingUp: in.Bool(), until: time.Duration(in.Int())}
		if in.More() {
			t.crash.isBlind = in.Bool()
			t.crash.hasSkipped = in.Bool()
		}
	})
	if in.Err != nil {
		return nil
	}
	if tailLost {
		t.crash.catchingUp = true
		t.crash.until = in.Now + idsLast
	}
	for _, r := range messages {
		if t.reconcile.due && r.IsGatewayMade() && r.Kind() == dialect.StatusRequest && !r.Order().IsUnknown() {
			t.reconcile.question = r
		}
		switch {
		case r.IsGatewayMade() && r.Kind() == dialect.Other:
			t.book.End(r)
		case r.Stage() == orders.Sent:
			t.follow(r)
			t.Review(r)
			// A cancel that the venue had not received may have left again.
			if tailLost && (r.Delivery() != orders.NotReceived || r.NeverExpires()) {
				t.suspect(r)
			}
		case tailLost && !r.IsRepeatable():
			t.book.MarkPossiblySent(r) // all of them first, or giving up on one could reject the next
			mayHaveLeft = append(mayHaveLeft, r)
		default:
			t.book.Enqueue(r)
		}
	}
	return mayHaveLeft
}

// Save writes what has changed to the journal.
func (t *Tracker) Save() {
	t.cell.Set(t.cell.Draft().Int(t.epoch).Int(int64(t.received)).Bool(t.skipped).Bool(t.reconcile.isNeeded()).
		Bool(t.crash.catchingUp).Int(int64(t.crash.until)).Bool(t.crash.isBlind).Bool(t.crash.hasSkipped))
}
