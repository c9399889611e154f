package replay_test

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

func TestSmallestLimit(t *testing.T) {
	// At 1/1s whatever is sent under on_limit = reject or a short max_wait has not waited at all.
	rec := load(t, orders(40, "10", "20", "30"))
	for name, c := range map[string]struct {
		opts replay.Options
		want int
	}{
		"no wait":      {replay.Options{FindLimit: ms}, 40},
		"one window":   {replay.Options{FindLimit: 1100 * ms}, 20},
		"three":        {replay.Options{FindLimit: 3100 * ms, MaxWait: time.Minute}, 10},
		"rejects":      {replay.Options{FindLimit: 1100 * ms, OnLimit: config.Reject}, 40},
		"expiry":       {replay.Options{FindLimit: 1100 * ms, MaxWait: ms}, 40},
		"other limits": {replay.Options{FindLimit: ms, Limits: limits(t, "10/5s")}, 0},
	} {
		c.opts.Limits = append(limits(t, "1/1s"), c.opts.Limits...)
		if report, _ := play(t, rec, c.opts); report.Smallest.Max != c.want || report.Smallest.Found != (c.want > 0) {
			t.Errorf("%s: want %d, got %+v", name, c.want, report.Smallest)
		}
	}
}

func TestComparisonsAreReplaysOfTheirOwn(t *testing.T) {
	rec := load(t, "")
	both, _ := play(t, rec, replay.Options{Limits: limits(t, "50/1s"), Compare: limits(t, "150/2s"), Network: rough})
	alone, _ := play(t, rec, replay.Options{Limits: limits(t, "150/2s"), Network: rough})
	if got := both.Compared[0]; got.Outcomes != alone.Outcomes || got.OrderWaits != alone.OrderWaits || got.Outcomes == both.Outcomes {
		t.Errorf("compared %+v, alone %+v", got, alone.Result)
	}
}

func TestOrdersThatACancelMetCountAgainstALimit(t *testing.T) {
	// Under 1/1s one order leaves, and the rest are cancelled long before they are late.
	flow := orders(200, "10")
	for i := 1; i < 200; i++ {
		flow += fmt.Sprintf("10.1,cancel,10-%d\n", i)
	}
	found, _ := play(t, load(t, flow), replay.Options{Limits: limits(t, "1/1s"), FindLimit: 2 * time.Second})
	if at := found.Smallest.Result; found.Netted != 398 || found.Smallest.Max != 199 || at.Sent != 397 {
		t.Errorf("advised %d, with %+v", found.Smallest.Max, at.Outcomes)
	}
	says(t, found, "within 2s is 199/1s", "It sends 397 of 399 in time (99.5%)", "2 netted in the queue")
}

func TestTheTargetHoldsForEachStrategy(t *testing.T) {
	// All of RARE's orders are under 1% of the flow.
	flow := "time,strategy,type,id\n"
	for i := range 3000 {
		flow += fmt.Sprintf("%d,STEADY,new,s%d\n", 10+2*i, i)
	}
	for i := range 20 {
		flow += fmt.Sprintf("7000,RARE,new,r%d\n", i)
	}
	found, _ := play(t, load(t, flow), replay.Options{Limits: limits(t, "5/1s"), FindLimit: ms})
	says(t, found, "99% of each strategy", "within 1ms is 20/1s")
}

func TestOnlyWhatNoLimitWouldSendIsExcused(t *testing.T) {
	rec := load(t, orders(40, "10")+"20,new,x\n20,cancel,x\n")
	found, _ := play(t, rec, replay.Options{Limits: limits(t, "5/1s"), FindLimit: ms})
	says(t, found, "is 40/1s", "leaves out 2 requests that would not be sent even with no limit")

	found, _ = play(t, rec, replay.Options{Limits: limits(t, "5/1s", "10/5s"), OnLimit: config.Reject, FindLimit: ms})
	says(t, found, "No limit is advised", "even without 5/1s", "most is held up by 10/5s of venue VENUE")
}

func TestASizeThatBreachesIsNeverAdvised(t *testing.T) {
	rec := load(t, orders(40, "10", "20", "30"))
	for name, c := range map[string]struct {
		opts replay.Options
		want int
	}{
		// Any size that makes an order wait lets the jitter squeeze two windows together.
		"counting from the send": {replay.Options{Anchor: config.AnchorSend, Network: sim.Network{Jitter: 300 * ms}}, 40},
		"the venue allows it":    {replay.Options{Throttle: sim.Throttle{Limits: limits(t, "25/1s")}}, 20},
		"the venue does not":     {replay.Options{Throttle: sim.Throttle{Limits: limits(t, "15/1s")}}, 0},
	} {
		c.opts.Limits = limits(t, "5/1s")
		c.opts.FindLimit = 1100 * ms
		found, _ := play(t, rec, c.opts)
		if s := found.Smallest; s.Max != c.want || s.Found != (c.want > 0) || s.Found && s.Result.Breaches > 0 {
			t.Errorf("%s: want %d, got %+v", name, c.want, s)
		}
	}
}

func TestTheAdviceDoesNotDependOnTheCores(t *testing.T) {
	rec := load(t, "")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var answers []*report.Smallest
	for _, cores := range []int{1, 7} {
		runtime.GOMAXPROCS(cores)
		found, _ := play(t, rec, replay.Options{Limits: limits(t, "50/1s"), FindLimit: time.Second})
		answers = append(answers, found.Smallest)
	}
	if !answers[0].Found || !reflect.DeepEqual(answers[0], answers[1]) {
		t.Errorf("one core: %+v; seven: %+v", answers[0], answers[1])
	}
}

func TestProgressRisesOnceOverAllPasses(t *testing.T) {
	var shares []float64
	play(t, load(t, ""), replay.Options{
		Limits: limits(t, "50/1s"), Compare: limits(t, "60/1s", "70/1s"), FindLimit: time.Second,
		Progress: func(done, total int64) { shares = append(shares, float64(done)/float64(total)) },
	})
	if len(shares) < 30 || !slices.IsSorted(shares) || shares[0] > 0.1 || shares[len(shares)-1] < 0.8 || shares[len(shares)-1] > 1 {
		t.Errorf("got %.2f", shares)
	}
}

func labels(found *report.Report) string {
	var rows []string
	for _, w := range found.WhatIf {
		rows = append(rows, w.Label+map[bool]string{true: " (present)"}[w.Present]+map[bool]string{true: " (advised)"}[w.Advised])
	}
	return strings.Join(rows, " | ")
}

func TestCompareChangesTheLimitWithThatWindow(t *testing.T) {
	rec := load(t, "")
	found, _ := play(t, rec, replay.Options{Limits: limits(t, "50/1s", "400/10s"), Compare: limits(t, "800/10s", "30/1s", "400/10s")})
	alone, _ := play(t, rec, replay.Options{Limits: limits(t, "50/1s", "800/10s")})
	if got := found.Compared[0]; got.Outcomes != alone.Outcomes || got.Limit != "50/1s and 800/10s" {
		t.Errorf("compared %s: %+v, alone %+v", got.Limit, got.Outcomes, alone.Outcomes)
	}
	if got := labels(found); got != "30/1s instead of 50/1s | 50/1s and 400/10s (present) | 800/10s instead of 400/10s" {
		t.Error(got)
	}
}

func TestWhatIfRowsAreSortedAndMarked(t *testing.T) {
	found, _ := play(t, load(t, orders(40, "10")), replay.Options{Limits: limits(t, "20/1s"), Compare: limits(t, "90/1s", "40/1s", "9/1s"), FindLimit: ms})
	if got := labels(found); got != "9/1s | 20/1s (present) | 40/1s (advised) | 90/1s" {
		t.Error(got)
	}
	says(t, found, "40/1s")
}

func TestBucketsWithOneRefillAreSortedBySize(t *testing.T) {
	found, _ := play(t, load(t, orders(40, "10")), replay.Options{Limits: limits(t, "60+10/1s"), Compare: limits(t, "90+10/1s", "20+10/1s")})
	if got := labels(found); got != "20+10/1s | 60+10/1s (present) | 90+10/1s" {
		t.Error(got)
	}
}

func TestNoAdviceIfTheBucketWouldNeverRefill(t *testing.T) {
	found, _ := play(t, load(t, orders(40, "10")), replay.Options{Limits: limits(t, "5+1/24h"), FindLimit: ms})
	says(t, found, "32+1/24h is more than can be configured")
}

// venues returns a configuration with a venue session V0, V1... for each list of limits, and a
// strategy S0, S1... on each.
func venues(t *testing.T, limitLists ...string) *config.Config {
	text := "data_dir = 'data'\nlisten = { fix = '127.0.0.1:1' }\n"
	for i, list := range limitLists {
		text += fmt.Sprintf(`[[venue]]
name = "V%d"
address = "127.0.0.1:1"
begin_string = "FIX.4.4"
sender_comp_id = "F%[1]d"
target_comp_id = "X"
limits = [%s]
[[strategy]]
name = "S%[1]d"
venue = "V%[1]d"
password_env = "UNSET"
`, i, list)
	}
	return loadConfig(t, text)
}

// bursts returns a CSV in which the strategies S0, S1... each send so many orders at once.
func bursts(sizes ...int) string {
	flow := "time,strategy,type,id\n"
	for s, n := range sizes {
		for i := range n {
			flow += fmt.Sprintf("10,S%d,new,%d\n", s, i)
		}
	}
	return flow
}

func TestCompareWithTwoVenuesSaysWhichChanges(t *testing.T) {
	cfg := venues(t, `{ max = 10, per = "1s" }`, `{ max = 20, per = "1s" }, { max = 90, per = "1m" }`)
	found, _ := play(t, load(t, bursts(30, 30)), replay.Options{Config: cfg, Compare: limits(t, "10/1s", "30/1s", "200/1m")})
	want := "10/1s instead of 20/1s at V1 | 10/1s at V0; 20/1s and 90/1m at V1 (present) | 200/1m instead of 90/1m at V1 | 30/1s instead of 10/1s and 20/1s"
	if got := labels(found); got != want {
		t.Error(got)
	}
}

func TestAdviceForSeveralVenuesSaysWhichNeedsIt(t *testing.T) {
	cfg := venues(t, `{ max = 10, per = "1s" }`, `{ max = 20, per = "1s" }`)
	found, _ := play(t, load(t, bursts(25, 30)), replay.Options{Config: cfg, FindLimit: ms, Charts: true})
	says(t, found, "is 30/1s", "One size was tried for venues V0 and V1 together. It is needed by V1; the rest can do with less.")
	found, _ = play(t, load(t, bursts(30, 30)), replay.Options{Config: cfg, FindLimit: ms})
	says(t, found, "V0 and V1 together, and each needs it.")

	const shared = `{ max = 10, per = "1s", shared = "firm" }`
	cfg = venues(t, shared, shared, `{ max = 20, per = "1s" }`)
	found, _ = play(t, load(t, bursts(20, 20, 30)), replay.Options{Config: cfg, FindLimit: ms})
	says(t, found, "It is needed by V0 and V1;")
}

func TestASharedLimitIsResizedAtAllItsSessions(t *testing.T) {
	const shared = `{ max = 10, per = "1s", shared = "firm" }`
	cfg := venues(t, `{ max = 99, per = "1s" }, `+shared, shared)
	found, _ := play(t, load(t, bursts(30, 30)), replay.Options{Config: cfg, FindLimit: ms})
	if found.Smallest.Max != 60 || found.Smallest.Venues != nil {
		t.Errorf("got %+v", found.Smallest)
	}
}
