package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// copied returns a site with a copy of this one's files.
func (s site) copied() site {
	other := site{s.t, s.t.TempDir(), s.venue}
	fixtest.Check(s.t, os.CopyFS(other.dir, os.DirFS(s.dir)))
	return other
}

// command runs sluice on the site's data_dir.
func (s site) command(args ...string) (string, error) {
	out, err := exec.Command(built("sluice"), append(args, "--data-dir", filepath.Join(s.dir, "data"))...).CombinedOutput()
	return string(out), err
}

func TestACopyOfARunningGatewayNeitherStartsNorReachesIt(t *testing.T) {
	t.Parallel()
	original := newSite(t, fixtest.NewVenue(t, fix.FIX44).Serve().Addr())
	alpha := original.start().client("ALPHA")
	backup := original.copied()

	refused := backup.launch()
	refused.wantExit(1)
	refused.await(`is a copy of .*, and a gateway is running on that`)
	if out, err := backup.command("halt"); err == nil || !strings.Contains(out, "a copy of another gateway's data_dir") {
		t.Errorf("a halt on the copy: %v: %s", err, out)
	}
	alpha.Send(fixtest.Order("not-halted"))
	alpha.Expect("11=not-halted|39=0")
	if out, err := original.command("halt"); err != nil {
		t.Errorf("a halt on the original: %v: %s", err, out)
	}
}

func TestAStaleCopyAssumesThatItsOriginalTradedOn(t *testing.T) {
	t.Parallel()
	const later = 50
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	// A power cut would cost a lease of 10 of the daily limit, which would leave room for more orders.
	original := newSite(t, venue.Addr(), usualLimit, `{ max = 1000, per = "1s" }, { max = 100, per = "24h", reserve = 0 }`)
	gateway := original.start()
	alpha := gateway.client("ALPHA")
	backup := original.copied()
	alpha.Send(fixtest.Orders("later-", later)...)
	alpha.ExpectCount(later, "39=0")
	gateway.kill()
	fixtest.Await(t, "the venue sees it go", func() bool { return !venue.Connected() })

	gateway = backup.start()
	gateway.await("data_dir is a copy")
	alpha.LogOn(gateway.fix, password) // and is asked to resend its orders
	gateway.awaitMetric(`sluice_orders_open{strategy="ALPHA",venue="exch"} 50`)
	alpha.Send(fixtest.Cancel("c", "later-1"))
	venue.Expect("35=F|41=later-1")
	alpha.Send(fixtest.Order("new"))
	if reject := alpha.Expect("39=8"); !reject.Has("11=new") {
		t.Errorf("an order that rests at the venue was rejected: %s", reject)
	}
	if orders := venue.Received("35=D"); len(orders) != later {
		t.Errorf("the venue got %d orders, want %d", len(orders), later)
	}
}
