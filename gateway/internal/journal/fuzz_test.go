package journal_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/status"
)

const fixture, fixtureLog, fixtureSnapshot = "../../compat/testdata/v1", "00000002.log", "00000002.snapshot"

// markClosed is the change that ends a journal, so that its tail does not count as lost.
var markClosed = []byte{6, 0}

// specimen is a real gateway's journal, to be damaged.
type specimen struct {
	cfg   *config.Config
	files image
}

func newSpecimen(t testing.TB) specimen {
	cfg, err := config.Load(filepath.Join(fixture, "sluice.toml"))
	check(t, err)
	cfg.DataDir, cfg.Listen.FIX = scratch(t), ""
	cfg.Strategies[0].Embedded, cfg.Strategies[0].PasswordEnv = true, ""
	return specimen{cfg, capture(t, filepath.Join(fixture, "data", "journal"))}
}

func (s specimen) frames() [][]byte {
	return slices.Concat(journal.Changes(s.files[fixtureLog]), journal.Changes(s.files[fixtureSnapshot]))
}

// try adds bytes to a file. The journal, the core and the gateway must each refuse the result or
// work with it.
func (s specimen) try(t *testing.T, name string, added []byte) (accepted bool) {
	dir, mutant := filepath.Join(s.cfg.DataDir, "journal"), s.files.with(name, slices.Concat(s.files[name], added))
	j, err := journal.Open(mutant.into(t, dir))
	if err != nil {
		return false
	}
	trade(s.cfg, j)
	_ = j.Compact()
	j.Abandon()

	mutant.into(t, dir)
	g, err := gateway.Open(s.cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return false
	}
	alpha, err := g.Attach("ALPHA")
	check(t, err)
	over, cancel := context.WithCancel(t.Context())
	for cancel(); !errors.Is(err, context.Canceled); {
		_, err = alpha.Receive(over)
	}
	g.Status()
	check(t, g.Close())
	return true
}

func FuzzJournal(f *testing.F) {
	s := newSpecimen(f)
	for _, changes := range s.frames() {
		f.Add(changes, []byte{}, false)
		f.Add(slices.Concat(changes, markClosed), []byte{}, false)
	}
	f.Add([]byte{}, s.files[fixtureLog][headerSize:], false)
	f.Add(s.frames()[1], journal.Frame(markClosed), true)
	f.Fuzz(func(t *testing.T, checksummed, raw []byte, inSnapshot bool) {
		if len(checksummed) > 0 {
			raw = append(journal.Frame(checksummed), raw...)
		}
		if inSnapshot {
			s.try(t, fixtureSnapshot, raw)
		} else {
			s.try(t, fixtureLog, raw)
		}
	})
}

func TestWrongRecordsWithGoodChecksums(t *testing.T) {
	s, outcomes := newSpecimen(t), map[bool]int{}
	for _, changes := range s.frames() {
		for at, b := range changes {
			if b >= ' ' { // most likely text
				continue
			}
			for _, wrong := range []byte{b + 2, b - 2, 1, 0x7e} {
				mutant := slices.Concat(changes, markClosed)
				mutant[at] = wrong
				outcomes[s.try(t, fixtureLog, journal.Frame(mutant))]++
			}
		}
	}
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Errorf("%d were accepted and %d refused, want some of each", outcomes[true], outcomes[false])
	}
}

// echo is a venue that answers only TestRequests.
type echo struct {
	seq     int
	answers [][]byte
}

func (e *echo) Send(_ int, bare []byte) int {
	if id := fix.Find(bare, fix.TestReqID); id != nil {
		e.answers = append(e.answers, fix.Builder(nil).Start(fix.Heartbeat).Bytes(fix.TestReqID, id))
	}
	e.seq++
	return e.seq
}

// flushed is a journal that nothing need wait for.
type flushed struct{ *journal.Journal }

func (f flushed) Progress() (appended, flushed uint64) {
	appended, _ = f.Journal.Progress()
	return appended, appended
}

// settle steps the core, and answers its TestRequests.
func (e *echo) settle(p *coretest.Rig, now time.Duration) {
	for p.Step(now); len(e.answers) > 0; p.Step(now) {
		var m fix.Message
		_ = m.Parse(e.answers[0])
		e.answers = e.answers[1:]
		p.At(now).FromVenue(0, &m)
	}
}

// trade puts a restored core through a logon, a reset and the cancelling of all that it holds.
func trade(cfg *config.Config, j *journal.Journal) {
	venue, now := new(echo), j.Start()
	p, err := coretest.Open(cfg, venue, core.Options{Journal: flushed{j}}, now)
	if err != nil {
		return
	}
	for epoch := range int64(2) {
		now += 25 * time.Hour
		p.At(now).VenueLoggedOn(0, epoch)
		venue.settle(p, now)
		_ = p.At(now).Halt(status.Scope{}, true)
		venue.settle(p, now)
		p.Status()
		_, _, _ = p.Orders(status.Scope{}, false, math.MaxInt)
		p.Step(now)
	}
}
