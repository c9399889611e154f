package session

import (
	"sync"
	"time"
)

// logLimit bounds the rate of a log line that a peer can cause at will.
type logLimit struct {
	mu      sync.Mutex
	last    time.Time
	leftOut int
}

// allow reports whether a line is due, and if so how many were left out since the last.
func (l *logLimit) allow(every time.Duration) (leftOut int, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last) < every {
		l.leftOut++
		return 0, false
	}
	leftOut = l.leftOut
	l.leftOut = 0
	l.last = time.Now()
	return leftOut, true
}
