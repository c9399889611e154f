package throttle

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/clock"
)

// strandAfter is how long a message may stay unproved before other sessions' cancels stop waiting for its proof.
const strandAfter = longestHold - strandEvery

// strandEvery keeps a long stall from making an assumption of each message.
const strandEvery = 100 * time.Millisecond

// sharing serves the limits that a session shares with others in this process. Slots that it leaves
// unproved stay taken for as long as its connection is open, and a lease longer. So that they cannot
// block the others' cancels all that time, they are stranded: their window begins, and they are
// assumed to stay in use after it.
type sharing struct {
	limits   []*Limit
	lease    time.Duration
	stranded uint64 // the unproved entries below this position are stranded
	strands  []strand
	lastRun  time.Duration
	closedAt time.Duration
}

// strand is the stranded use of one window by the entries below a position.
type strand struct {
	position uint64
	window   Window
	use      *assumption
	dropped  int // the slots that a bucket could not owe besides, as after it was lowered
}

// end begins the last window of the stranded slots. A bucket owes again those that it may have regained too soon.
func (s strand) end(now time.Duration) {
	if p := s.window.pool; p.isBucket() {
		regained := math.Ceil((now - s.use.from).Seconds() * p.refill.PerSecond())
		if again := min(s.use.slots, max(int(regained), 0)+s.dropped); again > 0 {
			s.window.get().add(stamp{now, again})
		}
		s.use.until = now
		return
	}
	s.use.until = now + s.window.pool.span
}

// soonestRegained returns when slots that are stranded now can begin to come back. A bucket first regains
// what it owes for proved messages, so until then it is as full as if they were still held.
func (w *window) soonestRegained(now time.Duration) time.Duration {
	p := w.pool
	if !p.isBucket() {
		return now + p.span
	}
	owed := p.max - w.left(now) - w.unproved - 1 // the last may be nearly back
	for _, a := range w.assumed {
		if a.until == clock.Never { // stranded earlier
			owed -= a.slots
		}
	}
	return now + max(p.refill.TimeFor(max(owed, 0))-p.delay, 0)
}

func isSharedHere(l *Limit) bool { return l.pool.sessions > 1 }

func (sh *sharing) configure(limits []*Limit, lease time.Duration, proved uint64) {
	sh.limits = slices.DeleteFunc(slices.Clone(limits), func(l *Limit) bool { return !isSharedHere(l) })
	sh.lease = lease
	sh.stranded = proved
	sh.strands = nil
}

func (sh *sharing) hasStranded(l *Limit, n uint64) bool { return n < sh.stranded && isSharedHere(l) }

// reveal moves the slots of a stranded entry that has been proved out of its strand. They are known now,
// so for one window they bind every session's cancels too.
func (sh *sharing) reveal(n uint64, name Window, slots int, now time.Duration) {
	i := slices.IndexFunc(sh.strands, func(s strand) bool { return s.position > n && s.window == name })
	if i < 0 || name.pool.isBucket() {
		return
	}
	stranded := sh.strands[i].use
	w := name.get()
	stranded.slots -= slots
	until := now + name.pool.span
	if last := len(w.assumed) - 1; last >= 0 && w.assumed[last].isProved && w.assumed[last].until == until && w.assumed[last].from == stranded.from {
		w.assumed[last].slots += slots
		return
	}
	w.assumed = append(w.assumed, &assumption{slots: slots, from: stranded.from, until: until, isProved: true})
}

// proved begins the last window of what was stranded below a position.
func (sh *sharing) proved(position uint64, now time.Duration) {
	for len(sh.strands) > 0 && sh.strands[0].position <= position {
		sh.strands[0].end(now)
		sh.strands = sh.strands[1:]
	}
}

func (s *Session) sharingDue() time.Duration {
	sh := &s.sharing
	due := clock.Never
	if next := max(sh.stranded, s.Proved()); len(sh.limits) > 0 && next < s.End() {
		due = max(s.history.entries.At(next).at+strandAfter, sh.lastRun+strandEvery)
	}
	if len(sh.strands) > 0 && !s.connected {
		due = min(due, sh.closedAt+sh.lease)
	}
	return due
}

func (s *Session) watchSharing() {
	sh := &s.sharing
	now := s.clock.Now()
	if s.sharingDue() > now {
		return
	}
	sh.lastRun = now
	slots := map[Window]int{}
	for sh.stranded = max(sh.stranded, s.Proved()); sh.stranded < s.End(); sh.stranded++ {
		e := s.history.entries.At(sh.stranded)
		if e.at+strandAfter > now {
			break
		}
		for _, l := range sh.limits {
			if weight := l.weightAt(e.msgType, e.age); weight > 0 && e.lost == 0 {
				slots[Window{l.pool, l.key(e.place)}] += weight
			}
		}
	}
	for name, n := range slots {
		w := name.get()
		use := &assumption{slots: n, from: w.soonestRegained(now), until: clock.Never, knownTo: s}
		dropped := 0
		if b, ok := w.known.(*bucket); ok {
			dropped = max(-b.balance(now), 0)
		}
		w.confirm(n, now)
		w.assumed = append(w.assumed, use)
		sh.strands = append(sh.strands, strand{sh.stranded, name, use, dropped})
	}
	if !s.connected && sh.closedAt+sh.lease <= now {
		sh.proved(sh.stranded, now) // a closed connection delivers nothing after its lease
	}
}
