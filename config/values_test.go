package config_test

import (
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

func TestParseLimit(t *testing.T) {
	for text, want := range map[string]string{
		"50/1s": "50/1s", "50/s": "50/1s", "50 / 1000ms": "50/1s", "500/m": "500/1m", "500/60s": "500/1m",
		"7/1m30s": "7/90s", "10/0.5s": "10/500ms", "1/24h": "1/24h", "3/1500us": "3/1.5ms",
		"60+1/1s": "60+1/1s", "2 + 47/s": "2+47/1s", "125+2.34/1s": "125+234/100s", "9+1.50/2s": "9+15/20s",
	} {
		if l, err := config.ParseLimit(text); err != nil || l.String() != want {
			t.Errorf("%q gave %v, %v; want %s", text, l, err, want)
		}
	}
	for _, text := range []string{"", "50", "50/", "/1s", "50/1", "0/1s", "-1/1s", "50/0s", "50/-1s", "1.5/s", "50/1s/2", "1/9999h",
		"5+", "5+1", "5+0/1s", "0+1/1s", "5+1/0s", "5+-1/1s", "5+1+1/1s", "1000+1/24h",
	} {
		_, err := config.ParseLimit(text)
		wantError(t, err, `limit "`+text+`"`)
	}
}

func TestLimitNamesWhatItCounts(t *testing.T) {
	l := config.Limit{Max: 20, Per: config.Duration(time.Minute), Types: []fix.Type{"D", "G"}, By: config.BySymbol, Shared: "firm"}
	if got, want := l.String(), "20/1m [types D,G; by symbol; shared firm]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDurationSurvivesText(t *testing.T) {
	for _, d := range []time.Duration{0, 1, 1500 * time.Microsecond, time.Second, 90 * time.Minute, -time.Second} {
		var back config.Duration
		text, err := config.Duration(d).MarshalText()
		if err != nil || back.UnmarshalText(text) != nil || time.Duration(back) != d {
			t.Errorf("%v came back from %q as %v", d, text, back)
		}
	}
}

func TestDefaultMargin(t *testing.T) {
	for per, want := range map[time.Duration]time.Duration{
		100 * time.Millisecond: 101 * time.Millisecond,
		time.Minute:            time.Minute + 60*time.Millisecond,
	} {
		if got := new(config.Venue).Span(config.Limit{Per: config.Duration(per)}); got != want {
			t.Errorf("a window of %v spans %v, want %v", per, got, want)
		}
	}
}

func TestRefillTakesThePlaceOfPer(t *testing.T) {
	const where = "limit 1: refill: "
	if l := load(t, edit(t, baseLimit, `{ max = 60, refill = "1/1s" }`)).Venues[0].Limits[0]; l.Period() != time.Minute {
		t.Errorf("%s refills in %s", l, l.Period())
	}
	for limit, want := range map[string]string{
		`{ max = 60, refill = "1/1s", per = "1s" }`: where + "give per",
		`{ max = 60, refill = "" }`:                 where + "must be a count",
		`{ max = 60, refill = "1/24h" }`:            where + "must regain all of max",
		`{ max = 60, refill = "0/1s" }`:             `such as "5/1s"`,
		`{ max = 60, refill = 5 }`:                  `such as "5/1s"`,
	} {
		_, err := config.Load(write(t, "sluice.toml", edit(t, baseLimit, limit)))
		wantError(t, err, want)
	}
}
