package throttle

import (
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

func TestWhatAnOriginalCanHaveSentInAMinute(t *testing.T) {
	const second, day = config.Duration(time.Second), config.Duration(24 * time.Hour)
	orders, cancels := []fix.Type{fix.NewOrderSingle}, []fix.Type{fix.OrderCancelRequest}
	daily := config.Limit{Max: 100_000, Per: day}
	dailyOrders := config.Limit{Max: 100_000, Per: day, Types: orders}
	for name, c := range map[string]struct {
		venue, strategy []config.Limit
		want            int
	}{
		"a daily limit alone":        {venue: []config.Limit{daily}, want: 100_000},
		"beside 50 a second":         {venue: []config.Limit{daily, {Max: 50, Per: second}}, want: 61 * 50},
		"beside a bucket":            {venue: []config.Limit{daily, {Max: 60, Refill: config.Rate{Count: 1, Per: second}}}, want: 120},
		"both for orders":            {venue: []config.Limit{dailyOrders, {Max: 50, Per: second, Types: orders}}, want: 61 * 50},
		"beside a limit for orders":  {venue: []config.Limit{daily, {Max: 50, Per: second, Types: orders}}, want: 100_000},
		"beside a limit for cancels": {venue: []config.Limit{dailyOrders, {Max: 50, Per: second, Types: cancels}}, want: 100_000},
		"beside one for each symbol": {venue: []config.Limit{daily, {Max: 50, Per: second, By: config.BySymbol}}, want: 100_000},
		"a strategy's daily limit":   {venue: []config.Limit{{Max: 50, Per: second}}, strategy: []config.Limit{daily}, want: 61 * 50},
		"a strategy's short limit":   {venue: []config.Limit{daily}, strategy: []config.Limit{{Max: 50, Per: second}}, want: 100_000},
	} {
		cfg := &config.Config{
			Venues:     []config.Venue{{Name: "exch", Limits: c.venue}},
			Strategies: []config.Strategy{{Venue: "exch", Limits: c.strategy}},
		}
		if got := mostSent(cfg, &cfg.Venues[0], time.Minute); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}
