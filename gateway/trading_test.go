package gateway_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

// extras is a nested group, a custom tag, an odd price and a data field that holds SOH.
const extras = "453=2|448=B|447=D|452=1|802=2|523=x|803=1|523=y|803=2|448=A|447=D|452=3|9001=z|99=01.500|354=8|355=a|38=999"

func wantBody(t *testing.T, m fixtest.Message, message string) {
	t.Helper()
	if _, body, _ := strings.Cut(message, "|"); string(m.Body()) != string(fix.Pipes(body)) {
		t.Errorf("got %s, want the body %s", m, body)
	}
}

func TestBodiesPassUntouchedToTheirOwner(t *testing.T) {
	t.Parallel()
	for _, version := range []fix.Version{fix.FIX42, fix.FIX44, fix.FIXT11} {
		t.Run(string(version), func(t *testing.T) {
			b := run(t, setup{version: version})
			alpha, beta := b.client("ALPHA"), b.client("BETA")
			order := fixtest.Order("a") + "|" + extras
			alpha.Send(strings.Replace(order, "|", "|115=DESK|", 1))
			wantBody(t, b.exch.Expect("8="+string(version)+"|49=FIRM|56=EXCH|115=DESK|11=a"), order)

			fill := fixtest.Fill("a", "f") + "|" + extras
			b.exch.Send(fill, "35=B|148=closing early")
			wantBody(t, alpha.Expect("8="+string(version)+"|49=SLUICE|56=ALPHA|17=f"), fill)
			alpha.Expect("148=closing early")
			beta.Expect("148=closing early")
			wantCount(t, beta.Peer, "35=8", 0)
		})
	}
}

func TestMalformedReportStillReachesItsOwner(t *testing.T) {
	b := run(t, setup{})
	alpha := b.client("ALPHA")
	alpha.place("a")
	b.exch.Send(fixtest.Fill("a", "f") + "||354=99|355=short|9001=z")
	alpha.Expect("17=f|32=1|9001=z")
}

func TestCancelAndOtherStrategyOvertakeBacklog(t *testing.T) {
	b := run(t, setup{limits: `{ max = 50, per = "2s", reserve = 0 }`})
	alpha, beta := b.client("ALPHA"), b.client("BETA")
	alpha.Send(append(fixtest.Orders("a", 2050), fixtest.Cancel("c", "a1"))...)
	b.awaitAlpha("has queued all", func(s status.Strategy) bool { return s.Received == 2051 })
	beta.Send(fixtest.Orders("b", 8)...)
	b.exch.ExpectCount(99, "35=D")
	var ids []string
	requests := slices.DeleteFunc(b.exch.Received("49=FIRM"), func(m fixtest.Message) bool { return m.Type().IsSession() })
	for _, m := range requests[50:100] {
		ids = append(ids, m.Field(fix.ClOrdID))
	}
	if ids[0] != "c" || !slices.Contains(ids, "b8") {
		t.Errorf("the second window held %v", ids)
	}
	wantPeak(t, requests, 50, 2*time.Second)
}

func TestRemainderIsRejected(t *testing.T) {
	b := run(t, setup{limits: `{ max = 5, per = "1h", reserve = 0 }`, alpha: `on_limit = "reject"`})
	alpha := b.client("ALPHA")
	alpha.Send(fixtest.Orders("a", 8)...)
	if text := alpha.ExpectCount(3, "39=8")[0].Field(fix.Text); !strings.HasPrefix(text, string(status.RateLimit)) {
		t.Errorf("the reject says %q", text)
	}
	alpha.ExpectCount(5, "39=0")
	b.restart() // which forgets no window
	alpha.rejoin("")
	alpha.Send(fixtest.Order("later"))
	alpha.Expect("11=later|39=8")
	wantCount(t, b.exch.Peer, "35=D", 5)
}

func TestAdminLimitCountsEveryMessageOnTheWire(t *testing.T) {
	b := run(t, setup{limits: `{ max = 10, per = "200ms", admin = 3 }`})
	alpha := b.client("ALPHA")
	alpha.Send(fixtest.Orders("a", 40)...)
	b.exch.Send(slices.Repeat([]string{"35=1|112=ping"}, 30)...)
	b.exch.ExpectCount(30, "35=0|112=ping")
	b.exch.ExpectCount(40, "35=D")
	wantPeak(t, b.exch.Received("49=FIRM"), 10, 200*time.Millisecond)
}

func TestReloadUnderLoad(t *testing.T) {
	const per = 200 * time.Millisecond
	b := run(t, setup{limits: `{ max = 40, per = "200ms" }`})
	b.client("ALPHA").Send(fixtest.Orders("a", 5000)...)
	// reload returns how many orders left under earlier limits, or a few more.
	reload := func(limit string) int {
		b.limits = limit
		b.write()
		fixtest.Check(t, b.Reload())
		return int(b.Status().Venues[0].Sent)
	}
	b.exch.ExpectCount(80, "35=D")
	for _, next := range []struct {
		most int
		per  time.Duration
	}{{10, per}, {60, per}, {70, 4 * per}} {
		before := reload(fmt.Sprintf(`{ max = %d, per = "%v" }`, next.most, next.per))
		orders := b.exch.ExpectCount(before+2*next.most, "35=D")
		for i := max(before, next.most); i < len(orders); i++ {
			if gap := orders[i].At.Sub(orders[i-next.most].At); gap < next.per {
				t.Fatalf("under %+v, order %d came %v after the first of its window", next, i, gap)
			}
		}
	}

	fixtest.Check(t, os.WriteFile(b.path("sluice.toml"), []byte("limits = ["), 0o600))
	if b.Reload() == nil {
		t.Error("a broken file was accepted")
	}
	b.limits, b.top = ample, `sync = "always"`
	if b.write(); b.Reload() == nil {
		t.Error("a change that needs a restart was accepted")
	}
	if b.Reconfigure(new(config.Config)) == nil || b.Status().Venues[0].Limits[0].Max != 70 {
		t.Errorf("a refused configuration changed the limits to %+v", b.Status().Venues[0].Limits)
	}
	wantCount(t, b.exch.Peer, "35=A", 1)
}

func TestHaltOutlastsCrash(t *testing.T) {
	b := run(t, setup{})
	alpha := b.client("ALPHA")
	alpha.place("open")
	fixtest.Check(t, b.Halt(status.Scope{Strategy: "ALPHA"}, false))
	b.crash()
	b.start()
	alpha.rejoin("")
	alpha.Send(fixtest.Order("halted"), fixtest.Cancel("c", "open"))
	alpha.Expect("11=halted|39=8")
	alpha.Expect("11=c|39=4")
	b.client("BETA").place("other")
	fixtest.Check(t, b.Resume(status.Scope{Strategy: "ALPHA"}))
	alpha.place("resumed")
	wantCount(t, b.exch.Peer, "11=halted", 0)
}

func TestShutdownAnswersTheQueueAndLetsCancelsGo(t *testing.T) {
	b := run(t, setup{limits: `{ max = 2, per = "2s", reserve = 0 }`})
	alpha := b.client("ALPHA")
	alpha.Send(append(fixtest.Orders("a", 5), fixtest.Cancel("c", "a1"))...)
	b.awaitAlpha("has sent all", func(s status.Strategy) bool { return s.Received == 6 })
	fixtest.Check(t, b.stop())
	alpha.Expect("35=5")
	b.exch.Expect("35=5")
	wantCount(t, alpha.Peer, "39=8", 3)
	wantCount(t, alpha.Peer, "11=c|39=4", 1)
	wantCount(t, b.exch.Peer, "35=D", 2)
}

func TestShutdownGivesUpOnCancelsThatCannotGo(t *testing.T) {
	b := run(t, setup{limits: `{ max = 1, per = "1h" }`, top: `drain = "100ms"`})
	alpha := b.client("ALPHA")
	alpha.place("a")
	alpha.Send(fixtest.Cancel("c", "a"))
	b.awaitAlpha("has a cancel queued", func(s status.Strategy) bool { return s.Queued == 1 })
	b.limits = ample
	b.restart()
	b.exch.Expect("11=c")
}

func TestCancelOnDisconnect(t *testing.T) {
	b := run(t, setup{alpha: "cancel_on_disconnect = true"})
	alpha := b.client("ALPHA")
	alpha.place("a")
	alpha.Cut()
	b.exch.Expect("35=F|41=a")
	alpha.rejoin("")
	alpha.Expect("39=4")
}
