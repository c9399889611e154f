package faultsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

// drawConfig returns one or two venue sessions, each with one or two strategies.
func (w *world) drawConfig() *config.Config {
	cfg := &config.Config{Listen: config.Listen{FIX: "127.0.0.1:1"}}
	version := pick(w, fix.FIX42, fix.FIX44)
	for _, name := range []string{"exch", "second"}[:pick(w, 1, 1, 2)] {
		cfg.Venues = append(cfg.Venues, config.Venue{
			Name: name, Address: "127.0.0.1:1", BeginString: version, SenderCompID: "FIRM-" + name, TargetCompID: "EXCH",
			Limits: w.drawVenueLimits(), NoStatusRequest: w.chance(0.2), ThrottleText: sim.ThrottleText,
		})
	}
	if len(cfg.Venues) > 1 {
		share(cfg, pick(w, w.shortLimit, w.shortLimit, w.minuteLimit, w.dailyLimit)(), "firm")
	}
	isPrefixed := w.chance(0.5)
	for _, v := range cfg.Venues {
		for range 1 + w.IntN(2) {
			cfg.Strategies = append(cfg.Strategies, w.drawStrategy(string(rune('A'+len(cfg.Strategies))), v.Name, isPrefixed))
		}
	}
	return cfg
}

func share(cfg *config.Config, l config.Limit, name string) {
	l.Shared = name
	l.Admin = 0 // session messages belong to one session
	for i := range cfg.Venues {
		cfg.Venues[i].Limits = append(cfg.Venues[i].Limits, l)
	}
}

func (w *world) drawVenueLimits() (limits []config.Limit) {
	if w.chance(0.3) {
		limits = append(limits, w.minuteLimit())
	}
	if w.chance(0.25) {
		limits = append(limits, w.dailyLimit())
	}
	if len(limits) == 0 || w.chance(0.8) {
		limits = append(limits, w.shortLimit())
	}
	if w.chance(0.3) {
		limits = append(limits, w.narrowLimit())
	}
	return limits
}

func (w *world) drawStrategy(name, venue string, isPrefixed bool) config.Strategy {
	s := config.Strategy{
		Name: name, Venue: venue, PasswordEnv: "UNUSED", OnLimit: pick(w, config.Queue, config.Queue, config.Reject),
		MaxWait: config.Duration(pick(w, 300*ms, 2*time.Second, 10*time.Second)), CancelOnDisconnect: w.chance(0.25),
	}
	if isPrefixed && w.chance(0.8) {
		s.IDPrefix = name + "-"
	}
	if w.chance(0.2) {
		s.Limits = []config.Limit{w.ownLimit()}
	}
	return s
}

// limit is a window or, in some worlds, perhaps a bucket that refills in that time.
func (w *world) limit(least, most int, per time.Duration) config.Limit {
	l := w.window(least, most, per)
	if w.hasBuckets && w.chance(0.6) {
		l.Refill = config.Rate{Count: l.Max, Per: l.Per}
		l.Per = 0
	}
	return l
}

// window draws its reserve: the default, none, or a number.
func (w *world) window(least, most int, per time.Duration) config.Limit {
	l := config.Limit{Max: least + w.IntN(most-least+1), Per: config.Duration(per)}
	switch w.IntN(5) {
	case 0:
		l.NoReserve = true
	case 1:
		l.Reserve = 1 + l.Max/20
	}
	return l
}

func (w *world) shortLimit() config.Limit {
	l := w.limit(6, 30, pick(w, 200*ms, time.Second))
	if w.chance(0.2) {
		l.Admin = 3
		resize(&l, l.Max+4)
	}
	return l
}

func (w *world) minuteLimit() config.Limit {
	l := w.limit(30, 180, pick(w, 10*time.Second, time.Minute, 70*time.Second))
	if w.chance(0.15) {
		l.Admin = 8
		resize(&l, l.Max+60) // or the heartbeats of two sessions would fill it
	}
	return l
}

func (w *world) dailyLimit() config.Limit { return w.limit(40, pick(w, 100, 400, 100_000), day) }

// narrowLimit counts each symbol apart, or only orders.
func (w *world) narrowLimit() config.Limit {
	if w.chance(0.3) {
		l := w.limit(6, 40, pick(w, time.Second, 10*time.Second))
		l.Types = []fix.Type{fix.NewOrderSingle, fix.NewOrderList}
		l.Reserve = 0
		return l
	}
	l := w.limit(6, 11, pick(w, 500*ms, 500*ms, 3*time.Second))
	l.By = config.BySymbol
	l.Weights = map[fix.Type]int{fix.OrderReplaceRequest: 2}
	return l
}

func (w *world) ownLimit() config.Limit {
	return pick(w, w.limit(4, 12, time.Second), w.limit(20, 60, time.Minute), w.limit(30, 200, day))
}

// editLimits returns a copy of the configuration in force, in which each list of limits has been edited.
func (w *world) editLimits(edit func([]config.Limit) []config.Limit) *config.Config {
	cfg := *w.cfg
	cfg.Venues = slices.Clone(cfg.Venues)
	cfg.Strategies = slices.Clone(cfg.Strategies)
	for i, v := range cfg.Venues {
		cfg.Venues[i].Limits = edit(slices.Clone(v.Limits))
	}
	for i, s := range cfg.Strategies {
		cfg.Strategies[i].Limits = edit(slices.Clone(s.Limits))
	}
	return &cfg
}

// adopt makes a configuration the one that the checkers go by, and that the gateway reads next.
func (w *world) adopt(cfg *config.Config) {
	must(cfg.Validate())
	w.cfg = cfg
	w.rules = w.rulesOf(cfg)
	if w.log == nil {
		return
	}
	for _, r := range w.rules {
		w.trace("*", fmt.Sprintf("limit %v: reserve %d (off: %v), admin %d", r, r.Reserve, r.NoReserve, r.Admin))
	}
	for _, v := range cfg.Venues {
		w.trace("*", fmt.Sprintf("venue %s: %s, no_status_request %v", v.Name, v.BeginString, v.NoStatusRequest))
	}
	for _, s := range cfg.Strategies {
		w.trace("*", fmt.Sprintf("strategy %s on %s: %s, max_wait %v, cancel_on_disconnect %v",
			s.Name, s.Venue, s.OnLimit, time.Duration(s.MaxWait), s.CancelOnDisconnect))
	}
}
