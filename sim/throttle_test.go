package sim_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

// letters spell verdicts: accepted, refused, logged out.
const letters = ".rL"

func TestStyles(t *testing.T) {
	arrivals := []time.Duration{900, 900, 950, 1000, 1400, 1899, 1900, 1900, 2000, 2400}
	for style, want := range map[sim.Style]string{
		sim.Sliding: "..rrrr..rr",
		sim.Clock:   "..r..rrr..",
		sim.First:   "..rrrr..rr",
		sim.Bucket:  "..rr.r.rr.",
	} {
		meter, got := sim.NewVenue().Meter(sim.Throttle{Limits: limit(2, time.Second), Style: style}), ""
		for _, ms := range arrivals {
			got += string(letters[meter.Count(parse(t, "35=D"), ms*time.Millisecond)])
		}
		if counts := meter.Counts(); got != want || counts.Breaches != strings.Count(want, "r") || counts.Limits[0].Peak != 2 {
			t.Errorf("%s: want %s, got %s and %+v", style, want, got, counts)
		}
	}
}

func TestAWindowOpenedByTheFirstMessageEmptiesAllAtOnce(t *testing.T) {
	meter := sim.NewVenue().Meter(sim.Throttle{Limits: limit(2, time.Second), Style: sim.First})
	for _, ms := range []time.Duration{500, 1499, 1500, 1500} {
		if meter.Count(parse(t, "35=D"), ms*time.Millisecond) != sim.Accepted {
			t.Errorf("refused at %d ms", ms)
		}
	}
}

func TestWhatALimitCounts(t *testing.T) {
	for name, c := range map[string]struct {
		limit    config.Limit
		messages string
		want     string
	}{
		"not session messages": {config.Limit{}, "35=0 35=1 35=D 35=H 35=F 35=0", "....r."},
		"admin":                {config.Limit{Admin: 1}, "35=0 35=D 35=1", "..r"},
		"types":                {config.Limit{Types: []fix.Type{"D"}}, "35=D 35=D 35=F 35=D", "...r"},
		"weights":              {config.Limit{Weights: map[fix.Type]int{"G": 2}}, "35=D 35=G 35=D", ".r."},
		"lists":                {config.Limit{}, "35=E|11=a|11=b|11=c 35=E|11=a|11=b 35=D", "r.r"},
		"by symbol":            {config.Limit{By: config.BySymbol}, "35=D|55=X 35=E|11=a|55=X|11=b|55=Y 35=D|55=X 35=D|55=Y", "..r."},
		"logout":               {config.Limit{}, "35=D 35=D 35=D 35=D 35=D", "..rrL"},
	} {
		c.limit.Max, c.limit.Per = 2, config.Duration(time.Second)
		meter, got := sim.NewVenue().Meter(sim.Throttle{Limits: []config.Limit{c.limit}, LogoutAfter: 3}), ""
		for text := range strings.FieldsSeq(c.messages) {
			got += string(letters[meter.Count(parse(t, text), 0)])
		}
		if got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}

func TestSessionsShareALimitByName(t *testing.T) {
	venue, throttle := sim.NewVenue(), sim.Throttle{Limits: limit(1, time.Second)}
	throttle.Limits[0].Shared = "account"
	a, b := venue.Meter(throttle), venue.Meter(throttle)
	if a.Count(parse(t, "35=D"), 0) != sim.Accepted || b.Count(parse(t, "35=D"), 0) != sim.Refused {
		t.Error("the second session did not find the window full")
	}
}

// The gateway keeps a sliding window whatever the venue's style, so this is what it relies on.
func TestWhatASlidingWindowAcceptsEveryStyleAccepts(t *testing.T) {
	order := parse(t, "35=D")
	rapid.Check(t, func(t *rapid.T) {
		size, per := rapid.IntRange(1, 7).Draw(t, "size"), time.Duration(rapid.IntRange(1, 50).Draw(t, "per"))
		meters := map[sim.Style]*sim.Meter{}
		for _, style := range []sim.Style{sim.Sliding, sim.Clock, sim.First, sim.Bucket} {
			meters[style] = sim.NewVenue().Meter(sim.Throttle{Limits: limit(size, per), Style: style})
		}
		var accepted []time.Duration
		var at time.Duration
		for _, gap := range rapid.SliceOfN(rapid.IntRange(0, 12), 50, 200).Draw(t, "gaps") {
			at += time.Duration(gap)
			if len(accepted) >= size && at-accepted[len(accepted)-size] < per {
				if meters[sim.Sliding].Count(order, at) == sim.Accepted {
					t.Fatalf("a full window accepted at %d", at)
				}
				continue
			}
			accepted = append(accepted, at)
			for style, meter := range meters {
				if meter.Count(order, at) != sim.Accepted {
					t.Fatalf("%s refused at %d", style, at)
				}
			}
		}
	})
}

func TestLinkKeepsOrderAndStaysWithinItsBounds(t *testing.T) {
	const ms = time.Millisecond
	network := sim.Network{Latency: ms, Jitter: 20 * ms, Stalls: sim.Spells{Longest: 400 * ms, Every: time.Second}, Seed: 7}
	link, _ := network.Links()
	twin, _ := network.Links()
	var last, longest time.Duration
	for i := range 10_000 {
		now := time.Duration(i) * 3 * ms
		at := link.Put([]byte{byte(i)}, i, now)
		if at < last || at < now+ms || at > now+821*ms || at != twin.Put(nil, i, now) { // two stalls may adjoin
			t.Fatalf("sent at %v, arrives at %v, after one at %v", now, at, last)
		}
		last, longest = at, max(longest, at-now)
	}
	for i := 0; link.Next() != sim.Never; i++ {
		if message, seq := link.Take(); seq != i || message[0] != byte(i) {
			t.Fatalf("message %d came out as number %d", seq, i)
		}
	}
	if longest < 300*ms {
		t.Errorf("the longest delay in 30 stalls was %v", longest)
	}
}
