package gateway

import (
	"bufio"
	"bytes"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/secrets"
)

const messageLogDir = "messages"

// messageLog records one session's frames, a line each: the time, "in" or "out", and the frame with
// its secrets masked. The order path only copies bytes; write does the rest in the background.
type messageLog struct {
	file    *lumberjack.Logger
	log     *slog.Logger
	secrets *secrets.Set
	spare   record.Writer
	failing bool

	mu      sync.Mutex
	pending record.Writer
	dropped int
}

func newMessageLog(cfg *config.Config, name string, log *slog.Logger, known *secrets.Set) *messageLog {
	path := filepath.Join(cfg.DataDir, messageLogDir, name+".log")
	return &messageLog{
		file:    &lumberjack.Logger{Filename: path, MaxSize: cfg.MessageLog.MaxMB, MaxBackups: cfg.MessageLog.Keep},
		log:     log.With("file", path),
		secrets: known,
	}
}

// add drops the frame rather than hold up trading when the disk is far behind.
func (l *messageLog) add(outgoing bool, frame []byte) {
	const mostPending = 16 << 20
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) > mostPending {
		l.dropped++
		return
	}
	l.pending = l.pending.Int(time.Now().UnixNano()).Bool(outgoing).Bytes(frame)
}

func (l *messageLog) write() {
	l.mu.Lock()
	pending, dropped := l.pending, l.dropped
	l.pending, l.dropped = l.spare[:0], 0
	l.mu.Unlock()
	if dropped > 0 {
		l.log.Warn("the message log fell behind", "messages_left_out", dropped)
	}
	if l.spare = pending; len(pending) == 0 {
		l.spare = nil
		return
	}
	var (
		in   record.Reader
		m    fix.Message
		line []byte
	)
	out := bufio.NewWriterSize(l.file, min(2*len(pending), 256<<10))
	for in.Start(pending); in.More(); {
		line = time.Unix(0, in.Int()).UTC().AppendFormat(line[:0], time.RFC3339Nano)
		if in.Bool() {
			line = append(line, " out "...)
		} else {
			line = append(line, " in "...)
		}
		_ = m.Parse(in.Bytes()) // what is malformed is masked
		l.secrets.MaskFields(&m)
		line = append(oneLine(m.AppendMasked(line)), '\n')
		if out.Available() < len(line) {
			_ = out.Flush() // so that rotation never splits a line; the error sticks
		}
		_, _ = out.Write(line)
	}
	err := out.Flush()
	if err != nil && !l.failing {
		l.log.Error("cannot write the message log", "error", err)
	}
	l.failing = err != nil
}

// oneLine keeps a peer's text from posing as further lines of the log.
func oneLine(line []byte) []byte {
	for _, end := range []byte("\r\n") {
		for rest := line; bytes.IndexByte(rest, end) >= 0; {
			rest = rest[bytes.IndexByte(rest, end):]
			rest[0] = ' '
		}
	}
	return line
}

func (l *messageLog) close() {
	l.write()
	_ = l.file.Close()
}
