package messagelog

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/logline"
	"github.com/sluice/sluice/internal/secrets"
)

// Folder is the message logs of one gateway.
type Folder struct {
	dir     string
	cfg     config.MessageLog
	secrets *secrets.Set
	log     *slog.Logger
	stopped atomic.Bool // for lack of room

	mu   sync.Mutex
	logs map[string]*Log // by path
}

// Open returns the logs in a directory, which it creates if it must.
func Open(dir string, cfg config.MessageLog, known *secrets.Set, log *slog.Logger) (*Folder, error) {
	return &Folder{dir: dir, cfg: cfg, secrets: known, log: log, logs: map[string]*Log{}}, os.MkdirAll(dir, 0o700)
}

// Log returns a session's log. role is "venue" or "strategy".
func (f *Folder) Log(role, name string) *Log {
	path := filepath.Join(f.dir, logline.File(role, name))
	f.mu.Lock()
	defer f.mu.Unlock()
	if l := f.logs[path]; l != nil {
		return l
	}
	l := &Log{
		folder: f,
		file:   &lumberjack.Logger{Filename: path, MaxSize: f.cfg.MaxMB, MaxBackups: f.cfg.Keep, MaxAge: f.cfg.KeepDays},
		day:    dayOf(time.Now()),
	}
	if info, err := os.Stat(path); err == nil {
		l.day = dayOf(info.ModTime())
	}
	f.logs[path] = l
	return l
}

func (f *Folder) all() []*Log {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.logs))
}

// Write writes what is pending in every log.
func (f *Folder) Write() {
	for _, l := range f.all() {
		l.Write()
	}
}

// Close writes what is pending, and closes the files.
func (f *Folder) Close() {
	for _, l := range f.all() {
		l.Write()
		l.close()
	}
}
