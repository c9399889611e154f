package orders

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/gateway/internal/dialect"
)

// Requests may overtake each other when different limits count them. This file says which must not.

// MustWait reports whether a queued message must let an earlier one leave first. Requests about one
// order keep their order, except that its cancel waits only for the order itself. And a bulk cancel
// keeps its place among the messages that it would cancel.
func (r *Request) MustWait() bool {
	if r.overlap != nil && r.overlap.after != nil {
		return true
	}
	i := r.index()
	if i == 0 {
		return false
	}
	if r.kind == dialect.Cancel {
		return r.order.state == Queued
	}
	return r.order.requests[i-1].stage == Waiting
}

// index returns r's place among its order's requests.
func (r *Request) index() int { return placeIn(r.order.requests, r) }

// overlap ties a queued message to the bulk cancels that cover it, or to what it would cancel.
type overlap struct {
	bulk      *dialect.BulkCancel // if it is one
	after     *Request            // the earlier message that it waits for
	followers []*Request          // those that wait for it
}

func (r *Request) ties() *overlap {
	if r.overlap == nil {
		r.overlap = new(overlap)
	}
	return r.overlap
}

// findOverlap ties a message that has just been queued to the last one that it must not overtake.
// Queued orders need no list: a bulk cancel withdraws those that it covers.
func (b *Book) findOverlap(r *Request) {
	owner := r.Owner()
	switch {
	case r.kind == dialect.Other && r.IsCancel():
		r.ties().bulk = b.dialect.BulkCancel(r.msgType, r.message)
		owner.queuedBulk = insertInOrder(owner.queuedBulk, r)
	case r.kind == dialect.Other && r.MayTrade():
		owner.queuedQuotes = insertInOrder(owner.queuedQuotes, r)
	}
	r.follow()
}

func (r *Request) follow() {
	var after *Request
	switch owner := r.Owner(); {
	case r.MayTrade():
		after = lastBefore(r, owner.queuedBulk, func(bulk *Request) bool { return bulk.covers(r) })
	case r.overlap != nil:
		after = lastBefore(r, owner.queuedQuotes, r.covers)
	}
	if after != nil {
		r.ties().after = after
		after.ties().followers = append(after.ties().followers, r)
	}
}

// covers reports whether r is a bulk cancel that would cancel any part of a message.
func (r *Request) covers(lead *Request) bool {
	for part := range lead.Parts() {
		if bulk := r.overlap.bulk; bulk != nil && bulk.Covers(part.msgType, part.order.terms.fields) {
			return true
		}
	}
	return false
}

// lastBefore returns the last message of a list that came before r and overlaps it. So that a flood
// of them cannot slow the gateway, it looks at only a few, and takes any further one to overlap.
func lastBefore(r *Request, list []*Request, overlaps func(*Request) bool) *Request {
	const mostCompared = 32
	end := placeIn(list, r)
	for i := end - 1; i >= 0; i-- {
		if end-i > mostCompared || overlaps(list[i]) {
			return list[i]
		}
	}
	return nil
}

func placeIn(list []*Request, r *Request) int {
	if len(list) == 0 || list[0] == r {
		return 0
	}
	i, _ := slices.BinarySearchFunc(list, r, byArrival)
	return i
}

func byArrival(a, b *Request) int { return cmp.Compare(a.number, b.number) }

func insertInOrder(list []*Request, r *Request) []*Request {
	return slices.Insert(list, placeIn(list, r), r)
}

func removeInOrder(list []*Request, r *Request) []*Request {
	switch i := placeIn(list, r); {
	case i == len(list) || list[i] != r:
		return list
	case i == 0 && len(list) > 1: // the usual case, in which a long list must not be moved
		list[0] = nil
		return list[1:]
	default:
		return slices.Delete(list, i, i+1)
	}
}

// letFollowersGo has all that waited for r looked at again, as r has left the queue.
func (b *Book) letFollowersGo(r *Request) {
	o := r.order
	if next := r.index() + 1; next < len(o.requests) {
		b.requestChanged(o.requests[next])
		if cancel := o.LastCancel(); r.kind == dialect.NewOrder && cancel != nil {
			b.requestChanged(cancel)
		}
	}
	if r.kind == dialect.Other {
		o.owner.queuedBulk = removeInOrder(o.owner.queuedBulk, r)
		o.owner.queuedQuotes = removeInOrder(o.owner.queuedQuotes, r)
	}
	ties := r.overlap
	if ties == nil {
		return
	}
	r.overlap = nil
	for _, follower := range ties.followers {
		if follower.stage == Waiting {
			follower.ties().after = nil
			follower.follow()
			b.requestChanged(follower)
		}
	}
}
