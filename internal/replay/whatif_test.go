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
	says(t, found, "No limit is advised", "even without 5/1s", "most is held up by 10/5s of venue VENUE",
		"Raise that too (its offered peak is 40), and search again.")
}

func TestASizeThatBreachesIsNeverAdvised(t *testing.T) {
	rec := load(t, orders(40, "10", "20", "30"))
	for name, c := range map[string]struct {
		opts replay.Options
		want int
	}{
		// With a margin that covers the jitter, any order that waits is late.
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

func TestABucketBelowAStepOfTheReserveIsFound(t *testing.T) {
	// 361+6/1s takes over a minute to refill, and so keeps half for cancels. The next to pass is 551+6/1s.
	rec := generated(t, "opening-burst")
	for _, compare := range [][]config.Limit{nil, limits(t, "360+6/1s", "361+6/1s", "600+6/1s")} {
		found, _ := play(t, rec, replay.Options{Limits: limits(t, "60+6/1s"), Compare: compare, FindLimit: time.Second, Charts: true})
		says(t, found, "within 1s is 358+6/1s.")
	}
}

func TestNoSmallerBucketPasses(t *testing.T) {
	// The reserve begins at 21+20/1s, and grows to half at 61+1/1s.
	for refill, burst := range map[string]int{"20/1s": 20, "1/1s": 54} {
		rec := load(t, orders(burst, "10"))
		opts := replay.Options{Limits: limits(t, "5+"+refill), FindLimit: ms}
		for size := 1; size < 70; size++ {
			opts.Compare = append(opts.Compare, limits(t, fmt.Sprint(size, "+", refill))...)
		}
		all, _ := play(t, rec, opts)
		want := 1 + slices.IndexFunc(all.Compared, func(r report.Result) bool { return r.Strategies[0].InTime == burst })
		opts.Compare = nil
		if found, _ := play(t, rec, opts); found.Smallest.Max != want || all.Smallest.Max != want {
			t.Errorf("%s: advised %d and %d, want %d", refill, found.Smallest.Max, all.Smallest.Max, want)
		}
	}
}

func TestTheCostliestLimitIsSizedWhereverItStands(t *testing.T) {
	for _, c := range []struct{ flow, one, other, want string }{
		{"opening-burst", `{ max = 400, per = "10s" }`, `{ max = 50, per = "1s" }`, "is 94/1s instead of 50/1s."},
		{"market-maker", `{ max = 10, per = "1s", by = "symbol" }`, `{ max = 400, per = "1s" }`, "[by symbol] instead of 10/1s [by symbol]."},
		{"opening-burst", `{ max = 20, per = "1s", types = ["D"] }`, `{ max = 200, per = "1s" }`, "[types D] instead of 20/1s [types D]."},
	} {
		for _, list := range []string{c.one + ", " + c.other, c.other + ", " + c.one} {
			found, _ := play(t, generated(t, c.flow), replay.Options{Config: venues(t, list), FindLimit: time.Second, Charts: true})
			says(t, found, c.want)
		}
	}
}

func TestTheAdviceIsSafeWithAnySeed(t *testing.T) {
	rec := generated(t, "opening-burst")
	opts := replay.Options{Limits: limits(t, "50/1s"), Anchor: config.AnchorSend, FindLimit: time.Second, Charts: true}
	opts.Network = sim.Network{Jitter: 50 * ms, Seed: 1}
	found, _ := play(t, rec, opts)
	says(t, found, "is 112/1s, with margin 50ms.", "With anchor send it is safe only with that margin")

	opts.Limits[0].Max = found.Smallest.Max
	opts.Margin = &found.Smallest.Margin
	if again, _ := play(t, rec, opts); again.Smallest.Label != opts.Limits[0].String() {
		t.Errorf("with that margin given: %s", again.Smallest.Label)
	}
	opts.FindLimit = 0
	for seed := range uint64(20) {
		opts.Network.Seed = seed
		if found, _ := play(t, rec, opts); found.Breaches > 0 {
			t.Errorf("seed %d: %d breaches", seed, found.Breaches)
		}
	}
}
