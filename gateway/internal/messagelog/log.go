// Package messagelog keeps a file of each FIX session's messages, a line each: the time, "in" or "out",
// and the message with its secrets masked. The files give way when the disk fills.
package messagelog

import (
	"bytes"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/logline"
)

// Log is one session's file. It is safe for concurrent use.
type Log struct {
	folder *Folder

	mu      sync.Mutex
	file    *lumberjack.Logger
	pending []byte    // whole lines
	day     time.Time // of the last line in the file, in UTC
	torn    bool      // the last write failed, perhaps in the middle of a line
	frame   []byte
	message fix.Message
}

// Add notes a frame. It is in the file once Write has run.
func (l *Log) Add(outgoing bool, frame []byte) {
	const mostPending = 128 << 10
	if l.folder.stopped.Load() {
		return
	}
	kind := logline.In
	if outgoing {
		kind = logline.Out
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending)+len(frame) > mostPending {
		l.write()
	}
	l.frame = append(l.frame[:0], frame...) // masking changes it
	_ = l.message.Parse(l.frame)            // what is malformed is masked
	l.folder.secrets.MaskFields(&l.message)

	start := len(l.pending)
	l.pending = logline.Start(l.pending, time.Now(), kind)
	l.pending = l.message.AppendMasked(l.pending)
	joinLines(l.pending[start:])
	l.pending = append(l.pending, '\n')
}

// AddHold notes which limit has held up the message that is about to leave with a MsgSeqNum.
func (l *Log) AddHold(seq int, limit string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.folder.stopped.Load() {
		l.pending = logline.AppendHold(l.pending, time.Now(), seq, limit)
	}
}

// joinLines keeps a peer's text from posing as further lines of the log.
func joinLines(line []byte) {
	for _, end := range []byte("\r\n") {
		for rest := line; bytes.IndexByte(rest, end) >= 0; {
			rest = rest[bytes.IndexByte(rest, end):]
			rest[0] = ' '
		}
	}
}

// Write hands the lines so far to the kernel, where they outlive the process.
func (l *Log) Write() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write()
}

func (l *Log) write() {
	if len(l.pending) == 0 {
		return
	}
	if l.file.MaxAge > 0 {
		l.rotateDaily()
	}
	lines := l.pending
	if l.torn {
		lines = append([]byte{'\n'}, lines...)
	}
	_, err := l.file.Write(lines)
	if err != nil && !l.torn {
		l.folder.log.Error("cannot write the message log", "file", l.file.Filename, "error", err)
	}
	l.torn = err != nil
	l.pending = l.pending[:0]
	if cap(l.pending) > 1<<20 { // after a huge message
		l.pending = nil
		l.frame = nil
	}
}

// rotateDaily gives each day a file, or a quiet session's lines would never grow old enough to go.
func (l *Log) rotateDaily() {
	today := dayOf(time.Now())
	if today.After(l.day) {
		l.day = today
		_ = l.file.Rotate() // a failure shows in the next write
	}
}

func dayOf(t time.Time) time.Time { return t.Truncate(24 * time.Hour) }

// limit sets the size at which the file is rotated.
func (l *Log) limit(megabytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.MaxSize = megabytes
}

// close lets go of the file. The next write opens it again, or makes a new one.
func (l *Log) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.file.Close() // nothing is buffered in it
}
