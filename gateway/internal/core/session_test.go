package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

// peer is a session that holds what it is sent until Release, as the real one does.
type peer struct {
	numbers     core.Numbers
	pending     []string
	staged      int
	released    []string
	paused, cut bool
}

func (p *peer) Send(bare []byte) int {
	p.pending = append(p.pending, withPipes(bare))
	p.numbers.NextOut++
	return p.numbers.NextOut - 1
}

func (p *peer) Stage(func(*fix.Message) bool) core.Numbers {
	p.staged = len(p.pending)
	return p.numbers
}

func (p *peer) Release() bool {
	p.released = append(p.released, p.pending[:p.staged]...)
	p.pending = p.pending[p.staged:]
	p.staged = 0
	return true
}

func (p *peer) Pause(paused bool) { p.paused = paused }
func (p *peer) Disconnect(string) { p.cut = true }

func (p *peer) count(text string) int { return strings.Count(strings.Join(p.released, "\n"), text) }

// lastTestReqID returns the ID of the last TestRequest that the peer got.
func (p *peer) lastTestReqID() (id string) {
	for _, m := range p.released {
		if rest, ok := strings.CutPrefix(m, "35=1|112="); ok {
			id = strings.TrimSuffix(rest, "|")
		}
	}
	return id
}

// slowDisk is a journal that is flushed only when a test says so.
type slowDisk struct {
	*coretest.Journal
	appended, flushed uint64
}

func (d *slowDisk) Append(time.Duration) error {
	d.appended++
	return nil
}

func (d *slowDisk) Progress() (appended, flushed uint64) { return d.appended, d.flushed }

// floor is a core between a venue and the FIX strategies A and B.
type floor struct {
	*core.Core
	t          *testing.T
	now        time.Duration
	disk       *slowDisk
	venue      *peer
	strategies [2]*peer
}

func newFloor(t *testing.T, limit config.Limit, sync config.Sync, edits ...func(*config.Config, *core.Options)) *floor {
	cfg := &config.Config{
		Sync: sync, Listen: config.Listen{FIX: "127.0.0.1:1"},
		Venues: []config.Venue{{
			Name: "X", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X", Limits: []config.Limit{limit},
		}},
		Strategies: []config.Strategy{{Name: "A", PasswordEnv: "A"}, {Name: "B", PasswordEnv: "B"}},
	}
	newPeer := func() *peer { return &peer{numbers: core.Numbers{NextOut: 1, NextIn: 1, Epoch: 1}} }
	f := &floor{t: t, disk: &slowDisk{Journal: coretest.NewJournal()}, venue: newPeer(), strategies: [2]*peer{newPeer(), newPeer()}}
	opts := core.Options{Journal: f.disk}
	for _, edit := range edits {
		edit(cfg, &opts)
	}
	fixtest.Check(t, cfg.Validate())
	var err error
	f.Core, err = core.Open(cfg, opts, 0)
	fixtest.Check(t, err)
	f.ConnectVenue(0, f.venue)
	f.VenueLoggedOn(0, 1)
	for i, p := range f.strategies {
		if !cfg.Strategies[i].Embedded {
			f.ConnectStrategy(i, p)
		}
	}
	f.flush()
	f.FromVenue(0, f.parse("35=0|112="+f.venue.lastTestReqID()))
	f.flush()
	return f
}

func (f *floor) parse(text string) *fix.Message {
	m := new(fix.Message)
	fixtest.Check(f.t, m.Parse(fix.Pipes(text)))
	return m
}

func (f *floor) step() {
	f.Dispatch()
	fixtest.Check(f.t, f.Commit())
}

func (f *floor) flush() {
	f.step()
	f.disk.flushed = f.disk.appended
	f.step()
	f.step()
}

func (f *floor) wait(d time.Duration) {
	f.now += d
	f.Advance(f.now)
}

func (f *floor) from(strategy int, text string) {
	f.FromStrategy(strategy, f.parse(text), 0)
	f.step()
}

var ample = config.Limit{Max: 100_000, Per: config.Duration(time.Second)}

func TestNoOrderWaitsForAFlushThatItDoesNotNeed(t *testing.T) {
	f := newFloor(t, ample, config.SyncInterval)
	f.StrategyLoggedOn(0, 1, time.Time{}, 0)
	f.strategies[1].numbers.Epoch = 2 // B resets its numbers, and an operator halts it
	f.StrategyLoggedOn(1, 2, time.Time{}, 0)
	fixtest.Check(t, f.Halt(status.Scope{Strategy: "B"}, true))
	f.MustNotBeLost()
	f.from(1, "35=D|11=b")
	f.from(0, "35=D|11=a")
	if f.venue.count("11=a") != 1 || !f.AwaitsFlush() || f.strategies[1].count("11=b") != 0 {
		t.Errorf("before the flush the venue has %q, and B %q", f.venue.released, f.strategies[1].released)
	}
	f.flush()
	if f.strategies[1].count("58=halted") != 1 {
		t.Errorf("after the flush B has %q", f.strategies[1].released)
	}
}

func TestNothingLeavesBeyondALeaseUntilTheFlush(t *testing.T) {
	for name, c := range map[string]struct {
		limit config.Limit
		sync  config.Sync
		free  int
	}{
		"a tenth of a daily limit": {config.Limit{Max: 100, Per: config.Duration(24 * time.Hour)}, config.SyncInterval, 9},
		"sync always":              {ample, config.SyncAlways, 0},
	} {
		f := newFloor(t, c.limit, c.sync)
		for n := range 12 {
			f.from(0, fmt.Sprint("35=D|1685=0|11=", n))
		}
		if left := f.venue.count("35=D"); left != c.free {
			t.Errorf("%s: %d orders left before the flush, want %d", name, left, c.free)
		}
		f.flush()
		f.flush()
		if left := f.venue.count("35=D"); left != 12 {
			t.Errorf("%s: %d orders left in all: those that may not wait must not be rejected for the disk", name, left)
		}
	}
}

func TestAResendFromBeforeAResetMayHaveGoneElsewhere(t *testing.T) {
	for epoch, want := range map[int64]string{1: "35=D", 2: "35=H"} {
		f := newFloor(t, ample, config.SyncInterval, func(cfg *config.Config, _ *core.Options) {
			cfg.Strategies[0].MaxWait = config.Duration(time.Hour)
		})
		f.StrategyLoggedOn(0, 1, time.Time{}, 0)
		f.from(0, "35=0")
		f.StrategyLoggedOut(0)
		f.Advance(time.Minute)
		f.StrategyLoggedOn(0, epoch, time.Time{}, 0)
		f.from(0, "35=D|43=Y|52=19700101-00:01:00|122=19700101-00:00:30|11=a")
		f.flush()
		if f.venue.count("11=a") != 1 || f.venue.count(want) != 1 {
			t.Errorf("under epoch %d the venue has %q, want one %s", epoch, f.venue.released, want)
		}
	}
}

func TestOnlyAStrategysFirstQuoteWaitsForAFlush(t *testing.T) {
	f := newFloor(t, ample, config.SyncInterval)
	f.StrategyLoggedOn(0, 1, time.Time{}, 0)
	f.flush()
	f.from(0, "35=S|117=first")
	if f.venue.count("35=S") != 0 {
		t.Errorf("before the flush the venue has %q", f.venue.released)
	}
	f.flush()
	f.from(0, "35=S|117=second")
	if f.venue.count("35=S") != 2 {
		t.Errorf("the venue has %q", f.venue.released)
	}
}
