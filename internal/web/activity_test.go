package web

import (
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

func TestActivityIsTheGrowthOverEachSpan(t *testing.T) {
	var a activity
	record := func(second int64, sent uint64) {
		a.record(status.Gateway{
			Time:   time.Unix(second, 0),
			Venues: []status.Venue{{Sent: sent}, {Sent: sent}},
			Strategies: []status.Strategy{{
				Name: "ALPHA", Sent: sent, OwnCancels: 2 * sent, Rejected: map[status.Cause]uint64{status.Risk: sent, status.Expired: 7},
			}},
		})
	}
	expect := func(span string, seconds float64, sent uint64) {
		t.Helper()
		got := a.recent()[span]
		alpha := got.Strategies["ALPHA"]
		if got.Seconds != seconds || got.Sent != 2*sent || alpha.Sent != 3*sent || alpha.Rejected[status.Risk] != sent || alpha.Rejected[status.Expired] != 0 {
			t.Errorf("over %s: %+v", span, got)
		}
	}
	for second := range int64(4) {
		record(second, 5*uint64(second))
	}
	expect("1s", 1, 5)
	expect("1m", 3, 15)
	for second := int64(4); second < 1000; second++ {
		record(second, 5*uint64(second))
	}
	expect("10s", 10, 50)
	expect("1m", 60, 300)
	if len(a.samples) != 61 {
		t.Errorf("%d samples are kept", len(a.samples))
	}
	record(1000, 3)
	expect("10s", 10, 3)
}
