// Package metrics serves a gateway's status in Prometheus's format.
package metrics

import (
	"net/http"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/gateway/status"
)

// Serve answers a scrape with the metrics of one status, and those of the process.
func Serve(w http.ResponseWriter, r *http.Request, now status.Gateway) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{now})
	// Compressing would take more processor time from the orders than gathering does.
	promhttp.HandlerFor(prometheus.Gatherers{registry, process()}, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, r)
}

// process leaves out the default registry, which holds whatever an embedding program has put there.
var process = sync.OnceValue(func() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
})

// collector turns a status into metrics at each scrape, so that orders pay nothing for them.
// Every label value comes from the configuration or a fixed list, never from a message.
type collector struct{ now status.Gateway }

// Describe describes nothing, which lets Collect choose the metrics.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	now := c.now
	m := meter{out: out, descs: make(map[string]*prometheus.Desc)}
	m.gauge("start_time_seconds", "Unix time at which the gateway started.", float64(now.Started.Unix()))
	m.flag("stopping", "1 while the gateway shuts down.", now.Stopping)
	m.flag("halted", "1 while everything is halted.", now.Halted)
	m.flag("disk_full", "1 while orders are halted because the disk is full.", now.Disk.Full)
	m.gauge("disk_free_bytes", "Free room on the journal's disk, beside what is set aside.", float64(now.Disk.Free))
	m.flag("message_logs_stopped", "1 while messages are not logged, for lack of room.", now.Disk.LogsStopped)
	m.flag("redis_failing", "1 while Redis cannot be used, or use that it has lost holds orders back.", now.Redis != "")
	m.flag("reload_failed", "1 while the last reload has failed.", now.ReloadError != "")
	for _, v := range now.Venues {
		m.with("venue", v.Name).venue(v)
	}
	for _, s := range now.Strategies {
		m.with("venue", s.Venue).with("strategy", s.Name).strategy(s)
	}
}

func (m meter) venue(v status.Venue) {
	for _, state := range status.States {
		m.with("state", string(state)).flag("venue_state", "1 for the venue's state. Orders leave only when it is up.", v.State == state)
	}
	m.flag("venue_halted", "1 while the venue is halted by name.", v.Halted)
	m.counter("venue_sent_total", "Application messages sent to the venue, the gateway's own included.", v.Sent)
	m.counter("venue_received_total", "Application messages and Rejects received from the venue.", v.Received)
	m.counter("venue_throttled_total", "Times that the venue throttled the gateway.", v.Throttled)
	m.gauge("venue_unproved_messages", "Messages that the venue has not yet proved that it received.", float64(v.Unproved))
	m.gauge("venue_orphaned_reports", "Reports with no owner that are kept.", float64(v.Orphaned))
	m.gauge("venue_external_orders", "Live orders that reports have shown, and the gateway does not hold.", float64(len(v.External)))
	m.limits("venue", v.Limits)
}

func (m meter) strategy(s status.Strategy) {
	m.flag("strategy_logged_on", "1 while the strategy is logged on or attached.", s.Session.LoggedOn)
	m.flag("strategy_halted", "1 while the strategy is halted by name.", s.Halted)
	m.gauge("strategy_backlog_reports", "Reports not yet sent to the strategy.", float64(s.Backlog))
	m.counter("strategy_refused_logons_total", "Logons of the strategy that the gateway refused.", s.Session.RefusedLogons)
	m.limits("strategy", s.Limits)
	m.risk(s)

	m.gauge("orders_open", "Orders that are not finished.", float64(s.Open))
	m.gauge("orders_unknown", "Orders that the venue may or may not hold.", float64(s.Unknown))
	m.gauge("cancels_stuck", "Open orders that the gateway has tried to cancel in vain.", float64(s.StuckCancels))
	m.flag("quotes_stuck", "1 while the gateway cannot cancel the strategy's quotes.", s.QuotesStuck != "")
	m.counter("own_cancels_sent_total", "Cancels that the gateway made for the strategy, and sent.", s.OwnCancels)
	m.counter("requests_received_total", "Requests received from the strategy.", s.Received)
	m.counter("requests_sent_total", "Requests sent on to the venue.", s.Sent)
	m.counter("requests_netted_total", "Requests that never left because a cancel, or a later replace, met them in the queue.", s.Netted)
	for _, cause := range status.Causes {
		m.with("cause", string(cause)).counter("requests_rejected_total", "Requests that the gateway rejected.", s.Rejected[cause])
	}
	m.counter("requests_venue_rejected_total", "Requests that the venue rejected.", s.VenueRejected)
	m.gauge("requests_queued", "Requests that are waiting to leave.", float64(s.Queued))
	m.gauge("queue_oldest_wait_seconds", "How long the oldest queued request has waited.", s.OldestWait.Seconds())
	m.histogram("queue_wait_seconds", "How long sent requests waited in the queue.", s.Waits)
}

func (m meter) risk(s status.Strategy) {
	m.flag("strategy_halted_by_checks", "1 while halt_after has the strategy halted.", strings.HasPrefix(s.HaltedFor, status.HaltAfter))
	m.flag("strategy_reduce_only", "1 while the strategy's own halt lets it reduce its positions.", s.ReduceOnly)
	m.gauge("risk_unbanded_symbols", "Symbols of recent orders for which price_band has no reference price.", float64(len(s.Unbanded)))
	for _, c := range s.Checks {
		m := m.with("check", c.Key)
		m.gauge("risk_allowed", "What the risk check allows.", c.Allowed.InexactFloat64())
		if c.Used.Valid {
			m.gauge("risk_used", "How much of that is used, in the worst case.", c.Used.Decimal.InexactFloat64())
		}
	}
}

func (m meter) limits(owner string, limits []status.Limit) {
	for _, l := range limits {
		m := m.with("limit", l.Name)
		m.gauge(owner+"_limit_max_slots", "Slots that a window of the limit may hold.", float64(l.Max))
		m.gauge(owner+"_limit_used_slots", "Slots taken in the limit's fullest window.", float64(l.Used))
		m.gauge(owner+"_limit_reserved_slots", "Slots of the limit that orders may not take.", float64(l.Reserve))
		m.gauge(owner+"_limit_window_seconds", "Length of the limit's window.", l.Per.Seconds())
	}
}

// meter emits metrics that share some labels.
type meter struct {
	out            chan<- prometheus.Metric
	descs          map[string]*prometheus.Desc
	labels, values []string
}

func (m meter) with(label, value string) meter {
	n := len(m.labels)
	m.labels = append(m.labels[:n:n], label)
	m.values = append(m.values[:n:n], strings.ToValidUTF8(value, "\ufffd"))
	return m
}

func (m meter) desc(name, help string) *prometheus.Desc {
	if m.descs[name] == nil {
		m.descs[name] = prometheus.NewDesc("sluice_"+name, help, m.labels, nil)
	}
	return m.descs[name]
}

func (m meter) gauge(name, help string, value float64) {
	m.out <- prometheus.MustNewConstMetric(m.desc(name, help), prometheus.GaugeValue, value, m.values...)
}

func (m meter) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	m.gauge(name, help, value)
}

func (m meter) counter(name, help string, value uint64) {
	m.out <- prometheus.MustNewConstMetric(m.desc(name, help), prometheus.CounterValue, float64(value), m.values...)
}

func (m meter) histogram(name, help string, waits status.Waits) {
	var count uint64
	buckets := make(map[float64]uint64, len(status.WaitBounds))
	for i, n := range waits.Buckets {
		count += n
		if i < len(status.WaitBounds) {
			buckets[status.WaitBounds[i].Seconds()] = count
		}
	}
	m.out <- prometheus.MustNewConstHistogram(m.desc(name, help), count, waits.Sum.Seconds(), buckets, m.values...)
}
