package queue

import (
	"maps"
	"math"
	"time"

	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/internal/deque"
)

// Turns are fair only among those who wait. A strategy that rejects rather than waits, or whose order
// comes just after another's burst, would find the window full. So each strategy has a claim on a window:
// what it has lately asked of it, with headroom, up to an equal share. Others leave free what it does not
// yet hold of that.

const (
	// headroom is in standard deviations of a random flow. More would refuse fewer of a small strategy's
	// orders, and leave more of the window unused.
	headroom = 1.25
	// A strategy's demand is averaged over about so many windows, and at least so many seconds.
	memory = 4
)

// shares are the claims on one window. They are brought up to date only as they are looked at.
type shares struct {
	room   int           // what orders can have of the window
	span   time.Duration // for how long a slot is held
	isLong bool
	claims map[*Line]*claim
	asks   deque.Deque[ask] // of the last span, oldest first

	claimants int // the claims that count
	// The slots that they claim and do not hold: as things are, and if one more strategy had a share.
	unspent, unspentBesideNewcomer int

	reviewedAt  time.Duration
	reviewedFor uint64 // Queue.comings
}

// claim is one strategy's.
type claim struct {
	held, refused int     // slots, in the last span
	mean          float64 // of their sum, over a longer time
	wanted        int
	most          int  // that its strategy's own limits let it hold
	counts        bool // its strategy can send
	// repaidAt is when an equal share will have paid for its last message that needed more than one.
	repaidAt time.Duration
}

// ask is a message that has left, or that the window has turned away.
type ask struct {
	claim         *claim
	held, refused int
	receipt       throttle.Receipt
}

func (c *claim) weigh() {
	demand := max(float64(c.held+c.refused), c.mean)
	c.wanted = min(int(math.Round(demand+headroom*math.Sqrt(demand))), c.most)
}

// wantedBy returns what a strategy can count on, before an equal share bounds it. In a long window, what it has asked
// so far says little of the hours to come, and what others take is gone for those. So it gets half a share at least.
func (s *shares) wantedBy(c *claim, share int) int {
	if s.isLong && c.wanted > 0 {
		return max(c.wanted, min(share/2, c.most))
	}
	return c.wanted
}

func (s *shares) unspentOf(c *claim, share int) int {
	return max(min(s.wantedBy(c, share), share)-c.held, 0)
}

func (s *shares) equalShare() int { return s.room / max(s.claimants, 1) }

func (s *shares) newcomersShare() int { return s.room / (s.claimants + 1) }

// tally adds a claim to the sums, or with -1 takes it off.
func (s *shares) tally(c *claim, by int) {
	if c.counts {
		s.unspent += by * s.unspentOf(c, s.equalShare())
		s.unspentBesideNewcomer += by * s.unspentOf(c, s.newcomersShare())
	}
}

// count adds an ask to its claim, or with -1 takes it off.
func (s *shares) count(a ask, by int) {
	c := a.claim
	s.tally(c, -1)
	c.held += by * a.held
	c.refused += by * a.refused
	c.weigh()
	s.tally(c, +1)
}

func (s *shares) remembers() float64 { return memory * float64(max(s.span, time.Second)) }

// weight is what one slot adds to a mean.
func (s *shares) weight() float64 { return float64(s.span) / s.remembers() }

func (s *shares) nextReview() time.Duration { return s.reviewedAt + min(s.span/8+1, time.Second) }

// nextChange returns when the claims may next change by themselves.
func (s *shares) nextChange() time.Duration {
	if s.asks.Len() == 0 {
		return s.nextReview()
	}
	return min(s.nextReview(), s.asks.Oldest().receipt.CountsFrom()+s.span)
}

func (q *Queue) advance(s *shares) {
	now := q.clock.Now()
	for s.asks.Len() > 0 && s.asks.Oldest().receipt.CountsFrom()+s.span <= now {
		s.count(s.asks.Pop(), -1)
	}
	if s.nextReview() <= now || s.reviewedFor != q.comings {
		q.review(s)
	}
}

// review lets the means fade, forgets those who have long asked nothing, and divides the window anew.
func (q *Queue) review(s *shares) {
	fading := math.Exp(-float64(q.clock.Now()-s.reviewedAt) / s.remembers())
	s.reviewedAt = q.clock.Now()
	s.reviewedFor = q.comings
	s.claimants = 0
	for l, c := range s.claims {
		c.mean *= fading
		c.weigh()
		c.counts = c.wanted > 0 && l.canClaim()
		if c.counts {
			s.claimants++
		}
		if c.wanted == 0 && c.mean < s.weight()/10 {
			delete(s.claims, l)
		}
	}
	s.unspent = 0
	s.unspentBesideNewcomer = 0
	for _, c := range s.claims {
		s.tally(c, +1)
	}
}

// sharesOf returns the claims on a charge's window, or nil if there have been none.
func (q *Queue) sharesOf(ch *throttle.Charge) *shares {
	if !ch.Limit.IsContested() {
		return nil
	}
	s := q.shares[ch.Window]
	if s != nil {
		q.advance(s)
	}
	return s
}

// newShares also forgets the windows that nobody claims, each time that their number has doubled.
func (q *Queue) newShares(ch *throttle.Charge) *shares {
	if len(q.shares) >= q.pruneAt {
		maps.DeleteFunc(q.shares, func(_ throttle.Window, s *shares) bool {
			q.advance(s)
			return len(s.claims) == 0
		})
		q.pruneAt = 2*len(q.shares) + 1024
	}
	s := &shares{room: ch.Limit.Room(), span: ch.Limit.Span(), isLong: ch.Limit.IsLong(), claims: map[*Line]*claim{}, reviewedAt: q.clock.Now()}
	q.shares[ch.Window] = s
	return s
}

// noteAsk adds to a strategy's demand for a window that others use too.
func (q *Queue) noteAsk(l *Line, cost *throttle.Cost, ch *throttle.Charge, a ask) {
	s := q.sharesOf(ch)
	if s == nil {
		s = q.newShares(ch)
	}
	c := s.claims[l]
	if c == nil {
		c = &claim{most: cost.MostHeld(ch)}
		s.claims[l] = c
	}
	if a.refused > 0 && c.held+c.refused >= s.room {
		return // it could claim no more, and a flood of rejects must take no memory
	}
	a.claim = c
	c.mean += float64(ch.Slots) * s.weight()
	s.asks.Push(a)
	s.count(a, +1)
	if !c.counts && l.canClaim() {
		q.review(s)
		q.Ease(ch.Window) // the others' shares have shrunk
	}
	if share := max(s.equalShare(), 1); a.held > share {
		c.repaidAt = q.clock.Now() + time.Duration(float64(s.span)*float64(a.held)/float64(share))
	}
}

func (q *Queue) noteSent(t *Ticket) {
	for i := range t.Cost.Charges {
		if ch := &t.Cost.Charges[i]; ch.Limit.IsContested() {
			q.noteAsk(t.line, &t.Cost, ch, ask{held: ch.Slots, receipt: t.Cost.Receipt()})
		}
	}
}

// NoteEarlier follows Reprice, for each message that has left, oldest first. Or else a strategy could have a second
// share after a reload or restart, out of the others'.
func (q *Queue) NoteEarlier(l *Line, past *throttle.Past) {
	for i := range past.Cost.Charges {
		ch := &past.Cost.Charges[i]
		if ch.Limit.IsContested() && past.Receipt.CountsFrom()+ch.Limit.Span() > q.clock.Now() {
			q.noteAsk(l, &past.Cost, ch, ask{held: ch.Slots, receipt: past.Receipt})
		}
	}
}

// TurnAway notes that a ticket is about to be removed because it could not leave in time. That is demand
// only for the window that held it up: a strategy cannot claim what its own limits would not let it use.
func (q *Queue) TurnAway(t *Ticket) {
	if full, _ := q.Blocker(t); full != nil && full.Limit.IsContested() {
		q.noteAsk(t.line, &t.Cost, full, ask{refused: full.Slots, receipt: throttle.ReceiptAt(q.clock.Now())})
	}
}

// stakeClaim counts a wait as demand if the strategy has no claim on the window, or one that has faded,
// and reports whether it did. Without one it would wait for as long as others keep theirs.
func (q *Queue) stakeClaim(t *Ticket, full *throttle.Charge) bool {
	s := q.sharesOf(full)
	if s == nil || s.unspent == 0 || q.claimOf(t.line, full).Wanted > 0 || !q.yieldsToShares(t, full) {
		return false
	}
	q.noteAsk(t.line, &t.Cost, full, ask{refused: full.Slots, receipt: throttle.ReceiptAt(q.clock.Now())})
	return true
}

// SetAway notes whether a strategy has stopped trading. One that has claims nothing.
func (q *Queue) SetAway(l *Line, isAway bool) {
	if l.isAway != isAway {
		l.isAway = isAway
		q.noteComing()
	}
}

func (l *Line) canClaim() bool { return l.gate == Open && !l.isAway }

// noteComing has the claims reviewed, since another set of strategies can send.
func (q *Queue) noteComing() {
	q.comings++
	if len(q.shares) > 0 {
		q.Retry()
	}
}

// standing is how a strategy stands in a window's shares.
type standing struct {
	share       int  // an equal one
	own, others int  // the slots that are claimed and not yet held
	isInDebt    bool // see claim.repaidAt
}

// passesOverClaims reports whether a message goes by turns alone, since it could never fit beside the others' claims.
func (st standing) passesOverClaims(ch *throttle.Charge) bool {
	return ch.Slots > st.share && !st.isInDebt
}

func (q *Queue) standingOf(l *Line, ch *throttle.Charge) standing {
	s := q.sharesOf(ch)
	if s == nil {
		return standing{}
	}
	c := s.claims[l]
	if c == nil || !c.counts {
		return standing{share: s.newcomersShare(), others: s.unspentBesideNewcomer}
	}
	own := s.unspentOf(c, s.equalShare())
	return standing{s.equalShare(), own, s.unspent - own, c.repaidAt > q.clock.Now()}
}

// isOutsider reports whether a ticket is a cancel of an unknown order that a strategy has left behind, while others
// wait. It will get no share, so if it reckoned with one it could take for ever what those must leave to each other.
func (q *Queue) isOutsider(t *Ticket) bool {
	return t.line.isAway && t.Cost.Urgency == throttle.OtherCancel && len(q.waiting[ordinary]) > 1
}

// unspent returns how many slots of a window are claimed, and not yet held.
func (q *Queue) unspent(ch *throttle.Charge) int {
	if s := q.sharesOf(ch); s != nil {
		return s.unspent
	}
	return 0
}

// Claims returns how many slots of a window are kept for a strategy, and how many for the others.
func (q *Queue) Claims(l *Line, ch *throttle.Charge) (own, others int) {
	st := q.standingOf(l, ch)
	if st.passesOverClaims(ch) {
		return 0, 0
	}
	return st.own, st.others
}

// yieldsUntil keeps the claims of others from holding up a repeated cancel for a second, and leaves time to ask Redis.
// Each cancel that leaves starts that time again, or a long line of them would take all the others' shares.
func (t *Ticket) yieldsUntil() time.Duration {
	const longestYield = 900 * time.Millisecond
	return max(t.Born, t.line.lastRepeat) + longestYield
}

// claimOf returns a strategy's claim, for a window that is divided elsewhere.
func (q *Queue) claimOf(l *Line, ch *throttle.Charge) throttle.Claim {
	if s := q.sharesOf(ch); s != nil && s.claims[l] != nil {
		return throttle.Claim{Wanted: s.wantedBy(s.claims[l], s.equalShare()), Held: s.claims[l].held}
	}
	return throttle.Claim{}
}

// yieldsToShares reports whether a ticket must leave others their claims. No cancel of an open order
// waits long for that, and its first not at all.
func (q *Queue) yieldsToShares(t *Ticket, ch *throttle.Charge) bool {
	const longWindow = 2 * time.Second
	switch t.Cost.Urgency {
	case throttle.FirstCancel:
		return false
	case throttle.RepeatedCancel:
		return ch.Limit.IsContested() && ch.Limit.Span() < longWindow && q.clock.Now() < t.yieldsUntil()
	default:
		return ch.Limit.IsContested()
	}
}

// nextChangeFor returns when a ticket that waits for a window should be weighed again, if not by then.
func (q *Queue) nextChangeFor(t *Ticket, ch *throttle.Charge, opens time.Duration) time.Duration {
	if _, others := q.Claims(t.line, ch); others == 0 && (!q.isOutsider(t) || q.unspent(ch) == 0) {
		return opens
	}
	if t.Cost.Urgency == throttle.RepeatedCancel && q.yieldsToShares(t, ch) {
		opens = min(opens, t.yieldsUntil())
	}
	return min(opens, q.shares[ch.Window].nextChange())
}
