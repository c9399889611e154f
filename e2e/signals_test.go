package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

func TestSIGTERM(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	changes := append(strategyKey(`max_wait = "1m"`), usualLimit, `{ max = 2, per = "3s", reserve = 0 }`)
	gateway := newSite(t, venue.Addr(), changes...).start()
	alpha := gateway.client("ALPHA")
	alpha.Send(append(fixtest.Orders("a", 5), fixtest.Cancel("c", "a1"), "35=1|112=all read")...)
	alpha.Expect("112=all read")
	gateway.signal(syscall.SIGTERM)
	gateway.wantExit(0)
	alpha.ExpectCount(3, "39=8")
	alpha.Expect("11=c|39=4")
	alpha.Expect("35=5")
	if venue.Expect("35=5"); len(venue.Received("35=D")) != 2 {
		t.Errorf("the venue got %v", venue.Received("35=D"))
	}
}

func TestSIGHUP(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	site := newSite(t, venue.Addr(), usualLimit, `{ max = 2, per = "1h", reserve = 0 }`)
	gateway := site.start()
	alpha := gateway.client("ALPHA")
	alpha.Send(fixtest.Orders("a", 2)...)
	alpha.ExpectCount(2, "39=0")

	site.configure("max = 50", "most = 50")
	gateway.signal(syscall.SIGHUP)
	gateway.await(`nothing changed.*sluice.toml:14`)

	site.configure(append(strategyKey(`on_limit = "reject"`), usualLimit, `{ max = 5, per = "1h", reserve = 0 }`)...)
	gateway.signal(syscall.SIGHUP)
	gateway.await("reloaded")
	alpha.Send(fixtest.Orders("b", 5)...)
	alpha.ExpectCount(2, "39=8")
	if alpha.ExpectCount(5, "39=0"); len(venue.Received("35=D")) != 5 || len(venue.Received("35=A")) != 1 {
		t.Errorf("want five orders on one connection, got %v", venue.Received("49=FIRM"))
	}
}

func TestSecondProcessOnTheSameDirectory(t *testing.T) {
	t.Parallel()
	site := newSite(t, fixtest.NewVenue(t, fix.FIX44).Serve().Addr())
	first, second := site.start(), site.launch()
	second.wantExit(1)
	second.await("another gateway")
	alpha := first.client("ALPHA")
	alpha.Send(fixtest.Order("a"))
	alpha.Expect("11=a|39=0")
}

// A limit on the size of files stands in for a disk that refuses a write.
func TestAFailingDisk(t *testing.T) {
	t.Parallel()
	b := newBooks(t)
	site := newSite(t, b.venue.Addr(), usualLimit, `{ max = 100000, per = "1s" }`)
	gateway := site.start("sh", "-c", `ulimit -f 200 && exec "$@"`, "sh")
	b.alpha.LogOn(gateway.fix, password)
	for round := 0; b.alpha.Connected(); round++ {
		b.offer(fmt.Sprint(round))
	}
	gateway.wantExit(1)
	gateway.await("cannot write the journal")
	b.alpha.LogOn(site.start().fix, password)
	b.balance()
}
