package pacer

import (
	"cmp"
	"slices"
)

// A strategy's queue has three levels, so that finding its next request costs the same however many
// wait. A class holds the requests that the same limits count; a lane, those of a class that the
// same windows count. Only the head of a lane is ever weighed.

type class struct {
	owner   *strategy
	urgent  bool
	limits  []*limit
	keyed   bool
	only    lane             // unless keyed
	lanes   map[string]*lane // if keyed
	ready   heap[*lane]      // by the arrival of their heads
	size    int
	stuckIn uint64 // the pass in which a window without a key turned it away
}

type lane struct {
	class    *class
	key      string
	requests chain
	size     int
	returned *request // the last that came back, from where the next need not search far
	parked   bool     // on a window with a key
	readyAs  int64    // its key in class.ready, or 0
}

const ranks = 2

// rank indexes what cancels and other requests have one each of. Cancels come first.
func rank(urgent bool) int {
	if urgent {
		return 0
	}
	return 1
}

func (s *strategy) classOf(r *request) *class {
	counted := s.counted[:0]
	for _, l := range s.limits {
		if l.weight(r.msgType) > 0 {
			counted = append(counted, l)
		}
	}
	s.counted = counted
	classes := &s.classes[rank(r.urgent)]
	for _, c := range *classes {
		if slices.Equal(c.limits, counted) {
			return c
		}
	}
	c := &class{owner: s, urgent: r.urgent, limits: slices.Clone(counted), lanes: map[string]*lane{}}
	c.only.class = c
	c.keyed = slices.ContainsFunc(counted, func(l *limit) bool { return l.By != "" })
	*classes = append(*classes, c)
	return c
}

func (c *class) laneOf(r *request) *lane {
	if !c.keyed {
		return &c.only
	}
	key := make([]byte, 0, 64) // stays empty for lists, which may span windows
	for _, l := range c.limits {
		if r.sibling == nil {
			key = append(append(key, l.key(r.order.terms)...), 1)
		}
	}
	ln := c.lanes[string(key)]
	if ln == nil {
		ln = &lane{class: c, key: string(key)}
		c.lanes[ln.key] = ln
	}
	return ln
}

// enqueue makes r wait for slots.
func (s *strategy) enqueue(r *request) {
	if r.made && s.rejectIfTooHeavy(r) {
		return
	}
	for m := r; m != nil; m = m.sibling {
		m.state = queued
		m.save()
	}
	r.class = s.classOf(r)
	r.class.join(r, false)
	if !r.patient {
		after := s.aging.last
		for after != nil && after.born > r.born { // only a resent request is older than it seems
			after = after.links[byAge].prev
		}
		s.aging.insert(byAge, after, r)
	}
	i := rank(r.urgent)
	if s.count(r, 1); s.queued[i] == 1 {
		s.venue.turns[i] = append(s.venue.turns[i], s)
		s.stepBack(r)
	}
}

// dequeue takes r out of the queue, and lets those that waited behind it for its order go on.
func (s *strategy) dequeue(r *request) {
	if r.lane != nil {
		r.lane.leave(r)
	}
	if !r.patient {
		s.aging.remove(byAge, r)
	}
	v, i := s.venue, rank(r.urgent)
	if s.count(r, -1); s.queued[i] == 0 {
		v.turns[i] = slices.DeleteFunc(v.turns[i], func(other *strategy) bool { return other == s })
	}
	r.stopSaving()
	r.class = nil
	for m := r; m != nil; m = m.sibling {
		m.state = unqueued
		m.links[ofOrder].next.comeBack()
		if m.kind == opens {
			m.order.cancel.comeBack()
		}
	}
}

// count adds r to the strategy's tallies of what waits, or with -1 takes it off.
func (s *strategy) count(r *request, by int) {
	i := rank(r.urgent)
	s.queued[i] += by
	if r.bounded() {
		s.bounded[i] += by
	}
	if isUnvalued(r.msgType) {
		s.unvalued += by
	}
	s.venue.touched = true
}

// comeBack returns r, which may be nil, to its lane if it stepped aside.
func (r *request) comeBack() {
	if r != nil && r.class != nil && r.lane == nil {
		r.class.join(r, true)
	}
}

// join adds r to its lane: at the end, or if it stepped aside earlier, near the head where it stood.
func (c *class) join(r *request, returning bool) {
	ln := c.laneOf(r)
	after := ln.requests.last
	if returning {
		after, ln.returned = ln.lastBefore(r), r
	}
	ln.requests.insert(inLane, after, r)
	r.lane = ln
	ln.size++
	c.size++
	if after == nil {
		ln.offer()
	}
}

// lastBefore returns the last request in the lane that is older than r, if any.
func (ln *lane) lastBefore(r *request) (last *request) {
	next := ln.requests.first
	if ln.returned != nil && ln.returned.number < r.number {
		next = ln.returned
	}
	for ; next != nil && next.number < r.number; next = next.links[inLane].next {
		last = next
	}
	return last
}

func (ln *lane) leave(r *request) {
	wasHead := ln.requests.first == r
	if ln.returned == r {
		ln.returned = r.links[inLane].prev
	}
	ln.requests.remove(inLane, r)
	r.lane = nil
	ln.size--
	ln.class.size--
	if ln.size == 0 && ln.class.keyed {
		delete(ln.class.lanes, ln.key)
	}
	if wasHead {
		ln.offer()
	}
}

// offer has the lane's head weighed anew.
func (ln *lane) offer() {
	c, head := ln.class, ln.requests.first
	ln.parked, ln.readyAs = false, 0
	c.head() // drops what is stale in c.ready, which nothing else does while the venue is down
	if head == nil {
		return
	}
	if c.keyed {
		ln.readyAs = int64(head.number)
		c.ready.push(ln.readyAs, ln)
	}
	c.stuckIn, c.owner.venue.stirred, c.owner.venue.touched = 0, true, true
}

// head returns the class's oldest request that is not known to be blocked.
func (c *class) head() *request {
	if !c.keyed {
		return c.only.requests.first
	}
	for len(c.ready) > 0 {
		if top := c.ready[0]; top.key == top.item.readyAs {
			return top.item.requests.first
		}
		c.ready.pop()
	}
	return nil
}

// next returns the strategy's oldest request of a rank that is not known to be blocked.
func (s *strategy) next(rank int) (oldest *request) {
	for _, c := range s.classes[rank] {
		if c.stuckIn == s.venue.p.pass {
			continue
		}
		if r := c.head(); r != nil && (oldest == nil || r.number < oldest.number) {
			oldest = r
		}
	}
	return oldest
}

// waiting returns the strategy's queued requests, oldest first.
func (s *strategy) waiting() []*request {
	var all []*request
	add := func(ln *lane) {
		for r := ln.requests.first; r != nil; r = r.links[inLane].next {
			all = append(all, r)
			// Whatever stepped aside waits behind a request that is in a lane.
			for m := r; m != nil; m = m.sibling {
				for f := m.links[ofOrder].next; f != nil && f.lane == nil; f = f.links[ofOrder].next {
					if f.class != nil {
						all = append(all, f)
					}
				}
			}
		}
	}
	for _, c := range slices.Concat(s.classes[:]...) {
		add(&c.only)
		for _, ln := range c.lanes {
			add(ln)
		}
	}
	slices.SortFunc(all, func(a, b *request) int { return cmp.Compare(a.number, b.number) })
	return all
}

// requeue sorts what waits into the classes of new limits.
func (v *venue) requeue() {
	for _, s := range v.strategies {
		waiting := s.waiting()
		s.classes = [ranks][]*class{}
		for _, r := range waiting {
			r.saving, r.class = false, s.classOf(r)
			r.class.join(r, false)
		}
		for _, r := range waiting {
			if r.state == queued {
				s.rejectIfTooHeavy(r)
			}
		}
	}
	v.starved = nil
	v.stir()
}
