package journal

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/deque"
)

// update is a change in a log. It names its value by position, so that the collector need not scan it.
type update struct {
	id     uint64
	offset int64
	length int32 // negative: deleted
	file   int32
}

func (u *update) deletes() bool { return u.length < 0 }

// updates holds the last change of each record of a table. Records are mostly made in the order of their
// IDs, and changed or deleted soon after, so that most changes need neither room nor sorting.
type updates struct {
	rising  deque.Deque[update]
	next    uint64   // above every ID that has been in rising
	earlier []update // of IDs that were below next and not in rising, in the order in which they came

	inSnapshot uint64 // above every ID of the snapshot
	floor      uint64 // the records below this are trimmed
}

func (us *updates) add(u update) {
	if u.id >= us.next && u.id < math.MaxUint64 {
		us.next = u.id + 1
		us.rising.Push(u)
	} else if held := us.find(u.id); held != nil {
		*held = u
	} else {
		us.earlier = append(us.earlier, u)
	}
	us.dropNeedless()
}

// find returns the place of an ID in rising, or nil.
func (us *updates) find(id uint64) *update {
	d := &us.rising
	// It can be no further from the end than if no ID were left out, and is usually just there.
	furthest := d.End() - min(us.next-id, uint64(d.Len()))
	if furthest < d.End() && d.At(furthest).id < id {
		furthest += uint64(sort.Search(int(d.End()-furthest), func(i int) bool { return d.At(furthest+uint64(i)).id >= id }))
	}
	if furthest == d.End() || d.At(furthest).id != id {
		return nil
	}
	return d.At(furthest)
}

func (us *updates) trim(floor uint64) {
	us.floor = max(us.floor, floor)
	us.dropNeedless()
}

// dropNeedless forgets the oldest records while they are trimmed, or came and went within the logs.
func (us *updates) dropNeedless() {
	for us.rising.Len() > 0 {
		u := us.rising.Oldest()
		if u.id >= us.floor && (!u.deletes() || u.id < us.inSnapshot) {
			return
		}
		us.rising.Pop()
	}
}

// updateCursor walks the updates by ID.
type updateCursor struct {
	rising  *deque.Deque[update]
	at      uint64
	earlier []update
}

func (us *updates) cursor() updateCursor {
	slices.Reverse(us.earlier) // so that of two changes of a record the later comes first, and stays
	slices.SortStableFunc(us.earlier, func(a, b update) int { return cmp.Compare(a.id, b.id) })
	us.earlier = slices.CompactFunc(us.earlier, func(a, b update) bool { return a.id == b.id })
	return updateCursor{&us.rising, us.rising.First(), us.earlier}
}

// takeUpTo returns the next update, or nil if there is none with an ID of at most the given one.
func (c *updateCursor) takeUpTo(id uint64) *update {
	var next *update
	if c.at < c.rising.End() {
		next = c.rising.At(c.at)
	}
	isEarlier := len(c.earlier) > 0 && (next == nil || c.earlier[0].id < next.id)
	if isEarlier {
		next = &c.earlier[0]
	}
	switch {
	case next == nil || next.id > id:
		return nil
	case isEarlier:
		c.earlier = c.earlier[1:]
	default:
		c.at++
	}
	return next
}
