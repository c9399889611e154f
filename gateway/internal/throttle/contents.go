package throttle

import (
	"cmp"
	"slices"
	"time"
)

// contents gathers, from the histories, what new windows are to hold.
type contents struct {
	windows    map[Window]*content
	everywhere map[*pool][]use // in buckets, at places that are not known
}

type content struct {
	begun    []use
	unproved int
}

// use is a number of slots that are known, or else assumed, to have been proved at a time.
type use struct {
	stamp
	isAssumed bool
}

func newContents() contents { return contents{map[Window]*content{}, map[*pool][]use{}} }

func (c contents) of(w Window) *content {
	if c.windows[w] == nil {
		c.windows[w] = new(content)
	}
	return c.windows[w]
}

func (c contents) add(w Window, u use) {
	held := c.of(w)
	held.begun = append(held.begun, u)
}

func (c contents) addEverywhere(p *pool, u use) { c.everywhere[p] = append(c.everywhere[p], u) }

func oldestFirst(a, b use) int { return cmp.Compare(a.at, b.at) }

// open fills the windows.
func (c contents) open(now time.Duration) {
	for name, held := range c.windows {
		held.begun = append(held.begun, c.everywhere[name.pool]...)
		slices.SortStableFunc(held.begun, oldestFirst)
		if name.pool.isBucket() {
			held.fill(name.pool.open(name.key), now)
		} else {
			held.keepNewest(name.pool.max)
			held.fill(name.get(), now)
		}
	}
	for p, uses := range c.everywhere { // for the buckets that nothing else has used
		slices.SortStableFunc(uses, oldestFirst)
		for _, u := range uses {
			if u.isAssumed {
				p.debts = append(p.debts, u.stamp)
			}
		}
	}
}

// keepNewest drops what does not fit a sliding window, as after its limit was lowered. The newest slots
// decide when there is room again.
func (held *content) keepNewest(size int) {
	room := max(size-held.unproved, 0)
	for i := range slices.Backward(held.begun) {
		held.begun[i].slots = min(held.begun[i].slots, room)
		room -= held.begun[i].slots
	}
}

func (held *content) fill(w *window, now time.Duration) {
	for _, u := range held.begun {
		if u.isAssumed {
			w.presume(u.stamp)
		} else {
			w.add(u.stamp)
		}
	}
	w.take(held.unproved, now)
}

// add counts slots that are proved as they are taken.
func (w *window) add(s stamp) {
	w.take(s.slots, s.at)
	w.confirm(s.slots, s.at)
}
