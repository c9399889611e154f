package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

var (
	hugeCancels = flag.Int("huge-cancels", 300, "how many cancels of 1 MB a strategy sends")
	riskRejects = flag.Int("risk-rejects", 1_050_000, "how many of a strategy's orders the risk check rejects")
)

var under512MB = []string{"prlimit", "--data=512000000"}

// count has a client count its messages that have some fields. The test calls Forget, so that it keeps none.
func count(c fixtest.Client, fields string) *atomic.Int64 {
	n := new(atomic.Int64)
	c.Handle = func(m fixtest.Message) bool {
		if m.Has(fields) {
			n.Add(1)
		}
		return false
	}
	return n
}

func TestHugeCancelsFillOnlyTheirOwnQueue(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	changes := append(strategyKey("limits = [{ max = 1, per = \"1h\" }]\n"+withBeta), topKey("message_log.off = true")...)
	site := newSite(t, venue.Addr(), changes...)
	gateway := site.start(under512MB...)
	alpha := gateway.client("ALPHA")
	text := "|58=" + strings.Repeat("x", 1_000_000)
	for i := range *hugeCancels {
		alpha.Send(fixtest.Cancel(fmt.Sprint("c", i), fmt.Sprint("unknown", i)) + text)
		alpha.ForgetSent()
	}
	if last := alpha.Expect(fmt.Sprint("35=9|11=c", *hugeCancels-1)); !strings.Contains(last.Field(fix.Text), "queue full") {
		t.Errorf("the last cancel got %s", last)
	}
	place(gateway.client("BETA"), "before")
	t.Logf("peak resident memory: %d MiB", gateway.peakMiB())

	gateway.kill()
	place(fixtest.NewClient(t, fix.FIX44, "BETA").LogOn(site.start(under512MB...).fix, "141=Y|"+password), "after")
}

func TestAFloodOfRejectsMakesNoOtherStrategyForgotten(t *testing.T) {
	t.Parallel()
	const round = 10_000
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	changes := append(strategyKey("max_order_qty = 1\n"+withBeta), topKey("message_log.off = true")...)
	gateway := newSite(t, venue.Addr(), changes...).start(under512MB...)
	beta := gateway.client("BETA")
	place(beta, "b")
	venue.Send("35=8|11=b|37=Vb|17=fill|150=F|39=2|55=ABC|54=1|32=10|31=1.50|14=10|151=0")
	beta.Expect("17=fill")

	alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	rejected := count(alpha, "39=8")
	alpha.LogOn(gateway.fix, password)
	for sent := round; sent <= *riskRejects; sent += round {
		alpha.Send(fixtest.Orders(strconv.Itoa(sent)+"-", round)...)
		fixtest.Await(t, "the orders are rejected", func() bool { return rejected.Load() == int64(sent) })
		alpha.Forget()
		alpha.ForgetSent()
	}

	beta.Send(strings.Replace(fixtest.Order("b"), "35=D", "35=D|97=Y", 1))
	place(beta, "next")
	venue.Send("35=8|11=b|37=Vb|17=bust|19=fill|150=H|39=0|55=ABC|54=1|14=0|151=10")
	beta.Expect("17=bust")
	if again := venue.Received("35=D|11=b"); len(again) != 1 {
		t.Errorf("the order reached the venue %d times", len(again))
	}
	t.Logf("peak resident memory: %d MiB", gateway.peakMiB())
}

func TestOrdersThatReachAFrozenGatewayExpire(t *testing.T) {
	t.Parallel()
	const maxWait, freeze = 500 * time.Millisecond, 2 * time.Second
	for name, send := range map[string]func(*testing.T, *process) fixtest.Client{
		"in a running session": func(_ *testing.T, gateway *process) fixtest.Client {
			alpha := gateway.client("ALPHA")
			gateway.freeze()
			alpha.Send(fixtest.Orders("a", 40)...)
			return alpha
		},
		"right behind the Logon": func(t *testing.T, gateway *process) fixtest.Client {
			gateway.freeze()
			alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
			alpha.Start(fixtest.Dial(t, gateway.fix), password)
			alpha.Send(fixtest.Orders("a", 40)...)
			return alpha
		},
		"in a steady flow behind the Logon, from a fast clock": func(t *testing.T, gateway *process) fixtest.Client {
			gateway.freeze()
			alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
			alpha.StepClock(time.Minute)
			alpha.Start(fixtest.Dial(t, gateway.fix), password)
			alpha.Send(fixtest.Orders("a", 40)...)
			time.AfterFunc(freeze-maxWait/5, func() { alpha.Send("35=0") }) // the kernel keeps only its stamp
			return alpha
		},
		"after a step of the strategy's clock": func(_ *testing.T, gateway *process) fixtest.Client {
			alpha := gateway.client("ALPHA")
			gateway.freeze()
			alpha.StepClock(time.Minute)
			alpha.Send(fixtest.Orders("a", 40)...)
			return alpha
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			venue := fixtest.NewVenue(t, fix.FIX44).Serve()
			gateway := newSite(t, venue.Addr(), strategyKey(fmt.Sprintf("max_wait = %q", maxWait))...).start()
			venue.Expect("35=1") // it has logged on
			alpha := send(t, gateway)
			time.Sleep(freeze)
			gateway.signal(syscall.SIGCONT)
			alpha.ExpectCount(40, "35=8|39=8")
			if sent := venue.Received("35=D"); len(sent) > 0 {
				t.Errorf("%d stale orders were sent", len(sent))
			}
		})
	}
}

func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	fixtest.Await(p.t, "every thread has stopped", func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.Process.Pid))
		return !slices.ContainsFunc(threads, func(path string) bool { return !strings.Contains(read(p.t, path), "T (stopped)") })
	})
}
