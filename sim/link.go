package sim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/internal/deque"
)

// Never is a time later than any other.
const Never = time.Duration(math.MaxInt64)

// Network describes the path to a venue. The zero value is instant and never fails.
type Network struct {
	Latency time.Duration // each way
	Jitter  time.Duration // each message takes up to this much longer, evenly spread
	Stalls  Spells        // the venue does not read: what is on its way arrives when the stall ends
	Outages Spells        // the connection is down
	Seed    uint64
}

// Spells is a trouble that comes once in each period of length Every, at a random moment, and
// lasts for a random time up to Longest.
type Spells struct{ Longest, Every time.Duration }

// Validate checks that the times make sense.
func (n Network) Validate() error {
	const most = 24 * time.Hour
	if min(n.Latency, n.Jitter) < 0 || max(n.Latency, n.Jitter) > time.Minute {
		return errors.New("latency and jitter must be from 0 to 1m")
	}
	for _, s := range []Spells{n.Stalls, n.Outages} {
		if s.Longest < 0 || s.Longest > 0 && (s.Every <= s.Longest || s.Every > most) {
			return fmt.Errorf("a stall or outage of up to %v in every %v: want a positive length within a longer period of at most %v", s.Longest, s.Every, most)
		}
	}
	return nil
}

// Each use of the seed has a random stream of its own.
const (
	toVenueStream = iota + 1
	fromVenueStream
	stallStream
	outageStream
)

// next returns the first spell that ends after t. It is a function of the period's number, so
// idle time costs nothing, and flows that differ meet the same spells.
func (s Spells) next(t time.Duration, seed, stream uint64) (from, to time.Duration) {
	if s.Longest <= 0 {
		return Never, Never
	}
	t = max(t, 0)
	for period := t / s.Every; to <= t; period++ {
		var random rand.PCG
		random.Seed(seed<<3|stream, uint64(period))
		length := 1 + time.Duration(random.Uint64()%uint64(s.Longest))
		from = period*s.Every + time.Duration(random.Uint64()%uint64(s.Every-length+1))
		to = from + length
	}
	return from, to
}

// Outage returns the bounds of the first outage that ends after t, or [Never] twice. Whoever
// drives the connection acts on it.
func (n Network) Outage(t time.Duration) (from, to time.Duration) {
	return n.Outages.next(t, n.Seed, outageStream)
}

// Links returns the two directions of a connection.
func (n Network) Links() (toVenue, fromVenue *Link) {
	toVenue = &Link{network: n, random: *rand.NewPCG(n.Seed, toVenueStream)}
	n.Stalls = Spells{}
	return toVenue, &Link{network: n, random: *rand.NewPCG(n.Seed, fromVenueStream)}
}

// Link is one direction of a connection in virtual time. As in TCP, a delayed message holds up
// those behind it.
type Link struct {
	network Network
	random  rand.PCG
	last    time.Duration
	packets deque.Deque[packet]
	spare   [][]byte // of the last messages taken, for the next ones put
}

type packet struct {
	at    time.Duration
	seq   int
	bytes []byte
}

// Arrival returns when something sent now comes out at the other end. It serves a caller that
// carries the message itself.
func (l *Link) Arrival(now time.Duration) time.Duration {
	n := &l.network
	at := now + n.Latency
	if n.Jitter > 0 {
		at += time.Duration(l.random.Uint64() % uint64(n.Jitter+1))
	}
	at = max(at, l.last)
	from, to := n.Stalls.next(at, n.Seed, stallStream)
	if from <= at {
		at = to
	}
	l.last = at
	return at
}

// Put sends a copy of a message and its sequence number, and returns when it will arrive.
func (l *Link) Put(message []byte, seq int, now time.Duration) time.Duration {
	at := l.Arrival(now)
	var room []byte
	if last := len(l.spare) - 1; last >= 0 {
		room = l.spare[last][:0]
		l.spare = l.spare[:last]
	}
	l.packets.Push(packet{at: at, seq: seq, bytes: append(room, message...)})
	return at
}

// Next returns when the oldest message arrives, or [Never] if none is on its way.
func (l *Link) Next() time.Duration {
	if l.packets.Len() == 0 {
		return Never
	}
	return l.packets.Oldest().at
}

// Take removes the oldest message, which must exist. Its bytes are valid until the next Put.
func (l *Link) Take() (message []byte, seq int) {
	const mostSpare = 64
	p := l.packets.Pop()
	if len(l.spare) < mostSpare {
		l.spare = append(l.spare, p.bytes)
	}
	return p.bytes, p.seq
}
