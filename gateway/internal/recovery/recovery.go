// Package recovery finds out what became of requests after a disconnect, a gap fill, a sequence reset
// or a power cut. It follows the messages in flight; once the session is synchronised again it rejects
// those that the venue is known not to have received, marks as unknown those that it may not have, and
// asks the venue about them.
package recovery

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/cancels"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/internal/intmap"
)

// remembered bounds the requests that are kept for an answer that may never come.
const remembered = 10_000

// Tracker follows the messages of one venue session. It is not safe for concurrent use.
type Tracker struct {
	clock   *clock.Clock
	book    *orders.Book
	cancels *cancels.Canceller
	dialect *dialect.Dialect
	log     *slog.Logger
	// Missed is told of each message that the venue is known not to have received.
	Missed func(*orders.Request)

	inFlight   intmap.Map[int, *orders.Request] // by MsgSeqNum
	unnumbered []*orders.Request                // in flight, under a number that means nothing any more
	optional   deque.Deque[*orders.Request]     // in flight, and perhaps never to be answered recognisably
	needless   map[string]proof                 // by ClOrdID: cancels in flight whose order has ended meanwhile
	connection uint64                           // positions up to this were sent on earlier connections

	epoch    int64 // changes whenever the sequence numbers start again
	received int   // the highest MsgSeqNum that the venue has proved
	skipped  bool  // the venue has gap-filled since the logon, so reports may be lost

	crash     crash
	queries   queries
	reconcile reconciliation
	cell      *record.Cell
}

// New returns a tracker with nothing in flight.
func New(c *clock.Clock, book *orders.Book, canceller *cancels.Canceller, d *dialect.Dialect, log *slog.Logger) *Tracker {
	return &Tracker{
		clock: c, book: book, cancels: canceller, dialect: d, log: log,
		needless: map[string]proof{}, queries: queries{repeatAt: clock.Never},
	}
}

// Sent notes a message that has left. One that got no MsgSeqNum found the connection gone.
func (t *Tracker) Sent(lead *orders.Request) {
	if lead.Seq() == 0 {
		t.book.SetDelivery(lead, orders.NotReceived)
	}
	t.follow(lead)
}

func (t *Tracker) follow(lead *orders.Request) {
	if lead.Seq() == 0 {
		t.unnumbered = append(t.unnumbered, lead)
	} else {
		t.inFlight.Put(lead.Seq(), lead)
	}
}

// InFlight returns the unanswered message that left under a MsgSeqNum, or nil.
func (t *Tracker) InFlight(seq int) *orders.Request { return t.inFlight.Get(seq) }

// Review follows a request that has changed.
func (t *Tracker) Review(r *orders.Request) {
	switch {
	case r.Stage() != orders.Sent:
		t.forgetIfAnswered(r.Lead())
	case isOptional(r):
		t.bound(r)
	}
}

func (t *Tracker) forgetIfAnswered(lead *orders.Request) {
	if t.inFlight.Get(lead.Seq()) != lead {
		return
	}
	for r := range lead.Parts() {
		if r.Stage() == orders.Sent {
			return
		}
	}
	t.inFlight.Delete(lead.Seq())
	t.keepProof(lead)
}

// isOptional reports whether a request in flight may never get an answer that can be recognised.
func isOptional(r *orders.Request) bool {
	return !r.Order().IsOpen() || r.Kind() == dialect.StatusRequest
}

// bound keeps the latest of such requests, for a reject that names one by its number.
func (t *Tracker) bound(r *orders.Request) {
	q := &t.optional
	q.Push(r)
	for q.Len() > 0 && (q.Len() > remembered || (*q.Oldest()).Stage() == orders.Done) {
		if oldest := q.Pop(); oldest.Stage() == orders.Sent && isOptional(oldest) {
			t.book.End(oldest)
		}
	}
}

// Unanswered returns the messages that are in flight, oldest first.
func (t *Tracker) Unanswered() []*orders.Request {
	all := append(slices.Collect(t.inFlight.Values()), t.unnumbered...)
	slices.SortFunc(all, func(a, b *orders.Request) int { return cmp.Compare(a.Number(), b.Number()) })
	return all
}

// IsStale reports whether a request left on an earlier connection.
func (t *Tracker) IsStale(r *orders.Request) bool { return r.Position() <= t.connection }

// Disconnected notes that a connection, or its numbering, has ended at a position in the session's history.
func (t *Tracker) Disconnected(position uint64) {
	t.connection = position
	clear(t.needless)
}

// LoggedOn notes a Logon, with the epoch of the session's sequence numbers.
func (t *Tracker) LoggedOn(epoch int64) {
	t.queries.delay = 0
	t.reconcile.excused++
	if epoch == t.epoch {
		return
	}
	t.epoch = epoch
	t.suspectAll()
	for lead := range t.inFlight.Values() {
		t.book.ForgetSeq(lead)
		t.unnumbered = append(t.unnumbered, lead)
	}
	t.inFlight = intmap.Map[int, *orders.Request]{}
	t.received = 0
	t.reconcile.due = true
	t.crash.isBlind = t.crash.isBlind || t.crash.catchingUp
}

// ResendRequested learns from the ResendRequest that follows a logon which messages the venue never got.
func (t *Tracker) ResendRequested(m *fix.Message, followsLogon bool) {
	const infinity42 = 999_999
	t.reconcile.excused++
	from, hasFrom := m.Int(fix.BeginSeqNo)
	to, hasTo := m.Int(fix.EndSeqNo)
	if !followsLogon || !hasFrom || !hasTo {
		return
	}
	endless := to == 0 || to == infinity42 && t.dialect.Version() == fix.FIX42
	for seq, lead := range t.inFlight.All() {
		isAsked := seq >= from && (seq <= to || endless)
		if isAsked && seq > t.received && t.IsStale(lead) && lead.Delivery() == orders.UnderWay {
			t.book.SetDelivery(lead, orders.NotReceived)
		}
	}
}

// GapFillSent notes a SequenceReset by which the gateway tells the venue to skip a range.
func (t *Tracker) GapFillSent(m *fix.Message) {
	from, _ := m.Int(fix.MsgSeqNum)
	next, _ := m.Int(fix.NewSeqNo)
	for _, lead := range t.Unanswered() {
		if lead.Delivery() == orders.UnderWay && lead.Seq() >= from && lead.Seq() < next {
			t.suspect(lead)
		}
	}
}

// GapFillReceived notes a SequenceReset from the venue, which may have swallowed reports.
func (t *Tracker) GapFillReceived(m *fix.Message, followsLogon bool) {
	from, _ := m.Int(fix.MsgSeqNum)
	next, _ := m.Int(fix.NewSeqNo)
	if !t.reconcile.excuse(max(next-from, 0)) {
		t.reconcile.due = true
		t.crash.hasSkipped = t.crash.catchingUp
	}
	if followsLogon {
		t.skipped = true // the logon's ResendRequest may yet tell more
	} else {
		t.suspectAll()
	}
}

// suspect notes that a message, or its answer, may have been skipped. One that was proved, and has no
// order to ask about, is done with.
func (t *Tracker) suspect(lead *orders.Request) {
	wasProved := lead.Delivery() == orders.UnderWay && lead.Seq() > 0 && lead.Seq() <= t.received
	if wasProved && !lead.IsList() && !lead.Order().IsOpen() {
		t.book.End(lead)
		return
	}
	t.book.SetDelivery(lead, orders.Skipped)
}

func (t *Tracker) suspectAll() {
	for _, lead := range t.Unanswered() {
		if lead.Delivery() != orders.NotReceived {
			t.suspect(lead)
		}
	}
}

// Tested notes a TestRequest, whose answer the venue may gap-fill with no loss. But not while it resends after a power
// cut: it has yet to read the TestRequest then, and the excuse could hide the report of a forgotten order.
func (t *Tracker) Tested() {
	if !t.crash.catchingUp {
		t.reconcile.excused++
	}
}

// TestAnswered notes the answer to the TestRequest with a MsgSeqNum, after which so many are still open.
// If it has synchronised the session, every report of earlier messages has come, and they are settled.
func (t *Tracker) TestAnswered(seq, open int, synchronises bool) {
	t.reconcile.excused = open
	if synchronises {
		t.settle()
	}
	t.received = max(t.received, seq)
	t.dropProved()
}

func (t *Tracker) settle() {
	t.takeBackQuestion()
	unsettled := t.Unanswered()
	t.unnumbered = nil
	for _, lead := range unsettled {
		switch {
		case lead.Delivery() == orders.NotReceived:
			t.Missed(lead)
			t.takeBack(lead)
		case lead.Delivery() == orders.Skipped, t.isOverdue(lead):
			t.giveUp(lead)
		}
	}
	t.askAgain()
	t.skipped = false
	t.crash.caughtUp()
}

// isOverdue reports whether a message of an earlier connection may never be answered: the venue
// gap-filled, or it neither proved the message nor asked for it again.
func (t *Tracker) isOverdue(lead *orders.Request) bool {
	unproved := lead.Delivery() == orders.UnderWay && lead.Seq() > t.received
	return t.IsStale(lead) && (t.skipped || unproved) && (lead.Kind() == dialect.NewOrder || lead.Order().IsOpen())
}

// takeBack deals with a message that is known not to have arrived.
func (t *Tracker) takeBack(r *orders.Request) {
	switch {
	case r.Stage() != orders.Sent:
	case !r.CanBeSentAgain():
		t.book.Reject(r, orders.Because(status.NotReceived, "the connection was lost before the venue got the request"))
		t.cancels.Nudge(r.Order())
	case r.Kind() == dialect.Cancel && r.Order().LastCancel() != r:
		t.book.Reject(r, orders.Superseded(fix.RefusedPending, "a later cancel of the order takes its place"))
	default:
		t.inFlight.Delete(r.Seq())
		t.book.Requeue(r)
	}
}

// SendCorrected has a cancel that the venue refused leave again, under its order's right IDs.
func (t *Tracker) SendCorrected(r *orders.Request) {
	t.inFlight.Delete(r.Seq())
	t.book.Correct(r)
}

// Wake returns when Advance next has work.
func (t *Tracker) Wake() time.Duration { return t.queries.repeatAt }

// Advance repeats the status requests that the venue has refused, once it is time.
func (t *Tracker) Advance() {
	if t.queries.repeatAt <= t.clock.Now() {
		t.queries.repeatAt = clock.Never
		t.askAgain()
	}
}
