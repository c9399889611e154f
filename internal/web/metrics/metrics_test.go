package metrics_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/webtest"
)

func TestMetrics(t *testing.T) {
	g := webtest.NewFake()
	g.State.Strategies[1].Name = "B\xff\"\n"
	text := webtest.Scrape(t, webtest.Serve(t, g, web.Options{}))
	webtest.Contains(t, text,
		`sluice_venue_state{state="down",venue="backup"} 1`,
		`sluice_venue_state{state="up",venue="backup"} 0`,
		`sluice_venue_limit_used_slots{limit="10/1s by symbol",venue="exch"} 3`,
		`sluice_strategy_limit_window_seconds{limit="500/1m",strategy="ALPHA",venue="exch"} 60`,
		`sluice_requests_rejected_total{cause="expired",strategy="ALPHA",venue="exch"} 4`,
		`sluice_requests_rejected_total{cause="halted",strategy="ALPHA",venue="exch"} 0`,
		`sluice_queue_wait_seconds_bucket{strategy="ALPHA",venue="exch",le="0"} 3`,
		`sluice_queue_wait_seconds_bucket{strategy="ALPHA",venue="exch",le="60"} 4`,
		`sluice_risk_used{check="max_position",strategy="ALPHA",venue="exch"} 4500.5`,
		`sluice_risk_allowed{check="price_band",strategy="ALPHA",venue="exch"} 5`,
		`sluice_strategy_halted_by_checks{strategy="ALPHA",venue="exch"} 0`,
		"sluice_strategy_halted_by_checks{strategy=\"B\ufffd\\\"\\n\",venue=\"backup\"} 1",
		`sluice_queue_wait_seconds_count{strategy="ALPHA",venue="exch"} 5`,
		`sluice_queue_wait_seconds_sum{strategy="ALPHA",venue="exch"} 120.2`,
		"sluice_strategy_halted{strategy=\"B\ufffd\\\"\\n\",venue=\"backup\"} 1",
	)
	if strings.Contains(text, "onerror") {
		t.Error("a peer's text is a label")
	}
}

func TestTheAlertRulesAndTheManualNameTheMetricsThatExist(t *testing.T) {
	names := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`sluice_\w+`).FindAllString(text, -1))))
	}
	namesIn := func(path string) []string {
		text, err := os.ReadFile(path)
		fixtest.Check(t, err)
		return names(string(text))
	}
	text := webtest.Scrape(t, webtest.Serve(t, webtest.NewFake(), web.Options{}))
	served := names(strings.Join(regexp.MustCompile(`# TYPE .*`).FindAllString(text, -1), "\n"))
	if documented := namesIn("../../../docs/operations.md"); !slices.Equal(documented, served) {
		t.Errorf("documented: %s\nserved: %s", documented, served)
	}
	for _, name := range namesIn("../../../deploy/alerts.yml") {
		if !slices.Contains(served, name) {
			t.Errorf("an alert uses %s, which is not served", name)
		}
	}
}
