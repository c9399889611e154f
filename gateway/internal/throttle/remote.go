package throttle

import (
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/internal/deque"
)

// Remote holds the slots of shared limits somewhere else. The throttle asks, and the driver passes the
// answer to Granted later. Its methods must not wait, nor call the gateway.
type Remote interface {
	// SetLimits comes first, and again after each reload. It ends every Reserve.
	SetLimits(limits []RemoteLimit)
	// Ask requests slots. A venue has at most one Ask outstanding.
	Ask(venue int, asks []Ask)
	// Settle accounts for every granted slot in the end. Until then the Remote keeps it taken.
	Settle(venue int, s Settlement)
	// Reserve says how many slots of a window the other sessions are to leave free for a venue's cancels.
	Reserve(venue int, w RemoteWindow, slots int)
}

// RemoteWindow names one window of a shared limit.
type RemoteWindow struct {
	Name, Key string // Key is the symbol or account, if the limit is split
	Max       int
	Per, Span time.Duration // Span is Per plus the margin
	Bucket    bool          // it regains Max slots evenly in the course of Per
}

// Ask wants up to Want slots, but none unless it can have Least, and must leave Keep free.
type Ask struct {
	Window            RemoteWindow
	Want, Least, Keep int
	KeepForOthers     int     // the most that it must leave free besides, for what other sessions Reserve
	Grows             float64 // what each slot adds to the session's own reserve, if it opens an order
	Cancel            bool    // only known use may hold it up for long
	Strategy          string
	Claim             Claim // zero for a cancel of an open order, which leaves nobody a share
}

// Claim is what a strategy can count on in a window, before an equal share bounds it, and how much of
// that it holds. The Remote divides the window, since only it knows all who draw on it.
type Claim struct{ Wanted, Held int }

// Grant answers an Ask.
type Grant struct {
	N          int
	RetryAfter time.Duration // when to ask again, if N is less than was wanted
	OpensIn    time.Duration // and when more slots are likely then, which may be far later
	Err        error
}

// Settlement accounts for slots that a venue was granted: the oldest were proved, the newest unused.
type Settlement struct {
	Window         RemoteWindow
	Proved, Unused int
}

// grant is one strategy's part of a window that serves a limit held elsewhere. The window itself still
// counts this session's own part.
type grant struct {
	credit  int     // granted slots; what one round of sending does not spend goes back
	urgency Urgency // of the messages that they were granted for
	retryAt [FirstCancel + 1]time.Duration
	opensAt [FirstCancel + 1]time.Duration
	trouble error
	refused bool // the last Ask for orders got none, since the window is full
}

func (w *window) grantOf(s *Sender) *grant {
	if w.grants == nil {
		w.grants = map[*Sender]*grant{}
	}
	if w.grants[s] == nil {
		w.grants[s] = new(grant)
	}
	return w.grants[s]
}

func (w *window) hasGrant(matches func(*grant) bool) bool {
	for _, g := range w.grants {
		if matches(g) {
			return true
		}
	}
	return false
}

// grantFor returns the sender's grant, which is empty if the limit is held here.
func (c *Cost) grantFor(ch *Charge) grant {
	if !ch.Limit.pool.remote {
		return grant{}
	}
	return *ch.Window.get().grantOf(c.sender)
}

// nextTry returns when it is worth asking again for slots that are not at hand.
func (g grant) nextTry(slots int, u Urgency) time.Duration {
	if g.credit >= slots {
		return 0
	}
	return g.retryAt[u]
}

// spendGrant uses the remote slots of the message that is about to enter the history.
func (s *Session) spendGrant(ch *Charge, by *Sender) {
	if ch.Limit.pool.remote {
		ch.Window.get().grantOf(by).credit -= ch.Slots
		s.remote.unsettled.Push(spent{s.End(), Settlement{Window: ch.Limit.remoteWindow(ch.Key()), Proved: ch.Slots}})
	}
}

// spent is remote slots as they were charged, which a reload does not change.
type spent struct {
	entry uint64
	Settlement
}

// Trouble returns why the charge's limit cannot be checked at present, or nil.
func (c *Cost) Trouble(ch *Charge) error { return c.grantFor(ch).trouble }

// LikelyOpens is for people: it corrects a time from Opens that is only that of the next Ask.
func (c *Cost) LikelyOpens(ch *Charge, opens time.Duration) time.Duration {
	return max(opens, c.grantFor(ch).opensAt[c.Urgency])
}

// IsRefusedRemotely reports whether the charge's window was full elsewhere, when the strategy's orders last asked.
func (c *Cost) IsRefusedRemotely(ch *Charge) bool { return c.grantFor(ch).refused }

// asker is one strategy, at one remote window.
type asker struct {
	window Window
	sender *Sender
}

func (a asker) grant() *grant { return a.window.get().grantOf(a.sender) }

// demand is what the queue would take for an asker.
type demand struct {
	asker
	urgency Urgency
	Ask
}

// asking is a session's conversation with the Remote.
type asking struct {
	remote Remote
	limits []*Limit // those that it holds

	wanted, asked, credited []demand
	wantedAt                map[asker]int // index into wanted
	askedAt                 time.Duration
	unsettled               deque.Deque[spent]
}

func (a *asking) configure(limits []*Limit) {
	a.limits = slices.DeleteFunc(slices.Clone(limits), func(l *Limit) bool { return !l.pool.remote })
	a.wanted = nil
	a.wantedAt = map[asker]int{}
	for i := range a.asked { // the answer is for windows that have been made afresh
		d := &a.asked[i]
		if at := slices.IndexFunc(a.limits, func(l *Limit) bool { return l.Shared == d.Window.Name }); at >= 0 {
			d.window.pool = a.limits[at].pool
		}
	}
}

func (l *Limit) remoteWindow(key string) RemoteWindow {
	w := RemoteWindow{Name: l.Shared, Key: key, Max: l.Max, Per: l.pool.per, Span: l.pool.span, Bucket: l.pool.isBucket()}
	if w.Bucket {
		w.Per = l.pool.span - l.pool.delay // a little slow, for the drift between the clocks
	}
	return w
}

// IsGranted reports whether a message that fits this gateway's own windows has its remote slots. If
// not, it notes what is wanted for so many messages like it, which AskRemote then asks for.
func (c *Cost) IsGranted(waiting int, claim func(*Charge) Claim) bool {
	a := &c.sender.session.remote
	now := c.sender.session.clock.Now()
	lacks := func(ch Charge) bool {
		g := c.grantFor(&ch)
		return ch.Limit.pool.remote && (g.credit < ch.Slots || g.urgency > c.Urgency)
	}
	if len(a.limits) == 0 || !slices.ContainsFunc(c.Charges, lacks) {
		return true
	}
	for i := range c.Charges {
		ch := &c.Charges[i]
		w := ch.Window.get()
		waiting = min(waiting, (w.left(now)-c.kept(ch, w.toCancel))/ch.Slots)
	}
	for i := range c.Charges {
		if ch := &c.Charges[i]; ch.Limit.pool.remote {
			a.want(c, ch, waiting, claim(ch))
		}
	}
	return false
}

func (a *asking) want(c *Cost, ch *Charge, messages int, claim Claim) {
	who := asker{ch.Window, c.sender}
	u := c.Urgency
	i, ok := a.wantedAt[who]
	if !ok {
		i = len(a.wanted)
		a.wantedAt[who] = i
		ask := Ask{Window: ch.Limit.remoteWindow(ch.Key()), Least: ch.Slots, Keep: c.Kept(ch), Cancel: u != Ordinary, Strategy: c.sender.name}
		if u != FirstCancel && ch.Limit.defaultReserve > 0 {
			ask.KeepForOthers = max(ch.Limit.Admin+ch.Limit.defaultReserve-ask.Keep, 0)
		}
		if u < RepeatedCancel {
			ask.Claim = Claim{claim.Wanted + ch.Slots, claim.Held} // the claim does not count this message yet
		}
		a.wanted = append(a.wanted, demand{who, u, ask})
	}
	// Cancels may dip into the reserve, so they ask alone.
	if d := &a.wanted[i]; d.urgency == u {
		d.Grows = max(d.Grows, float64(ch.toCancel)/float64(ch.Slots))
		d.Want = min(d.Want+messages*ch.Slots, ch.Limit.Max-d.Keep)
	}
}

// AwaitsGrant reports whether it is too early to say that the message does not fit.
func (c *Cost) AwaitsGrant() bool {
	s := c.sender.session
	isRemote := func(ch Charge) bool { return ch.Limit.pool.remote }
	isRefused := func(ch Charge) bool { return c.grantFor(&ch).nextTry(ch.Slots, c.Urgency) > s.clock.Now() }
	return s.remote.asked != nil && slices.ContainsFunc(c.Charges, isRemote) && !slices.ContainsFunc(c.Charges, isRefused)
}

// AskRemote gives back what was not spent, and asks for what is wanted.
func (s *Session) AskRemote() {
	a := &s.remote
	for _, d := range a.credited {
		g := d.grant()
		if g.credit >= d.Least { // something else held the messages up, and these slots can be had again
			clear(g.retryAt[:])
		}
		if g.credit > 0 {
			a.remote.Settle(s.index, Settlement{Window: d.Window, Unused: g.credit})
			g.credit = 0
		}
	}
	a.credited = nil
	if len(a.wanted) == 0 {
		return
	}
	if a.asked == nil {
		a.asked = a.wanted
		a.askedAt = s.clock.Now()
		asks := make([]Ask, len(a.asked))
		for i, d := range a.asked {
			asks[i] = d.Ask
		}
		a.remote.Ask(s.index, asks)
	}
	a.wanted = nil
	clear(a.wantedAt)
}

// Granted answers the session's outstanding Ask, with one grant for each of its asks.
func (s *Session) Granted(grants []Grant) {
	const afterTrouble = 100 * time.Millisecond
	a := &s.remote
	now := s.clock.Now()
	for i, d := range a.asked {
		own := d.grant()
		g := grants[i]
		*own = grant{credit: g.N, urgency: d.urgency, trouble: g.Err, refused: g.N == 0 && g.Err == nil && d.urgency == Ordinary}
		if g.Err != nil {
			g.RetryAfter = max(g.RetryAfter, afterTrouble)
		}
		for u := Ordinary; u <= d.urgency && g.N < d.Want; u++ {
			own.retryAt[u] = now + max(g.RetryAfter, time.Millisecond)
			own.opensAt[u] = now + g.OpensIn
		}
	}
	a.credited = a.asked
	a.asked = nil
	if now-a.askedAt > s.sharing.lease/4 { // the lease may end before it is renewed
		s.AskRemote()
	}
}

// settle tells the Remote that the windows of the entries below a position have begun.
func (s *Session) settle(position uint64) {
	a := &s.remote
	for a.unsettled.Len() > 0 && a.unsettled.Oldest().entry < position {
		a.remote.Settle(s.index, a.unsettled.Pop().Settlement)
	}
}

// settledBelow returns the first entry that has remote slots yet to be settled, or else end.
func (a *asking) settledBelow(end uint64) uint64 {
	if a.unsettled.Len() == 0 {
		return end
	}
	return a.unsettled.Oldest().entry
}

// settlementDue returns when unproved remote slots stop being held. They are held for as long as their
// connection is open. A closed one delivers nothing after a lease.
func (s *Session) settlementDue() time.Duration {
	if s.connected || s.remote.unsettled.Len() == 0 {
		return clock.Never
	}
	return s.sharing.closedAt + s.sharing.lease
}

func (s *Session) settleLapsed() {
	if s.settlementDue() <= s.clock.Now() {
		s.settle(s.End())
	}
}

// reserveRemotely has other sessions leave free what it would cost to cancel this one's orders.
func (s *Session) reserveRemotely(l *Limit, key string, toCancelAll int) {
	if l.pool.remote && l.defaultReserve > 0 {
		s.remote.remote.Reserve(s.index, l.remoteWindow(key), min(toCancelAll, l.defaultReserve))
	}
}
