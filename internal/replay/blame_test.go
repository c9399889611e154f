package replay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

func generated(t *testing.T, name string) *recording.Recording {
	t.Helper()
	rec, err := recording.Load(t.Context(), []string{"gen:" + name}, recording.Options{Seed: 1})
	must(t, err)
	t.Cleanup(func() { must(t, rec.Close()) })
	return rec
}

// logOf returns a FIX log with a message every ten seconds.
func logOf(bodies ...string) (log string) {
	for i, body := range bodies {
		log += fmt.Sprintf("8=FIX.4.4|9=0|35=%s|34=%d|49=S0|52=20240102-09:30:%d0.500|56=X|10=000|\n", body, i+1, i)
	}
	return log
}

func TestWhatFollowsFromALimitIsLaidToIt(t *testing.T) {
	enforcing := func(texts ...string) sim.Throttle { return sim.Throttle{Limits: limits(t, texts...)} }
	for name, c := range map[string]struct {
		opts replay.Options
		want string
	}{
		"requests about lost orders": {replay.Options{Limits: limits(t, "20/1s")}, "20/1s of venue VENUE: 119 lost"},
		"pauses":                     {replay.Options{Throttle: enforcing("900/1m", "40/1s")}, "40/1s of venue VENUE (venue only): 114 lost"},
		"logouts": {
			replay.Options{Throttle: sim.Throttle{Limits: limits(t, "20/1s"), LogoutAfter: 3}}, "20/1s of venue VENUE (venue only): 200 lost",
		},
		"counting from the send": {
			replay.Options{Anchor: config.AnchorSend, Network: sim.Network{Jitter: 50 * ms, Seed: 1}}, "50/1s of venue VENUE: 13 lost",
		},
	} {
		if c.opts.Limits == nil {
			c.opts.Limits = limits(t, "50/1s")
		}
		c.opts.Charts = true
		found, _ := play(t, generated(t, "opening-burst"), c.opts)
		says(t, found, "The limit that cost most is "+c.want)
		for _, m := range found.Moments {
			if m.Limit != found.Limits[0].Title() || len(found.OtherCauses) > 0 {
				t.Errorf("%s: %+v, and %+v", name, m, found.OtherCauses)
			}
		}
	}
}

func TestRequestsThatNameALostReplaceAreLaidToTheLimit(t *testing.T) {
	flow := "time,type,id,orig_id\n10,new,a,\n10,replace,b,old\n20,replace,c,b\n30,cancel,d,c\n"
	found, _ := play(t, load(t, flow), replay.Options{Limits: limits(t, "1/1s"), OnLimit: config.Reject})
	hasRows(t, found, "1/1s of venue VENUE|STRATEGY|0|0|0|3")
	says(t, found, "1 rate limit, 2 unknown order")
}

func TestAnOutageIsNotLaidToAnEarlierBreach(t *testing.T) {
	opts := replay.Options{Limits: limits(t, "50/1s"), MaxWait: ms, Throttle: sim.Throttle{Limits: limits(t, "2/1s")}}
	opts.Network.Outages = sim.Spells{Longest: time.Minute, Every: time.Hour}
	from, to := opts.Network.Outage(time.Hour)
	during := fmt.Sprintf("%.3f,new,late\n", (from+to).Seconds()/2)
	found, _ := play(t, load(t, orders(3, "10")+during), opts)
	if found.Breaches != 1 || len(found.OtherCauses) != 1 || found.OtherCauses[0].Cause != report.Outage {
		t.Error(written(t, found.WriteSummary))
	}
}

func TestWhatIsTooHeavyIsLaidToTheLimitThatItCannotFit(t *testing.T) {
	const terms = "|55=S|54=1|38=1|40=2|44=5"
	list := "E|66=L|68=3|73=3|11=a" + terms + "|11=b" + terms + "|11=c" + terms
	flow := logOf(list, "G|11=d|41=a"+terms, "F|11=e|41=d"+terms, "F|11=f|41=b"+terms)
	found, _ := play(t, load(t, flow), replay.Options{Limits: limits(t, "9/5s", "2/1s")})
	hasRows(t, found, "2/1s of venue X|S0|0|0|0|4")

	cfg := venues(t, `{ max = 2, per = "1s" }, { max = 9, per = "1s", weights = { D = 10 } }`)
	found, _ = play(t, load(t, bursts(1)), replay.Options{Config: cfg})
	hasRows(t, found, "9/1s of venue V0|S0|0|0|0|1")
}

// On a phone each cell is labelled with its column's name alone.
func TestNoTwoColumnsOfATableHaveOneName(t *testing.T) {
	found, _ := play(t, load(t, ""), replay.Options{Limits: limits(t, "50/1s"), Compare: limits(t, "60/1s"), Charts: true})
	for row := range strings.Lines(written(t, found.WriteHTML)) {
		seen := map[string]bool{}
		for _, cell := range strings.Split(row, `<td data-name="`)[1:] {
			name, _, _ := strings.Cut(cell, `"`)
			if seen[name] {
				t.Fatalf("%q twice in %s", name, row)
			}
			seen[name] = true
		}
	}
}
