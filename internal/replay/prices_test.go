package replay_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/replay"
)

// Ten quotes are each replaced 20 times a second.
func TestAgesOfPrices(t *testing.T) {
	var flow strings.Builder
	flow.WriteString("time,strategy,type,id,price\n")
	for n := range 4000 {
		action := "replace"
		if n < 10 {
			action = "new"
		}
		fmt.Fprintf(&flow, "%d.%03d,MM,%s,q%d,%d\n", 34200+n/200, n%200*5, action, n%10, 100+n)
	}
	rec := load(t, flow.String())
	for _, c := range []struct {
		limit, pace        string
		leaving            time.Duration // at most
		restsFrom, restsTo time.Duration
	}{
		{limit: "1000/1s", restsFrom: 24 * ms, restsTo: 26 * ms}, // half the time between two replaces
		{limit: "50/1s", leaving: 50 * ms, restsFrom: 300 * ms, restsTo: 500 * ms},
		{limit: "50/1s", pace: "2+47/1s", leaving: 50 * ms, restsFrom: 125 * ms, restsTo: 140 * ms},
	} {
		cfg := &config.Config{
			Venues:     []config.Venue{{Name: "X", BeginString: fix.FIX44, Limits: limits(t, c.limit)}},
			Strategies: []config.Strategy{{Name: "MM", Venue: "X", Limits: limits(t, strings.Fields(c.pace)...)}},
		}
		found, _ := play(t, rec, replay.Options{Config: cfg})
		ages := found.Strategies[0].Prices
		if ages.Leaving.P50 > c.leaving || ages.Resting.P50 < c.restsFrom || ages.Resting.P50 > c.restsTo || found.Lost() > 0 {
			t.Errorf("%+v: got %+v, with %d lost", c, ages, found.Lost())
		}
		if text := written(t, found.WriteSummary); !strings.Contains(text, "age of prices") {
			t.Errorf("no ages in:\n%s", text)
		}
	}
}
