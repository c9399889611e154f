package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// Settings lists what the result depends on besides the flow and the limits, defaults included.
func (p *Plan) Settings() (all []report.Setting) {
	add := func(name string, value any) { all = append(all, report.Setting{Name: name, Value: fmt.Sprint(value)}) }
	ofStrategies := func(name string, value func(config.Strategy) string) {
		add(name, byOwner(p.StrategyNames, ", ", "%s (%s)", func(s int) string { return value(p.Gateway.Strategies[s]) }))
	}
	ofVenues := func(name string, value func(config.Venue) string) {
		add(name, byOwner(p.VenueNames, ", ", "%s (%s)", func(v int) string { return value(p.Gateway.Venues[v]) }))
	}
	spells := func(name string, s sim.Spells) {
		if s.Longest > 0 {
			add(name, fmt.Sprintf("up to %s every %s", config.Duration(s.Longest), config.Duration(s.Every)))
		}
	}
	if p.Config != nil {
		add("config", p.ConfigName)
	}
	ofStrategies("on_limit", func(s config.Strategy) string { return string(s.OnLimit) })
	ofStrategies("max_wait", func(s config.Strategy) string { return s.MaxWait.String() })
	ofStrategies("max_queue", func(s config.Strategy) string { return strconv.Itoa(s.MaxQueue) })
	ofVenues("anchor", func(v config.Venue) string { return string(v.Anchor) })
	ofVenues("margin", func(v config.Venue) string {
		if v.Margin == nil {
			return "default"
		}
		return v.Margin.String()
	})
	add("throttle", cmp.Or(p.Throttle.Style, sim.Sliding))
	if p.Throttle.RejectBy != "" && p.Throttle.RejectBy != sim.ByReport {
		add("reject-by", p.Throttle.RejectBy)
	}
	if p.Throttle.LogoutAfter > 0 {
		add("logout-after", p.Throttle.LogoutAfter)
	}
	add("latency", p.Network.Latency)
	add("jitter", p.Network.Jitter)
	spells("stall", p.Network.Stalls)
	spells("outage", p.Network.Outages)
	if p.Duration > 0 {
		add("duration", config.Duration(p.Duration))
	}
	add("seed", p.Network.Seed)
	return all
}

// OpenOrderChecks returns the keys of the configured risk checks that count open orders.
func (p *Plan) OpenOrderChecks() (keys []string) {
	add := func(key string, isSet func(config.Strategy) bool) {
		if slices.ContainsFunc(p.Gateway.Strategies, isSet) {
			keys = append(keys, key)
		}
	}
	add("max_open_orders", func(s config.Strategy) bool { return s.MaxOpenOrders != nil })
	add("max_position", func(s config.Strategy) bool { return s.MaxPosition != nil })
	add("max_exposure", func(s config.Strategy) bool { return s.MaxExposure != nil })
	return keys
}
