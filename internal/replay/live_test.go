package replay_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/sim"
)

// agree holds a live run to the tolerance that docs/replay.md states.
func agree(t *testing.T, flow string, opts replay.Options) report.Outcomes {
	t.Helper()
	rec := load(t, flow)
	virtual, _ := play(t, rec, opts)
	opts.Live, opts.Charts = true, true
	live, _ := play(t, rec, opts)
	v, l := virtual.Outcomes, live.Outcomes
	for _, difference := range []int{v.Sent - l.Sent, v.Rejected - l.Rejected, v.Expired - l.Expired, v.Netted - l.Netted} {
		if 100*max(difference, -difference) > 5*v.Messages || l.Messages != v.Messages || live.Breaches != 0 {
			t.Fatalf("virtual %+v, live %+v with %d breaches", v, l, live.Breaches)
		}
	}
	for _, l := range live.Limits {
		want := virtual.Limits[slices.IndexFunc(virtual.Limits, func(other report.Limit) bool { return other.Title() == l.Title() })]
		for _, difference := range []int{want.Expired - l.Expired, want.Netted - l.Netted, want.Rejected - l.Rejected} {
			if 100*max(difference, -difference) > 5*v.Messages || l.Delayed < want.Delayed/2 {
				t.Errorf("held up by %s: virtual %+v, live %+v", l.Title(), want.Held, l.Held)
			}
		}
	}
	must(t, live.WriteHTML(io.Discard))
	return l
}

func TestLiveAgreesWithVirtual(t *testing.T) {
	t.Parallel()
	// Each event lies far from the edge of a window, so that a busy machine does not change its fate.
	flow := orders(100, "10")
	for i := range 5 {
		flow += fmt.Sprintf("10.5,cancel,10-%d\n10.5,cancel,10-%d\n14,cancel,10-%d\n", i, 99-i, 94-i)
	}
	opts := replay.Options{Limits: limits(t, "30/2s"), MaxWait: 3 * time.Second, Network: sim.Network{Latency: ms, Jitter: 20 * ms}}
	if o := agree(t, flow, opts); min(o.Sent, o.Rejected, o.Expired, o.Netted) == 0 {
		t.Errorf("not every outcome came up: %+v", o)
	}
}

func TestLiveWithAConfigurationAndEveryMessageType(t *testing.T) {
	t.Parallel()
	var log string
	for _, sender := range []string{"MASS-EXIT", "MARKET-MAKER"} {
		for i, body := range []string{
			"D|11=a|55=S|54=1|38=1|40=2|44=5", "H|11=a|55=S|54=1", "H|11=a|55=S|54=1", "G|11=b|41=a|55=S|54=1|38=2|40=2|44=5",
			"E|66=L|68=2|73=2|11=c|55=S|54=1|38=1|40=2|44=5|11=d|55=S|54=1|38=1|40=2|44=5", "K|66=L",
			"D|11=e|55=S|54=1|38=1000|40=2|44=5", "F|11=f|41=old|55=S|54=1", "AB|11=g|54=1", "q|11=h|530=7",
		} {
			log += fmt.Sprintf("8=FIX.4.4|9=0|35=%s|34=%d|49=%s|52=20240102-09:30:0%d.%d00|56=X|10=000|\n", body, i+1, sender, 3*i/10, 3*i%10)
		}
	}
	agree(t, log, replay.Options{Config: loadConfig(t, twoVenues)})
}

func awaitFirstBurst(t *testing.T, temp string) {
	dirs, _ := filepath.Glob(filepath.Join(temp, "*"))
	gateway, err := client.Connect(dirs[0])
	for ; err == nil; time.Sleep(10 * time.Millisecond) {
		var now status.Gateway
		if now, err = gateway.Status(t.Context()); err == nil && now.Strategies[1].Received > 0 {
			return
		}
	}
	t.Error(err)
}

func TestDemoStaysUpAndLeavesNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, input := io.Pipe()
	page := make(chan string, 1)
	go func() {
		defer close(page)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if link, ok := strings.CutPrefix(lines.Text(), "Status page: "); ok {
				if response, err := http.Get(link); err == nil {
					page <- response.Status
					_ = response.Body.Close()
				}
				awaitFirstBurst(t, temp)
				interrupt()
			}
		}
	}()
	report, err := replay.Demo(ctx, input, true)
	must(t, err)
	must(t, input.Close())
	if got := <-page; got != "200 OK" {
		t.Errorf("the status page: %q", got)
	}
	if report.Breaches != 0 || report.WithoutGateway < 20 || report.Sent < 50 {
		t.Errorf("got %+v", report.Result)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
