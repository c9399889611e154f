package session

import (
	"sync"
	"time"
)

// Turns has sessions take turns at handling their bursts. Hundreds of readers that each want the owner's
// lock would get it in turn for a single message, so that each message found the processor's caches cold.
// The first message of a read never waits for a turn.
type Turns struct{ mu sync.Mutex }

// turnLength is a time rather than a count, since a peer can choose messages that take long.
const turnLength = 2 * time.Millisecond

// turn is one reader's part in that.
type turn struct {
	held  *Turns // or nil
	began time.Time
}

// take waits until one more message may be handled.
func (t *turn) take(turns *Turns) {
	if turns == nil || t.held != nil && time.Since(t.began) < turnLength {
		return
	}
	t.end()
	turns.mu.Lock()
	*t = turn{turns, time.Now()}
}

// end must precede any wait for a peer.
func (t *turn) end() {
	if t.held != nil {
		t.held.mu.Unlock()
		*t = turn{}
	}
}
