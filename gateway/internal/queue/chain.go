package queue

// A ticket stands in up to two chains at once, each through links of its own.
type strand int

const (
	inLane strand = iota // those that wait for the same windows
	byAge                // those of one line that can expire
	strands
)

type links struct{ prev, next *Ticket }

// chain is a doubly linked list of tickets, so that any of them can leave in constant time. Unlike
// container/list it allocates nothing.
type chain struct{ first, last *Ticket }

// insert puts t after another ticket, or first if that is nil.
func (c *chain) insert(s strand, after, t *Ticket) {
	next := &c.first
	if after != nil {
		next = &after.links[s].next
	}
	t.links[s] = links{after, *next}
	if *next == nil {
		c.last = t
	} else {
		(*next).links[s].prev = t
	}
	*next = t
}

func (c *chain) remove(s strand, t *Ticket) {
	l := t.links[s]
	if l.prev == nil {
		c.first = l.next
	} else {
		l.prev.links[s].next = l.next
	}
	if l.next == nil {
		c.last = l.prev
	} else {
		l.next.links[s].prev = l.prev
	}
	t.links[s] = links{}
}
