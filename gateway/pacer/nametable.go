package pacer

// nameTable maps hashes to names by linear probing. Beside a Go map it needs two thirds of the room,
// and one cache miss for a look-up. Its shards grow one at a time, so that no growth stalls the gateway.
type nameTable [256]nameShard

type nameShard struct {
	slots []hashedName // a free one has no owner
	used  int
}

func (t *nameTable) shard(hash uint64) *nameShard { return &t[hash%uint64(len(t))] }

func (t *nameTable) get(hash uint64) name {
	s := t.shard(hash)
	if s.used == 0 {
		return name{}
	}
	return s.slots[s.seek(hash)].name
}

func (t *nameTable) put(n hashedName) {
	if n.owner == 0 {
		return
	}
	s := t.shard(n.hash)
	if s.used >= len(s.slots)*4/5 {
		s.grow()
	}
	slot := &s.slots[s.seek(n.hash)]
	if slot.owner == 0 {
		s.used++
	}
	*slot = n
}

// remove forgets a hash if it still stands for the given name.
func (t *nameTable) remove(n hashedName) {
	s := t.shard(n.hash)
	if s.used == 0 || n.owner == 0 {
		return
	}
	hole := s.seek(n.hash)
	if s.slots[hole] != n {
		return
	}
	// Those that had to probe past the hole move up.
	for i := s.after(hole); s.slots[i].owner != 0; i = s.after(i) {
		if s.distance(s.home(s.slots[i].hash), i) >= s.distance(hole, i) {
			s.slots[hole], hole = s.slots[i], i
		}
	}
	s.slots[hole] = hashedName{}
	s.used--
}

// seek returns the slot that holds a hash, or the free one where it belongs.
func (s *nameShard) seek(hash uint64) int {
	i := s.home(hash)
	for s.slots[i].owner != 0 && s.slots[i].hash != hash {
		i = s.after(i)
	}
	return i
}

func (s *nameShard) home(hash uint64) int { return int(hash >> 32 * uint64(len(s.slots)) >> 32) }

func (s *nameShard) after(i int) int {
	if i++; i == len(s.slots) {
		return 0
	}
	return i
}

func (s *nameShard) distance(from, to int) int {
	if to < from {
		to += len(s.slots)
	}
	return to - from
}

func (s *nameShard) grow() {
	old := s.slots
	s.slots = make([]hashedName, len(old)*5/4+8)
	for _, n := range old {
		if n.owner != 0 {
			s.slots[s.seek(n.hash)] = n
		}
	}
}
