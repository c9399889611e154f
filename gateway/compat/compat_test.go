package compat

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

const password = "only-for-this-test"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, venue *fixtest.Venue) *gateway.Gateway {
	t.Setenv("COMPAT_PASSWORD", password)
	cfg, err := config.Load(filepath.Join(dir, "sluice.toml"))
	check(t, err)
	cfg.Venues[0].Address = venue.Addr()
	g, err := gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	return g
}

func run(t *testing.T, g *gateway.Gateway) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- g.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		check(t, <-done)
	})
	t.Cleanup(stop)
	return stop
}

func copyOf(t *testing.T, fixture string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(fixture)))
	return dir
}

func TestVersion1(t *testing.T) { findEverything(t, copyOf(t, "testdata/v1")) }

func TestVersion2(t *testing.T) { findEverything(t, copyOf(t, "testdata/v2")) }

// This keeps the generator working, and shows that the stored directory is nothing special.
func TestThisRelease(t *testing.T) {
	dir := copyOf(t, "testdata/v1")
	check(t, os.RemoveAll(filepath.Join(dir, "data")))
	generate(t, dir)
	findEverything(t, dir)
}

func findEverything(t *testing.T, dir string) {
	venue, alpha := fixtest.NewVenue(t, fix.FIX44).Serve(), fixtest.NewClient(t, fix.FIX44, "ALPHA")
	g := open(t, dir, venue)
	st := g.Status()
	v, a, b := st.Venues[0], st.Strategies[0], st.Strategies[1]
	orders, _, err := g.Orders(status.Scope{}, false, 10)
	check(t, err)
	var states []string
	for _, o := range orders {
		states = append(states, o.ClOrdID+" "+o.State)
	}
	if want := []string{"resting open", "leaving cancelling", "doubtful unknown"}; !slices.Equal(states, want) {
		t.Errorf("orders are %q, want %q", states, want)
	}
	for what, holds := range map[string]bool{
		"four orders, a cancel and a status request in the window": v.Limits[0].Used == 6,

		"the queued cancel":      a.Queued == 1,
		"the undelivered fill":   a.Backlog == 1,
		"the halt of BETA alone": b.Halted && !a.Halted && !v.Halted && !st.Halted,
		"the orphan":             len(v.Orphans) == 1 && strings.Contains(v.Orphans[0], "|11=stranger|"),
		"the venue's numbers":    v.Session.NextOut > 10 && v.Session.NextOut < 30 && v.Session.NextIn > 10,
		"the strategy's numbers": a.Session.NextOut > 6 && a.Session.NextOut < 30 && a.Session.NextIn > 7,
	} {
		if !holds {
			t.Errorf("did not find %s in %+v", what, st)
		}
	}

	check(t, g.SetSeq(status.Scope{Venue: "exch"}, 0, 1)) // this venue has sent nothing yet
	run(t, g)
	venue.Expect("35=F|41=leaving")
	venue.Expect("35=H|11=doubtful")
	alpha.LogOn(g.FIXAddr(), "554="+password+"|141=Y")
	if fill := alpha.Expect("17=FILL1"); !strings.Contains(fill.String(), "|31=10.50|151=9|14=1|6=10.50|453=1|448=DESK|447=D|452=1|") {
		t.Errorf("the fill came as %s", fill)
	}
	alpha.Expect("41=leaving|39=4")
	alpha.Send(fixtest.Order("gone"))
	alpha.Expect("35=j|379=gone") // the ID of a finished order is remembered
	alpha.Send(fixtest.Cancel("resting-c", "resting"))
	alpha.Expect("11=resting-c|39=4")
	if again := venue.Received("35=D"); len(again) > 0 {
		t.Errorf("an order was sent again: %s", again[0])
	}
}
