package web

import (
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

func TestHistoryIsBoundedAndFollowsReloads(t *testing.T) {
	var h history
	record := func(second int, limit string) {
		h.record(status.Gateway{
			Time:       time.Unix(int64(second), 0),
			Venues:     []status.Venue{{Name: "exch", Limits: []status.Limit{{Name: limit, Used: second}}}},
			Strategies: []status.Strategy{{Venue: "exch", Queued: 2}, {Venue: "exch", Queued: 3}},
		})
	}
	points := func(limit string, after int64) []point {
		all := h.after(after)
		if i := slices.IndexFunc(all, func(s series) bool { return s.Limit == limit }); i >= 0 {
			return all[i].Points
		}
		return nil
	}
	for second := 1; second <= 1000; second++ {
		record(second, "50/1s")
	}
	if got := points("50/1s", 0); len(got) != 300 || got[0] != (point{701_000, 701}) {
		t.Errorf("kept %v", got)
	}
	if got := points("", 998_000); !slices.Equal(got, []point{{999_000, 5}, {1000_000, 5}}) {
		t.Errorf("the queue's latest points are %v", got)
	}
	record(1001, "20/1s")
	if old, added := points("50/1s", 0), points("20/1s", 0); old != nil || len(added) != 1 {
		t.Errorf("after a reload: %v and %v", old, added)
	}
}
