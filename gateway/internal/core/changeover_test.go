package core_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

func (f *floor) report(text string) {
	f.FromVenue(0, f.parse(text))
	f.flush()
}

func (f *floor) answerTest() { f.report("35=0|112=" + f.venue.lastTestReqID()) }

// position returns the only one that is not flat, or "".
func (f *floor) position() string {
	positions, err := f.Positions(status.Scope{})
	fixtest.Check(f.t, err)
	var all []string
	for _, p := range positions {
		all = append(all, p.Strategy+" "+p.Quantity.String())
	}
	return strings.Join(all, ", ")
}

// newTraderFloor has a venue at which a trader must log on after each Logon.
func newTraderFloor(t *testing.T, limits ...config.Limit) *floor {
	t.Helper()
	path := filepath.Join(t.TempDir(), "own.toml")
	fixtest.Check(t, os.WriteFile(path, []byte(`session.after_logon = ["35=BE|923={id}|924=1"]`), 0o600))
	f := newFloor(t, ample, config.SyncInterval, func(cfg *config.Config, _ *core.Options) {
		cfg.Venues[0].Profile = path
		cfg.Venues[0].Limits = append(cfg.Venues[0].Limits, limits...)
	})
	f.answerTest()
	return f
}

func TestOnlyCancelsPassWhatALimitKeepsFromFollowingALogon(t *testing.T) {
	f := newTraderFloor(t, config.Limit{Max: 1, Per: config.Duration(time.Second), Types: []fix.Type{"BE"}})
	f.from(0, "35=D|11=a")
	f.report("35=8|150=0|39=0|37=Va|11=a")
	f.VenueLoggedOut(0)
	f.flush()
	f.venue.released = nil
	f.VenueLoggedOn(0, 1)
	f.flush()
	f.answerTest()
	f.from(0, "35=F|11=c|41=a")
	f.from(1, "35=D|11=b")
	f.flush()
	if f.venue.count("35=F") != 1 || f.venue.count("35=D") != 0 {
		t.Fatalf("before the trader's logon the venue has %q", f.venue.released)
	}
	f.wait(1100 * time.Millisecond)
	f.flush()
	f.answerTest()
	if f.venue.count("35=BE") != 1 || f.venue.count("35=D") != 1 {
		t.Errorf("afterwards it has %q", f.venue.released)
	}
}

func TestNoCancelOvertakesWhatMustFollowALogon(t *testing.T) {
	f := newTraderFloor(t)
	for strategy, id := range []string{"a", "b"} {
		f.from(strategy, "35=D|11="+id)
		f.report("35=8|150=0|39=0|37=V" + id + "|11=" + id)
	}
	f.VenueLoggedOut(0)
	fixtest.Check(t, f.Halt(status.Scope{}, true))
	f.flush()
	f.venue.released = nil
	f.VenueLoggedOn(0, 1)
	f.flush()
	f.answerTest()
	if f.venue.count("35=BE") != 1 || f.venue.count("35=F") != 0 {
		t.Fatalf("before the venue has proved the trader's logon, it has %q", f.venue.released)
	}
	f.answerTest()
	if f.venue.count("35=F") != 2 {
		t.Errorf("afterwards it has %q", f.venue.released)
	}
}

// restartWith returns the next run, in which nobody is connected.
func (f *floor) restartWith(cfg *config.Config) *floor {
	disk := &slowDisk{Journal: f.disk.Reopen(false)}
	after, err := core.Open(cfg, core.Options{Journal: disk}, 0)
	fixtest.Check(f.t, err)
	return &floor{Core: after, t: f.t, disk: disk}
}

func TestAForgottenOrdersReportsGoToNoOther(t *testing.T) {
	const fill = "35=8|150=F|39=1|55=IBM|54=1|38=5|32=1|14=1|31=1"
	f := newFloor(t, ample, config.SyncInterval)
	for _, id := range []string{"b", "c"} {
		f.from(1, "35=D|55=IBM|54=1|38=5|11="+id)
		f.report("35=8|150=0|39=0|37=V" + id + "|11=" + id)
	}
	cfg := *f.Config()
	cfg.Strategies = cfg.Strategies[:1]
	cfg.Forget = []string{"B"}
	for _, ids := range []string{"|11=b|37=Vb|17=1", "|11=d|41=c|37=Vc|17=2"} {
		f = f.restartWith(&cfg)
		f.report(fill + ids)
		if got := f.position(); got != "" {
			t.Errorf("B's fill %s has moved a position: %s", ids, got)
		}
	}
}

func TestARemovedStrategysLateReportGoesToNoOther(t *testing.T) {
	const fill = "35=8|150=F|39=2|55=IBM|54=1|38=5|32=5|14=5|31=1"
	before := newFloor(t, ample, config.SyncInterval)
	before.from(1, "35=D|11=b|55=IBM|54=1|38=5")
	before.report(fill + "|11=b|37=Vb|17=1")

	cfg := *before.Config()
	cfg.Strategies = cfg.Strategies[:1]
	f := before.restartWith(&cfg)
	f.report(fill + "|11=b|37=Vb|17=1|97=Y")
	if got := f.position(); got != "" {
		t.Errorf("B's fill has moved a position: %s", got)
	}
	f.report(fill + "|11=older|37=Vo|17=2")
	if got := f.position(); got != "A 5" {
		t.Errorf("after the fill of an order from before the gateway: %q", got)
	}
}

func TestWhatAnOldLogLacksIsNotAddedToThePosition(t *testing.T) {
	const order = "35=8|11=a|37=Va|55=IBM|54=1|38=10|44=1"
	for first, want := range map[string]string{"|150=I|39=1|17=0|14=5": "A 2", "|150=F|39=1|17=1|32=1|31=1|14=5": "A 3"} {
		f := newFloor(t, ample, config.SyncInterval)
		_, err := f.Adopt("A", []fix.Message{*f.parse(order + "|150=0|39=0|14=0")}, false)
		fixtest.Check(t, err)
		f.flush()
		f = f.restartWith(f.Config())
		f.report(order + first)
		f = f.restartWith(f.Config())
		f.report(order + "|150=I|39=1|17=0|14=7") // a fill that was never reported
		if got := f.position(); got != want {
			t.Errorf("after %s: %q, want %q", first, got, want)
		}
	}
}

func TestTheStatusSaysWhatKeepsAVenueFromBeingHeard(t *testing.T) {
	s := newScript(t, fix.FIX44)
	s.run(`venue X limits = [{max = 8, per = "24h", admin = 6}]`)
	s.run("journal")
	s.run("flush")
	s.run("power cut")
	if v := s.p.Status().Venues[0]; !v.CatchingUp {
		t.Error("the venue is not catching up after a power cut")
	}
	s.run("wait 2s")
	s.run("X up")
	s.run("wait 2s")
	for range 9 {
		s.run("X session 35=0")
	}
	s.run("X down")
	for range 9 {
		s.run("X session 35=A")
		s.run("wait 2s")
	}
	if v := s.p.Status().Venues[0]; v.CatchingUp || !strings.Contains(v.Session.LastError, "holds back the Logon") {
		t.Errorf("catching up: %v; last error: %q", v.CatchingUp, v.Session.LastError)
	}
}
