package e2e

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

var (
	absentMiB  = flag.Int("absent-mib", 300, "how many MiB of fills wait for the absent strategy")
	fillLength = flag.Int("fill-text", 4000, "how long each of those fills' Text(58) is")
)

func TestReportsForAnAbsentStrategyWaitOnDisk(t *testing.T) {
	t.Parallel()
	const capMiB, roundBytes = 256, 4 << 20
	const untouchedMiB = 128 // that Go maps and never uses, which the limit counts too
	capped := []string{"prlimit", "--data=" + strconv.Itoa((capMiB+untouchedMiB)<<20)}
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	site := newSite(t, venue.Addr(), append(strategyKey(withBeta), topKey("message_log.off = true")...)...)
	gateway := site.start(capped...)
	alpha, beta := gateway.client("ALPHA"), gateway.client("BETA")
	place(alpha, "a", "resting")
	place(beta, "b")
	alpha.Cut()

	text := "|58=" + strings.Repeat("x", *fillLength)
	fills := 0
	for round := range *absentMiB << 20 / roundBytes {
		var batch []string
		for size := 0; size < roundBytes; fills++ {
			batch = append(batch, fixtest.Fill("a", strconv.Itoa(fills))+text)
			size += len(batch[len(batch)-1])
		}
		venue.Send(append(batch, fixtest.Fill("b", fmt.Sprint("b", round)))...)
		beta.Expect(fmt.Sprint("17=b", round))
		if round == 200<<20/roundBytes && len(venue.Received("35=F")) > 0 {
			t.Error("orders were cancelled below the bound")
		}
		venue.ForgetSent()
	}
	venue.Expect("35=F|41=resting")
	gateway.awaitMetric(`sluice_strategy_halted{strategy="ALPHA",venue="exch"} 1`)
	place(beta, "beside")
	cancel(beta, "b")
	peak := gateway.peakMiB()

	gateway.kill()
	killed := time.Now()
	gateway = site.start(capped...)
	t.Logf("the restart took %v", time.Since(killed))
	var got atomic.Int64
	alpha.Handle = func(m fixtest.Message) bool {
		if m.Has("150=F") {
			if want := fmt.Sprint(got.Add(1) - 1); m.Field(fix.ExecID) != want {
				t.Errorf("fill %s came in place of %s", m.Field(fix.ExecID), want)
			}
		}
		return false
	}
	alpha.LogOn(gateway.fix, password)
	for before := int64(0); before < int64(fills); before = got.Load() {
		fixtest.Await(t, "more fills come", func() bool { return got.Load() > before })
		alpha.Forget()
	}
	after := gateway.peakMiB()
	t.Logf("%d fills waited; peak resident memory: %d MiB, and %d MiB after a restart", fills, peak, after)
	if max(peak, after) >= capMiB {
		t.Errorf("that is over %d MiB", capMiB)
	}
}
