package session

import "sync"

// Turns has sessions take turns at handling their bursts. Hundreds of readers that each want the owner's
// lock would get it in turn for a single message, so that each message found the processor's caches cold.
// The first message of a read never waits for a turn.
type Turns struct{ mu sync.Mutex }

const messagesPerTurn = 256

// turn is one reader's part in that.
type turn struct {
	held *Turns // or nil
	left int    // messages
}

// take waits until one more message may be handled.
func (t *turn) take(turns *Turns) {
	if t.left == 0 && turns != nil {
		t.end()
		turns.mu.Lock()
		*t = turn{turns, messagesPerTurn}
	}
	t.left = max(t.left-1, 0)
}

// end must precede any wait for a peer.
func (t *turn) end() {
	if t.held != nil {
		t.held.mu.Unlock()
		*t = turn{}
	}
}
