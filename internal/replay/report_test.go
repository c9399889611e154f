package replay_test

import (
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	must(t, write(&out))
	return out.String()
}

// says demands each phrase of the text, the JSON and, if there are charts, the page.
func says(t *testing.T, found *report.Report, phrases ...string) {
	t.Helper()
	text := written(t, found.WriteSummary)
	forms := map[string]string{"text": text, "JSON": written(t, found.WriteJSON)}
	if found.Steps != nil {
		forms["page"] = html.UnescapeString(written(t, found.WriteHTML))
	}
	for form, content := range forms {
		for _, phrase := range phrases {
			if !strings.Contains(content, phrase) {
				t.Errorf("the %s lacks %q. The text is:\n%s", form, phrase, text)
			}
		}
	}
}

// hasRows demands rows of the text's tables, whose cells are given between pipes.
func hasRows(t *testing.T, found *report.Report, rows ...string) {
	t.Helper()
	text := written(t, found.WriteSummary)
	lines := strings.Split(regexp.MustCompile(`   +`).ReplaceAllString(text, "|"), "\n")
	for _, row := range rows {
		if !slices.Contains(lines, row) {
			t.Errorf("no row %s in:\n%s", row, text)
		}
	}
}

func TestTheVerdictGivesBreachesLossesAndWaits(t *testing.T) {
	for want, c := range map[string]struct {
		flow string
		opts replay.Options
	}{
		"0 breaches, nothing lost and no waits.": {flow: orders(2, "10")},
		"0 breaches, 4 requests lost (40.0%: 4 expired, 0 rejected), 2 netted (20.0%) and waits of up to 1s.": {
			flow: orders(9, "10") + "10.5,cancel,10-8\n",
		},
		"1 breach, nothing lost and no waits. With no gateway the venue would have refused 1 message (50.0%).": {
			flow: orders(2, "10"), opts: replay.Options{Throttle: sim.Throttle{Limits: limits(t, "1/1s")}},
		},
	} {
		c.opts.Limits = limits(t, "2/1s")
		c.opts.Charts = true
		found, _ := play(t, load(t, c.flow), c.opts)
		says(t, found, strings.Split("With Sluice: "+want, ". ")...)
	}
}

func TestTheVerdictOpensWithDoubtsAboutTheInput(t *testing.T) {
	const coarse = "In doubt: every time is a whole second, too coarse"
	const order = "D|11=a|55=S|54=1|38=1|40=1"
	const timeless = "8=FIX.4.4|9=0|35=" + order + "|34=9|49=S0|56=X|10=000|\n"
	const paced = "2027-01-04T14:30:00.001Z out 8=FIX.4.4|9=0|35=" + order + "|34=2|49=F|52=20270104-14:30:00.000|56=X|10=000|\n"
	for name, c := range map[string]struct{ flow, limit, compare, want string }{
		"whole seconds":        {orders(3, "10", "11"), "5/100ms", "9/100ms", coarse},
		"a short one compared": {orders(3, "10", "11"), "50/1m", "9/1s", coarse},
		"long windows":         {orders(3, "10", "11"), "50/1m", "90/1m", "With Sluice"},
		"fractions":            {orders(3, "10", "11.5"), "5/100ms", "9/100ms", "With Sluice"},
		"no ties":              {orders(1, "10", "11"), "5/100ms", "9/100ms", "With Sluice"},
		"unreadable":           {logOf(order) + timeless + timeless, "5/1s", "9/1s", "In doubt: 2 messages could not be read, so this covers only the 1 played."},
		"paced":                {paced, "5/1s", "9/1s", "In doubt: this is the gateway's own log"},
	} {
		found, _ := play(t, load(t, c.flow), replay.Options{Limits: limits(t, c.limit), Compare: limits(t, c.compare), Charts: true})
		says(t, found, c.want)
		isAmber := strings.Contains(written(t, found.WriteHTML), `class="box lossy"`)
		if !strings.Contains(written(t, found.WriteJSON), `"verdict":"`+c.want) || isAmber != strings.HasPrefix(c.want, "In doubt") {
			t.Errorf("%s: amber is %v, with\n%s", name, isAmber, written(t, found.WriteSummary))
		}
	}
	found, _ := play(t, load(t, orders(30, "10")), replay.Options{Limits: limits(t, "5/100ms"), FindLimit: 10 * ms, Charts: true})
	says(t, found, coarse, "Do not rely on that size")
}

func TestAShareIsNeverRoundedToNothing(t *testing.T) {
	found, _ := play(t, load(t, orders(3001, "10")), replay.Options{Limits: limits(t, "3000/1s"), OnLimit: config.Reject})
	if text := written(t, found.WriteSummary); !strings.Contains(text, "1 request lost (<0.1%") {
		t.Error(text)
	}
}

func TestAReportNamesItsInputSettingsAndZone(t *testing.T) {
	opts := replay.Options{Limits: limits(t, "2/1s"), MaxWait: 1500 * ms, Network: sim.Network{Jitter: 3 * ms}, Charts: true}
	found, _ := play(t, load(t, orders(3, "2024-03-15T09:30:00-04:00")), opts)
	says(t, found, "standard input", "2024-03-15 13:30:00.000", "UTC", "max_wait", "1500ms", "jitter", "3ms")
	found, _ = play(t, load(t, orders(3, "09:30:00")), opts)
	says(t, found, "09:30:00.000", "as written")
}

func TestP99IsNeverARankTooLow(t *testing.T) {
	// Of 170 waits, 99% are 168.3: the two longest are more than may be left out.
	for waiting, want := range map[int]time.Duration{1: 0, 2: time.Second} {
		found, _ := play(t, load(t, orders(170, "10")), replay.Options{Limits: limits(t, fmt.Sprint(170-waiting, "/1s"))})
		if got := found.OrderWaits.P99.Round(100 * ms); got != want {
			t.Errorf("%d waiting: p99 %v, want %v", waiting, got, want)
		}
	}
}

func TestEveryLimitInForceIsListedOnce(t *testing.T) {
	const shared = `{ max = 10, per = "1s", shared = "firm", reserve = 2 }`
	cfg := venues(t, shared, shared)
	cfg.Strategies[1].Limits = limits(t, "3/1s")
	found, _ := play(t, load(t, bursts(10, 6)), replay.Options{Config: cfg})
	hasRows(t, found, "10/1s [shared firm] of venues V0 and V1|2|16|8|80.0%", "3/1s of strategy S1|0|6|3|100.0%")
	if len(found.Limits) != 2 || *found.Venues[0].Limits[0].Used != 0.8 {
		t.Errorf("got %+v", found.Result)
	}

	opts := replay.Options{Limits: limits(t, "4/1s", "9/5s"), Throttle: sim.Throttle{Limits: limits(t, "9/5s", "8/1s")}}
	found, _ = play(t, load(t, orders(6, "10")), opts)
	hasRows(t, found, "4/1s of venue VENUE (gateway only)|0|6|4|75.0%", "8/1s of venue VENUE (venue only)|0|6|4|37.5%", "9/5s of venue VENUE|1|6|6|66.7%")
}

func TestLossesAreLaidToTheLimitThatCausedThem(t *testing.T) {
	// In the first burst 10/1s makes ten wait. That fills 20/1m, which loses the second.
	cfg := venues(t, `{ max = 10, per = "1s" }, { max = 20, per = "1m", reserve = 0 }`)
	flow := bursts(20) + "30,S0,new,a\n30,S0,new,b\n30,S0,new,c\n30,S0,new,d\n31,S0,cancel,d\n40,S0,cancel,a\n"
	found, _ := play(t, load(t, flow), replay.Options{Config: cfg, Charts: true})
	hasRows(t, found, "20/1m of venue V0|S0|0|2|3|1", "10/1s of venue V0|S0|10|0|0|0",
		"00:00:30.000|1|2s|0|2|3|0|-|20/1m of venue V0")
	says(t, found, "The limit that cost most is 20/1m of venue V0: 4 lost, 2 netted and 0 delayed")
	if l := found.Limits[0]; l.Expired != 3 || l.Strategies[0].Expired != 3 || !strings.Contains(written(t, found.WriteJSON), `"delayed":10`) {
		t.Errorf("got %+v", l)
	}
}

func TestAMomentNamesTheLimitThatLostItsRequests(t *testing.T) {
	// V0's limit delays 40, and V1's delays 2 and loses 3.
	cfg := venues(t, `{ max = 40, per = "1s" }`, `{ max = 2, per = "1s" }`)
	found, _ := play(t, load(t, bursts(80, 7)), replay.Options{Config: cfg})
	hasRows(t, found, "00:00:10.000|1|2s|42|0|3|0|1s|2/1s of venue V1")
}

func TestLossesToAnOutageAreLaidToIt(t *testing.T) {
	flow := "time,type,id\n"
	for i := range 600 {
		flow += fmt.Sprintf("%d.%d,new,%d\n", 10+i/10, i%10, i)
	}
	for _, onLimit := range []config.OnLimit{config.Queue, config.Reject} {
		opts := replay.Options{Limits: limits(t, "2000/1s"), OnLimit: onLimit, MaxWait: 200 * ms, Charts: true}
		opts.Network.Outages.Longest = 3 * time.Second
		opts.Network.Outages.Every = 10 * time.Second
		found, _ := play(t, load(t, flow), opts)
		hasRows(t, found, fmt.Sprintf("outage|STRATEGY|-|0|%d|%d", found.Expired, found.Rejected))
		says(t, found, fmt.Sprintf("Lost to causes other than a limit: %d outage.", found.Lost()))
		if m := found.Moments[0]; m.Cause != report.Outage || m.Limit != "" {
			t.Errorf("%s: got %+v", onLimit, m)
		}
	}
}

func TestRiskRejectsAreLaidToTheRiskCheck(t *testing.T) {
	cfg := venues(t, `{ max = 2, per = "1s" }`)
	cfg.Strategies[0].MaxOpenOrders = new(4)
	found, _ := play(t, load(t, bursts(7)+"20,S0,cancel,6\n"), replay.Options{Config: cfg, Charts: true})
	hasRows(t, found, "2/1s of venue V0|S0|2|0|0|0", "risk check|S0|-|0|0|4",
		"00:00:10.000|1|1s|2|0|0|3|1s|risk check")
	says(t, found, "Lost to causes other than a limit: 4 risk check.")
}

func TestOwnAndSharedLimitsAreBlamedByStrategy(t *testing.T) {
	const shared = `{ max = 10, per = "1m", shared = "firm", reserve = 0 }`
	cfg := venues(t, shared, shared, `{ max = 99, per = "1s" }`)
	cfg.Strategies[2].Limits = limits(t, "3/1s")
	flow := bursts(14, 0, 5) + "20,S1,new,a\n"
	found, _ := play(t, load(t, flow), replay.Options{Config: cfg, OnLimit: config.Reject})
	const firm = "10/1m [shared firm] of venues V0 and V1"
	hasRows(t, found, firm+"|S0|0|0|0|4", firm+"|S1|0|0|0|1", "3/1s of strategy S2|S2|0|0|0|2")
}

func TestTheDefaultReserveIsShown(t *testing.T) {
	found, _ := play(t, load(t, orders(100, "10")), replay.Options{Limits: limits(t, "100/10s")})
	hasRows(t, found, "100/10s of venue VENUE|10|100|90|90.0%", "100/10s of venue VENUE|STRATEGY|0|0|10|0")
}

func TestEveryExpiryOfTheGeneratorsHasItsLimit(t *testing.T) {
	found, _ := play(t, load(t, ""), replay.Options{Limits: limits(t, "50/1s", "400/10s")})
	first, second := found.Limits[0], found.Limits[1]
	if first.Limit != "400/10s" || first.Expired+second.Expired != found.Expired || len(first.Strategies) != 3 {
		t.Error(written(t, found.WriteSummary))
	}
}

// anHour is a calm hour with bursts: the worst at 09:47:10, and a lone long wait at 10:20.
func anHour() string {
	flow := orders(1, "09:30:00", "10:30:00")
	add := func(n int, times ...string) { flow += strings.TrimPrefix(orders(n, times...), "time,type,id\n") }
	add(30, "09:35:00", "09:40:00", "10:00:00", "10:05:00", "10:10:00")
	add(90, "09:47:10")
	add(10, "10:20:00")
	for i := range 40 {
		flow += fmt.Sprintf("10:20:00.5,cancel,old-%d\n", i)
	}
	return flow + "09:47:10.5,cancel,09:47:10-89\n09:47:15,cancel,09:47:10-88\n"
}

func TestTheWorstMomentsAreListedByClockTime(t *testing.T) {
	found, _ := play(t, load(t, anHour()), replay.Options{Limits: limits(t, "10/1s"), Charts: true})
	hasRows(t, found, "09:35:00.000|2|2s|10|0|10|0|1s", "09:47:10.000|1|2s|10|2|69|0|1s", "10:20:00.500|6|3.5s|40|0|0|0|3.5s")
	says(t, found, "09:47:10.000")
	byTime := func(a, b report.Moment) int { return int(a.From - b.From) }
	if len(found.Moments) != 6 || !slices.IsSortedFunc(found.Moments, byTime) {
		t.Errorf("got %+v", found.Moments)
	}
}

func TestTheBusiestLimitIsChartedFirstAndTheRestAreNamed(t *testing.T) {
	cfg := venues(t, slices.Repeat([]string{`{ max = 10, per = "1s" }, { max = 500, per = "1m" }`}, 7)...)
	found, _ := play(t, load(t, bursts(1, 2, 3, 4, 5, 6, 70)), replay.Options{Config: cfg, Charts: true})
	page := written(t, found.WriteHTML)
	titles := regexp.MustCompile(`<b>Rate against (.*)</b>`).FindAllStringSubmatch(page, -1)
	if len(titles) != 12 || titles[0][1] != "10/1s of venue V6" {
		t.Errorf("got %q", titles)
	}
	if !strings.Contains(page, "No chart is drawn for the 2 least busy limits: 500/1m of venue V1 and 500/1m of venue V0.") {
		t.Error("the page does not say what it leaves out")
	}
	if plot := written(t, found.WritePlot); !strings.Contains(plot, "10/1s of venue V6") || !strings.Contains(plot, ">00:00:11.000<") {
		t.Error("the plot is not of the busiest limit, by the clock")
	}
}

func TestNamesStayTextInTheTerminalAndThePlot(t *testing.T) {
	found, _ := play(t, load(t, orders(3, "10")), replay.Options{Limits: limits(t, "2/1s"), Charts: true})
	found.Inputs = []string{"<a>&\x1b[2J.csv"}
	found.Strategies[0].Name = "A\tB\x1b[2J"
	if text := written(t, found.WriteSummary); strings.ContainsAny(text, "\x1b") || !strings.Contains(text, "A�B") {
		t.Errorf("%q", text)
	}
	var image struct {
		Text []string `xml:"g>text"`
	}
	must(t, xml.Unmarshal([]byte(written(t, found.WritePlot)), &image))
	if !strings.Contains(strings.Join(image.Text, " "), "Replay of <a>&") {
		t.Errorf("%q", image.Text)
	}
}
