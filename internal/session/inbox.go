package session

import (
	"time"

	"github.com/sluice/sluice/fix"
)

// arrival is one frame from the peer.
type arrival struct {
	fix.Message
	malformed error
	seq       int
	arrivedAt time.Time // at this machine
	epoch     int64     // of the numbers that seq belongs to
	behindGap bool      // it came before an earlier number did
	skipped   bool      // and then the peer passed over it, by a gap fill or a reset
}

// load copies a frame into a, and reports whether it has a MsgSeqNum.
func (a *arrival) load(frame []byte, arrivedAt time.Time) (numbered bool) {
	a.malformed = a.Parse(append(a.Bytes()[:0], frame...))
	a.arrivedAt = arrivedAt
	a.seq, numbered = a.Int(fix.MsgSeqNum)
	return numbered
}

// inbox holds the frames whose stand-ins the engine has not finished with.
type inbox struct {
	frames  []*arrival // in order; the engine has not begun on those from next on
	next    int
	busy    bool     // the engine has stand-ins, and has yet to reach the marker behind them
	current *arrival // the one that the engine is reading
	taken   bool     // current has been handed to the owner
	spare   []*arrival
	gap     gap

	amnesiaDue bool // the engine is to forget its gap
	amnesia    bool // it is doing so

	// uncounted is set while the engine turns down a message that must not use up the expected
	// number. The engine counts every message that it rejects, whichever number that has.
	uncounted bool
}

// reuse returns storage for an arrival.
func (in *inbox) reuse() *arrival {
	last := len(in.spare) - 1
	if last < 0 {
		return new(arrival)
	}
	a := in.spare[last]
	in.spare = in.spare[:last]
	return a
}

func (in *inbox) recycle(a *arrival) {
	const mostSpare, largestSpare = 128, 1 << 10
	if a != nil && !a.behindGap && len(in.spare) < mostSpare && cap(a.Bytes()) <= largestSpare {
		in.spare = append(in.spare, a)
	}
}

func (in *inbox) add(a *arrival) {
	if in.next > len(in.frames)/2 {
		kept := copy(in.frames, in.frames[in.next:])
		clear(in.frames[kept:])
		in.frames = in.frames[:kept]
		in.next = 0
	}
	in.frames = append(in.frames, a)
	in.busy = true
}

func (in *inbox) more() bool { return in.next < len(in.frames) }

// advance moves on to the next frame, as the engine does. expected is the number that it waits for.
func (in *inbox) advance(expected int) *arrival {
	in.recycle(in.current)
	a := in.frames[in.next]
	in.frames[in.next] = nil
	in.next++
	in.current = a
	in.taken = false
	in.uncounted = false
	a.behindGap = a.seq > expected
	in.gap.note(a, expected)
	return a
}

// take returns the frame whose stand-in the engine has accepted, or nil.
func (in *inbox) take(seq int) *arrival {
	in.uncounted = false
	if !in.taken && in.current.seq == seq {
		in.taken = true
		return in.current
	}
	return in.gap.ahead.bySeq[seq]
}
