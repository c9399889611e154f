package metrics_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web/webtest"
)

func TestMetricsAgreeWithTheVenueAndTheStrategies(t *testing.T) {
	l := webtest.StartLive(t, webtest.LiveOptions{})
	traders := map[string]*webtest.Trader{"ALPHA": l.Trade("ALPHA", 300), "BETA": l.Trade("BETA", 40)}
	fixtest.Await(t, "orders expire", func() bool {
		webtest.Scrape(t, l.Site)
		return traders["ALPHA"].Rejected.Load() > 0
	})
	for _, tr := range traders {
		tr.StopSending()
	}
	for _, tr := range traders {
		fixtest.Await(t, "every order is answered", func() bool { return tr.Accepted.Load()+tr.Rejected.Load() == tr.Sent.Load() })
	}

	_, err := l.Client.Status(t.Context()) // takes a new sample
	fixtest.Check(t, err)
	text := webtest.Scrape(t, l.Site)
	counted := l.Venue.Stats()[0]
	expect := func(metric, label string, want int64) {
		t.Helper()
		series := regexp.MustCompile(`(?m)^`+metric+`\{.*`+label+`.*\} (\d+)$`).FindAllStringSubmatch(text, -1)
		var got int64
		for _, match := range series {
			n, err := strconv.ParseInt(match[1], 10, 64)
			fixtest.Check(t, err)
			got += n
		}
		if got != want || series == nil {
			t.Errorf("%s %s adds up to %d in %d series, want %d", metric, label, got, len(series), want)
		}
	}
	expect("sluice_venue_sent_total", "exch", int64(counted.Messages))
	expect("sluice_venue_received_total", "exch", int64(counted.Messages))
	expect("sluice_venue_throttled_total", "exch", int64(counted.Breaches))
	expect("sluice_venue_limit_used_slots", "5000/1m", int64(counted.Messages))
	expect("sluice_orders_open", "exch", int64(counted.Open))
	for name, tr := range traders {
		expect("sluice_requests_received_total", name, tr.Sent.Load())
		expect("sluice_requests_sent_total", name, tr.Accepted.Load())
		expect("sluice_queue_wait_seconds_count", name, tr.Accepted.Load())
		expect("sluice_requests_rejected_total", name, tr.Rejected.Load())
		expect("sluice_requests_queued", name, 0)
	}
}
