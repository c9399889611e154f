package orders

import "time"

// hashedID is an entry of the ID index.
type hashedID struct {
	hash uint64
	claim
}

// idsPerOrder bounds the IDs that are remembered, as a multiple of the finished orders.
const idsPerOrder = 4

// memory bounds what the gateway remembers of finished orders. A strategy may use all of it while the
// others need little, but none can push another below an equal share.
type memory struct {
	bound      int // finished orders
	ended, ids int
	owners     []remembering
}

type remembering struct {
	book  *Book
	owner *Owner
}

// load is how much of the memory a strategy takes, in IDs.
func (owner *Owner) load() int { return max(owner.ended*idsPerOrder, owner.past.Len()) }

func (b *Book) keepPast(owner *Owner, id hashedID) {
	m := b.memory
	owner.past.Push(id)
	m.count(owner, id, +1)
	for m.ended > m.bound || m.ids > idsPerOrder*m.bound {
		m.forgetOldest(m.whoGivesWay(remembering{b, owner}))
	}
}

func (m *memory) count(owner *Owner, id hashedID, by int) {
	m.ids += by
	if id.marks()&endsOrder != 0 {
		m.ended += by
		owner.ended += by
	}
}

// whoGivesWay returns the strategy that has just added an ID, if it has more than an equal share, and
// otherwise one that has.
func (m *memory) whoGivesWay(adding remembering) remembering {
	share := idsPerOrder * m.bound / len(m.owners)
	if adding.owner.load() > share {
		return adding
	}
	if m.owners[0].owner.load() <= share { // the one that last gave way stands first, which spares most searches
		largest := 0
		for i, r := range m.owners {
			if r.owner.load() > m.owners[largest].owner.load() {
				largest = i
			}
		}
		m.owners[0], m.owners[largest] = m.owners[largest], m.owners[0]
	}
	return m.owners[0]
}

func (m *memory) forgetOldest(of remembering) {
	of.book.ids.prefetch(&of.owner.past, of.owner.past.First())
	id := of.owner.past.Pop()
	m.count(of.owner, id, -1)
	if claims := &of.book.ids.claims; claims.Get(id.hash) == id.claim { // unless it has been used again since
		claims.Delete(id.hash)
	}
}

// forgetAged forgets the IDs that are too old to keep. They age only on the hour.
func (b *Book) forgetAged() {
	if b.clock.Now() < b.nextAging {
		return
	}
	b.nextAging = b.clock.Now().Truncate(time.Hour) + time.Hour
	for _, owner := range b.owners {
		for owner.past.Len() > 0 && b.ageOf(owner.past.Oldest().claim) >= rememberedHours {
			b.memory.forgetOldest(remembering{b, owner})
		}
	}
}
