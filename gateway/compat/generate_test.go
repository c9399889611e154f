package compat

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

var target = flag.String("generate", "", "write a data directory beside the sluice.toml in this directory")

func TestGenerate(t *testing.T) {
	if *target == "" {
		t.Skip("runs only with -generate")
	}
	if _, err := os.Stat(filepath.Join(*target, "data")); err == nil {
		t.Fatalf("%s already has a data directory", *target)
	}
	generate(t, *target)
}

// generate runs the gateway twice, so that the first run ends up in a snapshot and the second in a log.
func generate(t *testing.T, dir string) {
	venue, alpha := fixtest.NewVenue(t, fix.FIX44), fixtest.NewClient(t, fix.FIX44, "ALPHA")
	venue.Handle = func(m fixtest.Message) bool { return m.Has("11=doubtful") || venue.Acknowledge(m) }
	venue.Serve()
	journalDir := filepath.Join(dir, "data", "journal")

	g := open(t, dir, venue)
	stop := run(t, g)
	alpha.LogOn(g.FIXAddr(), "554="+password)
	alpha.Send(fixtest.Order("resting"), fixtest.Order("leaving"), fixtest.Order("gone"))
	alpha.Expect("11=gone")
	alpha.Send(fixtest.Cancel("gone-c", "gone"))
	alpha.Expect("11=gone-c")
	venue.Send("35=8|37=X1|11=stranger|17=E1|150=0|39=0|55=XYZ|54=1|151=1|14=0|6=0")
	await(t, g, "the orphan", func(st status.Gateway) bool { return st.Venues[0].Orphaned == 1 })
	check(t, g.Halt(status.Scope{Strategy: "BETA"}, false))
	stop()

	j, err := journal.Open(journalDir)
	check(t, err)
	check(t, j.Compact())
	check(t, j.Close(j.Start()))

	g = open(t, dir, venue)
	stop = run(t, g)
	alpha.LogOn(g.FIXAddr(), "554="+password)
	alpha.Send(fixtest.Order("doubtful"))
	venue.Send("35=2|7=" + venue.Expect("11=doubtful").Field(fix.MsgSeqNum) + "|16=0")
	venue.Expect("35=H|11=doubtful")
	alpha.Cut()
	await(t, g, "the strategy to be away", func(st status.Gateway) bool { return !st.Strategies[0].Session.LoggedOn })
	venue.Send("35=8|11=resting|17=FILL1|150=F|39=1|55=XYZ|54=1|32=1|31=10.50|151=9|14=1|6=10.50|453=1|448=DESK|447=D|452=1")
	await(t, g, "the fill", func(st status.Gateway) bool { return st.Strategies[0].Backlog == 1 })
	check(t, venue.Listener.Close())
	venue.Cut()
	await(t, g, "the venue to be down", func(st status.Gateway) bool { return st.Venues[0].State == status.Down })
	check(t, g.Cancel("ALPHA", "leaving"))
	stop()

	// The tip describes the machine. A journal that was closed in good order does without it.
	check(t, os.Remove(filepath.Join(journalDir, "tip")))
	check(t, os.Remove(filepath.Join(journalDir, "lock")))
}

func await(t *testing.T, g *gateway.Gateway, what string, holds func(status.Gateway) bool) {
	t.Helper()
	fixtest.Await(t, what, func() bool { return holds(g.Status()) })
}
