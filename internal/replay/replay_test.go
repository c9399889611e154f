package replay_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

const ms = time.Millisecond

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load reads the given text or, if that is empty, all the generators.
func load(t testing.TB, text string) *recording.Recording {
	t.Helper()
	names := recording.Generators()
	if text != "" {
		names = []string{"-"}
	}
	rec, err := recording.Load(t.Context(), names, recording.Options{Stdin: strings.NewReader(text), Seed: 1})
	must(t, err)
	t.Cleanup(func() { must(t, rec.Close()) })
	return rec
}

func limits(t testing.TB, texts ...string) (all []config.Limit) {
	t.Helper()
	for _, text := range texts {
		l, err := config.ParseLimit(text)
		must(t, err)
		all = append(all, l)
	}
	return all
}

// play also checks that every message is accounted for.
func play(t testing.TB, rec *recording.Recording, opts replay.Options) (_ *report.Report, trace string) {
	t.Helper()
	r, err := replay.New(rec, opts)
	must(t, err)
	var out strings.Builder
	report, err := r.Run(t.Context(), &out)
	must(t, err)
	o := report.Outcomes
	if o.Sent+o.Rejected+o.Expired+o.Netted != o.Messages || opts.Duration == 0 && o.Messages != rec.Stats.Messages-rec.Stats.Resends {
		t.Fatalf("%+v do not add up to %+v", o, rec.Stats)
	}
	return report, out.String()
}

// orders returns a CSV with n orders at each of the given times.
func orders(n int, times ...string) string {
	text := "time,type,id\n"
	for _, at := range times {
		for i := range n {
			text += fmt.Sprintf("%s,new,%s-%d\n", at, at, i)
		}
	}
	return text
}

// fullestWindow counts the trace's arrivals, as a judge apart from the simulated venue.
func fullestWindow(t testing.TB, trace string, per time.Duration) (most int) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(trace)).ReadAll()
	must(t, err)
	var arrivals []int
	for _, row := range rows[1:] {
		if at, err := strconv.Atoi(row[6]); err == nil {
			arrivals = append(arrivals, at)
		}
	}
	slices.Sort(arrivals)
	for i, at := range arrivals {
		end, _ := slices.BinarySearch(arrivals, at+int(per))
		most = max(most, end-i)
	}
	return most
}

func TestTraceOfEachOutcome(t *testing.T) {
	rec := load(t, `time,strategy,type,id,orig_id
1.0,@A,new,=1+1,
1.0,@A,new,b,
1.0,@A,new,c,
1.0,@A,new,d,
1.5,@A,cancel,e,c
3.0,@A,cancel,f,d
`)
	report, trace := play(t, rec, replay.Options{
		Limits: limits(t, "1/1s"), MaxWait: 1500 * ms, Margin: new(time.Duration(0)), Network: sim.Network{Latency: 10 * ms},
	})
	const want = `strategy,msg_type,cl_ord_id,outcome,submitted_ns,sent_ns,arrived_ns
'@A,D,'=1+1,sent,1000000000,1000000000,1010000000
'@A,D,c,netted,1000000000,,
'@A,F,e,netted,1500000000,,
'@A,D,b,sent,1000000000,2020000000,2030000000
'@A,D,d,expired,1000000000,,
'@A,F,f,rejected,3000000000,,
`
	if trace != want {
		t.Errorf("got\n%swant\n%s", trace, want)
	}
	if report.WithoutGateway != 4 || report.MostQueued != 3 || report.OrderWaits.Most != 1020*ms || report.Venues[0].Limits[0].OfferedPeak != 5 {
		t.Errorf("got %+v", report.Result)
	}
}

var rough = sim.Network{
	Latency: ms, Jitter: 20 * ms, Seed: 3,
	Stalls: sim.Spells{Longest: 400 * ms, Every: 2 * time.Second}, Outages: sim.Spells{Longest: 3 * time.Second, Every: 10 * time.Second},
}

func TestNoBreachOnARoughNetworkWhateverTheVenue(t *testing.T) {
	rec := load(t, "")
	for _, style := range []sim.Style{sim.Sliding, sim.Clock, sim.First, sim.Bucket} {
		for _, onLimit := range []config.OnLimit{config.Queue, config.Reject} {
			opts := replay.Options{Limits: limits(t, "50/1s", "400/10s"), OnLimit: onLimit, Throttle: sim.Throttle{Style: style}, Network: rough}
			report, trace := play(t, rec, opts)
			if report.Breaches != 0 || report.WithoutGateway == 0 || fullestWindow(t, trace, time.Second) != 50 || fullestWindow(t, trace, 10*time.Second) > 400 {
				t.Errorf("%s, %s: %+v", style, onLimit, report.Result)
			}
		}
	}
}

func TestCountingFromTheSendBreaches(t *testing.T) {
	report, trace := play(t, load(t, ""), replay.Options{Limits: limits(t, "50/1s"), Anchor: config.AnchorSend, Network: rough})
	if report.Breaches == 0 || fullestWindow(t, trace, time.Second) <= 50 {
		t.Errorf("%d breaches", report.Breaches)
	}
}

func TestAWrongLimitIsThrottledAndLoggedOut(t *testing.T) {
	for _, by := range []sim.RejectBy{sim.ByReport, sim.ByBusiness, sim.ByThrottleCode, sim.BySession} {
		throttle := sim.Throttle{Limits: limits(t, "20/1s"), RejectBy: by, LogoutAfter: 10}
		report, _ := play(t, load(t, ""), replay.Options{Limits: limits(t, "50/1s"), Throttle: throttle, Network: rough})
		if report.Logouts < 2 || report.Breaches < 10 || report.Venues[0].Limits[0].Peak != 20 {
			t.Errorf("by %s: %+v", by, report.Result)
		}
	}
}

func TestSameSeedSameBytes(t *testing.T) {
	output := func(seed uint64) string {
		opts := replay.Options{Limits: limits(t, "50/1s"), Network: rough, Charts: true, Compare: limits(t, "80/1s")}
		opts.Network.Seed = seed
		report, trace := play(t, load(t, ""), opts)
		out := bytes.NewBufferString(trace)
		must(t, report.WriteJSON(out))
		must(t, report.WriteSummary(out))
		must(t, report.WriteHTML(out))
		return out.String()
	}
	if first := output(1); first != output(1) || first == output(2) {
		t.Error("the output does not follow the seed alone")
	}
}

func TestYearsOfIdleTime(t *testing.T) {
	rec := load(t, orders(3, "2001-01-01 09:30:00", "2031-01-01 09:30:00"))
	network := sim.Network{Outages: sim.Spells{Longest: ms, Every: 10 * ms}} // a hundred thousand million of them
	if report, _ := play(t, rec, replay.Options{Limits: limits(t, "2/1s"), Network: network, Charts: true}); report.Sent != 6 {
		t.Errorf("got %+v", report.Outcomes)
	}
}

func TestDurationTakesTheFirstPart(t *testing.T) {
	if report, _ := play(t, load(t, orders(2, "5", "6", "7")), replay.Options{Limits: limits(t, "9/1s"), Duration: 2 * time.Second}); report.Messages != 4 {
		t.Errorf("got %+v", report.Outcomes)
	}
}

func loadConfig(t *testing.T, text string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sluice.toml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	must(t, err)
	return cfg
}

// twoVenues has sessions that share a limit, and secrets and addresses that do not exist.
const twoVenues = `data_dir = "data"
redis = "redis://127.0.0.1:1"
listen = { fix = "127.0.0.1:1" }
[[venue]]
name = "east"
address = "127.0.0.1:1"
begin_string = "FIX.4.2"
sender_comp_id = "E"
target_comp_id = "X"
limits = [{ max = 60, per = "1s", shared = "account" }]
[[venue]]
name = "west"
address = "127.0.0.1:1"
begin_string = "FIXT.1.1"
sender_comp_id = "W"
target_comp_id = "X"
limits = [{ max = 60, per = "1s", shared = "account" }, { max = 9, per = "1s", by = "symbol", types = ["G"] }]
[[strategy]]
name = "MASS-EXIT"
venue = "east"
password_env = "UNSET"
max_order_qty = 900
id_prefix = "m-"
[[strategy]]
name = "MARKET-MAKER"
venue = "west"
password_env = "UNSET"
`

func TestConfigWithSeveralVenueSessions(t *testing.T) {
	report, trace := play(t, load(t, ""), replay.Options{Config: loadConfig(t, twoVenues), Network: rough})
	east, west := report.Venues[0], report.Venues[1]
	if report.Breaches != 0 || fullestWindow(t, trace, time.Second) != 60 || east.Messages == 0 || west.Limits[1].Peak != 9 || report.RejectedFor["risk check"] == 0 {
		t.Errorf("got %+v", report.Result)
	}
	if want := "no strategy is named OPENING-BURST: its messages are played as MASS-EXIT"; !slices.Contains(report.Notes, want) {
		t.Errorf("notes: %q", report.Notes)
	}
}

func TestAConfigsRiskChecksApply(t *testing.T) {
	var log string
	for i := range 10 {
		log += fmt.Sprintf("8=FIX.4.4|9=0|35=D|34=%d|49=MASS-EXIT|52=20240102-09:30:0%d|56=X|11=%d|55=S|54=1|38=10|40=2|44=1|10=000|\n", i+1, i, i)
	}
	cfg := loadConfig(t, strings.Replace(twoVenues, "max_order_qty = 900", "max_position = 30\nhalt_after = '2/1m'", 1))
	report, _ := play(t, load(t, log), replay.Options{Config: cfg})
	if report.Sent != 3 || report.RejectedFor["risk check"] != 2 || report.RejectedFor["halted"] != 5 {
		t.Errorf("got %+v", report.Result)
	}
}

func TestEachTargetInALogIsAVenueSession(t *testing.T) {
	var log string
	for i, target := range []string{"X", "X", "Y", "Y"} {
		log += fmt.Sprintf("8=FIX.4.3|9=0|35=D|34=%d|49=A|52=20240102-09:30:00|56=%s|11=%d|55=S|54=1|38=1|40=1|10=000|\n", i+1, target, i)
	}
	report, _ := play(t, load(t, log), replay.Options{Limits: limits(t, "1/1s"), OnLimit: config.Reject})
	if report.Sent != 2 || len(report.Venues) != 2 || report.Strategies[1].Name != "A to Y" {
		t.Errorf("got %+v", report.Result)
	}
}
