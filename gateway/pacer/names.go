package pacer

import (
	"hash/maphash"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/deque"
)

// names knows whose every ID is. It holds a keyed 64-bit hash of each, so that millions take little
// room and the collector need not scan them; two collide about once in 10^12 look-ups.
type names struct {
	seed  maphash.Seed
	known nameTable
	past  deque.Deque[hashedName] // IDs that are done with, oldest first
	ended int                     // how many of them ended an order
	bound int
}

// name is what an ID stands for. The zero value is an ID that was never seen.
type name struct {
	order uint32 // in its owner's orders, while that order lasts
	owner uint16 // index of the strategy, plus one
	marks marks
}

type marks uint16

const (
	unsent   marks = 1 << iota // the gateway answered its request, so the venue never saw it
	borrowed                   // only mentioned by a request; no known request has used it
	retired                    // in past, where the remaining bits hold the hour at which it got there
	endsOrder
	hourShift = iota
)

// Two kinds of name are not IDs, and borrow tags that are no kind of their own.
const (
	wasDoomed   = fix.OrigClOrdID // the ClOrdID of an order that ended before the gateway could cancel it
	fingerprint = fix.MsgType     // the hash of a forwarded message
)

// reuseHours is how long an ID stays taken. FIX asks IDs to be unique only within a day.
const reuseHours = 12

func (n name) has(m marks) bool { return n.marks&m != 0 }

type hashedName struct {
	hash uint64
	name
}

func (ns *names) init(bound int) {
	ns.seed, ns.bound = maphash.MakeSeed(), bound
}

// hash gives each kind of ID on each venue session a space of its own.
func (ns *names) hash(v *venue, kind fix.Tag, id string) uint64 {
	const scatter = 0x9e3779b97f4a7c15 // odd, so no two spaces coincide
	return maphash.String(ns.seed, id) + (uint64(v.index)<<32+uint64(kind))*scatter
}

func (ns *names) find(v *venue, kind fix.Tag, id string) name {
	if id == "" {
		return name{}
	}
	return ns.known.get(ns.hash(v, kind, id))
}

// lookup returns the owner of an ID, and its order if that lasts.
func (v *venue) lookup(kind fix.Tag, id string) (n name, owner *strategy, o *order) {
	if n = v.p.names.find(v, kind, id); n.owner != 0 {
		owner = v.p.strategies[n.owner-1]
		o = owner.order(n.order)
	}
	return n, owner, o
}

// claim makes an ID stand for an order.
func (o *order) claim(kind fix.Tag, id string, m marks) {
	if s := o.owner; id != "" {
		ns := &s.venue.p.names
		ns.known.put(hashedName{ns.hash(s.venue, kind, id), name{o.key, uint16(s.index + 1), m}})
	}
}

// retire keeps an ID for late reports and duplicate checks, until enough others have followed it.
// It leaves alone an ID that another order has claimed since.
func (o *order) retire(kind fix.Tag, id string, m marks) {
	if id == "" {
		return
	}
	s := o.owner
	p := s.venue.p
	hash, hour := p.names.hash(s.venue, kind, id), p.hour()
	if o.is(lapsed) {
		hour -= reuseHours << hourShift
	}
	n := name{o.key, uint16(s.index + 1), m | retired | hour}
	if held := p.names.known.get(hash); held.owner != 0 && !held.has(retired) && (held.order != n.order || held.owner != n.owner) {
		if other := p.strategies[held.owner-1].order(held.order); other != nil && other.isOpen() {
			return
		}
	}
	s.savePastName(p.names.past.End(), kind, id, n)
	p.names.add(hash, n)
}

func (ns *names) add(hash uint64, n name) {
	const namesPerOrder = 4
	ns.known.put(hashedName{hash, n})
	ns.past.Push(hashedName{hash, n})
	if n.has(endsOrder) {
		ns.ended++
	}
	for ns.ended > ns.bound || ns.past.Len() > namesPerOrder*ns.bound {
		oldest := ns.past.Pop()
		if oldest.has(endsOrder) {
			ns.ended--
		}
		ns.known.remove(oldest) // unless it has been used again since
	}
}

func (p *Pacer) hour() marks { return marks(p.now/time.Hour) << hourShift }

// isFree reports whether a new request may take an ID.
func (p *Pacer) isFree(n name, o *order) bool {
	age := (p.hour() - n.marks>>hourShift<<hourShift) >> hourShift
	return n.owner == 0 || o == nil && (n.has(borrowed) || age >= reuseHours)
}

// hasUsed reports whether the strategy has brought an ID into use, and not merely mentioned it.
func (s *strategy) hasUsed(kind fix.Tag, id string) bool {
	n, owner, _ := s.venue.lookup(kind, id)
	return owner == s && !n.has(borrowed)
}

// usedToday reports whether the strategy has a name that is not yet free again.
func (s *strategy) usedToday(kind fix.Tag, id string) bool {
	n, owner, _ := s.venue.lookup(kind, id)
	return owner == s && !s.venue.p.isFree(n, nil)
}
