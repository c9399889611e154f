package pacer

import (
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/deque"
)

// history is what a venue was sent. It does not depend on the limits, so the windows of any limit
// can be rebuilt from it after a restart or a reload.
type history struct {
	entries deque.Deque[entry]
	proved  uint64 // entries below this have been proved
	leased  uint64 // entries below this no longer hold slots of shared limits
	lapsed  time.Duration

	// What is known of the entries that were dropped.
	began, forgotten time.Duration
	oldRate          rate

	retain time.Duration // the longest span of any limit
	rate   rate
	ahead  int // how many entries a power cut may lose; 0: any number
}

// entry is one message, or one member of a list.
type entry struct {
	at      time.Duration // of the send, and once proved, of the proof
	owner   *strategy     // nil for a session message
	msgType fix.Type
	terms   []byte
	assumed int // if positive, stands for this many messages of any kind, lost to a power cut
}

// rate bounds traffic: at most n messages in any period.
type rate struct {
	n   int
	per time.Duration
}

// anyNumber is more than any window holds.
const anyNumber = math.MaxInt32

func (r rate) perSecond() float64 { return float64(r.n) / r.per.Seconds() }

func (v *venue) limitsOf(e *entry) []*limit {
	if e.owner != nil {
		return e.owner.limits
	}
	return v.limits
}

// allLimits returns the venue's limits and those of its strategies.
func (v *venue) allLimits() []*limit {
	all := slices.Clone(v.limits)
	for _, s := range v.strategies {
		all = append(all, s.ownLimits()...)
	}
	return all
}

// record notes a message whose slots were just taken.
func (v *venue) record(e entry) {
	e.at = v.p.now
	if v.entries.End() == 0 {
		v.began = e.at
	}
	v.entries.Push(e)
	v.saveEntry(v.entries.End() - 1)
	if v.cfg.Anchor == config.AnchorSend {
		v.prove(v.entries.End())
	}
}

// prove starts the windows of all entries below end: TCP keeps order, so the venue has them all.
func (v *venue) prove(end uint64) {
	if end <= v.proved {
		return
	}
	now, assumed := v.p.now, false
	v.endLeases(end)
	for ; v.proved < end; v.proved++ {
		e := v.entries.At(v.proved)
		e.at, assumed = now, assumed || e.assumed > 0
		v.confirm(e, false)
	}
	v.saveProof()
	if assumed {
		v.p.buildLimits()
	}
	v.forget()
}

// endLeases starts the windows of the shared limits for all entries below end.
func (v *venue) endLeases(end uint64) {
	for ; v.shares && v.leased < end; v.leased++ {
		v.confirm(v.entries.At(v.leased), true)
	}
	v.leased = max(v.leased, end)
}

func (v *venue) confirm(e *entry, shared bool) {
	if e.assumed > 0 {
		return
	}
	for _, l := range v.limitsOf(e) {
		if n := l.weight(e.msgType); n > 0 && (l.Shared != "") == shared {
			w := l.pool.window(l.key(e.terms), v.p.now)
			w.confirm(n, v.p.now)
			if l.pool.remote {
				v.p.opts.Remote.Settle(v.index, Settlement{Window: l.remoteWindow(w), Proved: n})
			}
		}
	}
}

// forget drops entries that no window holds. The latest stay, so that a window can be lengthened
// exactly when the flow is light.
func (v *venue) forget() {
	const spare, step = 4096, 256
	for v.entries.Len() > spare+step {
		last := v.entries.First() + step - 1
		if last >= v.proved || v.entries.At(last).at+v.retain > v.p.now {
			return
		}
		for range step {
			v.forgotten = v.entries.Pop().at
		}
		v.saveForgotten()
	}
}

// measure works out what the history owes to the present limits.
func (v *venue) measure() {
	v.retain, v.rate, v.ahead, v.shares, v.countsSession = 0, rate{anyNumber, time.Second}, 0, false, false
	for _, l := range v.allLimits() {
		v.retain = max(v.retain, l.pool.span)
		// After a power cut a short window simply counts as full. A long one loses a tenth.
		if tenth := max(l.Max/10/l.heaviest(), 1); time.Duration(l.Per) > time.Minute && (v.ahead == 0 || tenth < v.ahead) {
			v.ahead = tenth
		}
	}
	for _, l := range v.limits {
		v.shares, v.countsSession = v.shares || l.Shared != "", v.countsSession || l.Admin > 0
		if r := (rate{l.Max, time.Duration(l.Per)}); l.By == "" && len(l.Types) == 0 && r.perSecond() < v.rate.perSecond() {
			v.rate = r
		}
	}
}

// noteRate keeps the fastest rate that any entry can have been sent at.
func (v *venue) noteRate() {
	if v.oldRate.n == 0 || v.rate.perSecond() > v.oldRate.perSecond() {
		v.oldRate = v.rate
	}
	v.saveState()
}

// refill pours the history into new, empty pools.
func (p *Pacer) refill() {
	type place struct {
		pool *pool
		key  string
	}
	type content struct {
		proved   []stamp
		unproved int
	}
	contents := map[place]*content{}
	for _, v := range p.venues {
		v.measure()
		all := v.allLimits()
		for _, l := range all {
			v.assumeForgotten(l)
		}
		v.noteRate()
		for n := v.entries.First(); n < v.entries.End(); n++ {
			e := v.entries.At(n)
			if e.assumed > 0 {
				for _, l := range all {
					l.pool.assumed = append(l.pool.assumed, stamp{e.at, e.assumed * l.heaviest()})
				}
				continue
			}
			for _, l := range v.limitsOf(e) {
				weight, at, anchored := l.weight(e.msgType), e.at, n < v.proved
				if !anchored && l.Shared != "" && n < v.leased {
					at, anchored = v.lapsed, true
				}
				if weight == 0 || anchored && at+l.pool.span <= p.now {
					continue
				}
				where := place{l.pool, string(l.key(e.terms))}
				c := contents[where]
				if c == nil {
					c = new(content)
					contents[where] = c
				}
				if anchored {
					c.proved = append(c.proved, stamp{at, weight})
				} else {
					c.unproved += weight
				}
			}
		}
	}
	for where, c := range contents {
		where.pool.open(where.key, c.proved, c.unproved, p.now)
	}
}

// assumeForgotten counts the part of a lengthened window that is no longer known as full at the
// old rate.
func (v *venue) assumeForgotten(l *limit) {
	if v.entries.First() == 0 || v.oldRate.n == 0 {
		return
	}
	n := v.oldRate.n * l.heaviest()
	for at, sum := v.forgotten, 0; at+l.pool.span > v.p.now && sum < l.Max; at, sum = at-v.oldRate.per, sum+n {
		l.pool.assumed = append(l.pool.assumed, stamp{at, n})
		if at-v.oldRate.per < v.began {
			return
		}
	}
}
