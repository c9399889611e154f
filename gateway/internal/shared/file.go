package shared

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/gateway/internal/shared/member"
)

// saveEvery is how stale the others' counts may be after a crash. Older counts only make for a larger
// assumption.
const saveEvery = 2 * time.Second

// memoryFile keeps the member's name, and what it knows of the other gateways, across restarts.
type memoryFile struct {
	path string
	log  *slog.Logger

	saveAt  time.Duration
	saved   brief
	writing sync.Mutex // held while a save is under way, by the goroutine that makes it
	failing bool
}

// brief is what is worth saving at once. A gateway that is alone has no other reason to save.
type brief struct {
	joined, stranger bool
	peers            int
}

type contents struct {
	member.Memory
	Saved time.Time `json:"saved"`
}

func newMemoryFile(dataDir string, log *slog.Logger) *memoryFile {
	return &memoryFile{path: filepath.Join(dataDir, "shared.json"), log: log}
}

// load returns the memory and its age. Without one the gateway takes a new name, and so can only be
// counted twice, never missed.
func (f *memoryFile) load() (member.Memory, time.Duration) {
	var stored contents
	text, err := os.ReadFile(f.path)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && stored.IsValid() {
		return stored.Memory, max(time.Since(stored.Saved), 0)
	}
	existed := !errors.Is(err, fs.ErrNotExist)
	if existed {
		f.log.Warn("the gateway joins the shared limits under a new name, since its file cannot be read", "file", f.path, "error", err)
	}
	host, _ := os.Hostname() // it only helps an operator to tell the gateways apart
	memory := member.Memory{Name: host + "-" + rand.Text()[:8], Joined: existed}
	f.write(encode(memory)) // before Redis hears the name
	return memory, 0
}

// saveIfDue does not wait for the disk.
func (f *memoryFile) saveIfDue(m *member.Member, now time.Duration) {
	memory := m.Memory(now)
	present := brief{memory.Joined, memory.StrangerAt != nil, len(memory.Known)}
	isDue := present != f.saved || now >= f.saveAt && (present.peers > 0 || present.stranger)
	if !isDue || !f.writing.TryLock() {
		return
	}
	f.saved = present
	f.saveAt = now + saveEvery
	text := encode(memory)
	go func() {
		defer f.writing.Unlock()
		f.write(text)
	}()
}

func (f *memoryFile) close(m *member.Member, now time.Duration) {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.write(encode(m.Memory(now)))
}

func encode(memory member.Memory) []byte {
	text, _ := json.Marshal(contents{memory, time.Now()}) // it holds nothing that could fail
	return text
}

// write logs a failure and goes on: a full disk must not stop cancels.
func (f *memoryFile) write(text []byte) {
	err := replace(f.path, text)
	if err != nil && !f.failing {
		f.log.Warn("cannot store what is known of the other gateways", "error", err)
	}
	f.failing = err != nil
}

// replace leaves the old file or the new one, even if the power is cut.
func replace(path string, text []byte) error {
	next, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(text)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
