package virtual_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/fixtest"
)

// withOrders returns a gateway whose strategies A, B and C have each sent so many orders.
func withOrders(t *testing.T, limit config.Limit, orders ...int) *virtual.Gateway {
	t.Helper()
	g, err := virtual.New(&config.Config{
		Venues:     []config.Venue{{Name: "exch", BeginString: fix.FIX44, SenderCompID: "FIRM", TargetCompID: "EXCH", Limits: []config.Limit{limit}}},
		Strategies: []config.Strategy{{Name: "A", IDPrefix: "x-"}, {Name: "B", IDPrefix: "y-"}, {Name: "C", IDPrefix: "z-"}},
	}, virtual.Options{})
	fixtest.Check(t, err)
	for strategy, n := range orders {
		for _, order := range fixtest.Orders("o", n) {
			var m fix.Message
			fixtest.Check(t, m.Parse(fix.Pipes(order)))
			g.Submit(strategy, &m, 0)
		}
	}
	g.Sleep(time.Millisecond)
	return g
}

func TestALimitIsFullWhenNoFurtherOrderFits(t *testing.T) {
	second := config.Duration(time.Second)
	for _, limit := range []config.Limit{
		{Max: 10, Per: second},
		{Max: 10, Per: second, Reserve: 3},
		{Max: 10, Per: second, Weights: map[fix.Type]int{fix.NewOrderSingle: 4}},
		{Max: 11, Per: config.Duration(time.Hour)}, // with the default reserve
	} {
		for n := 1; n < 12; n++ {
			g := withOrders(t, limit, n)
			oneMore := withOrders(t, limit, n+1)
			fits := oneMore.Status().Venues[0].Sent > g.Status().Venues[0].Sent
			if use := g.Status().Venues[0].Limits[0]; use.Full == fits {
				t.Errorf("after %d orders it shows %+v, and whether another fits is %t", n, use, fits)
			}
		}
	}
}

func TestFindingOrdersAcrossStrategies(t *testing.T) {
	g := withOrders(t, config.Limit{Max: 10_000, Per: config.Duration(time.Second)}, 1000, 0, 3)
	for _, c := range []struct {
		query status.OrderQuery
		want  string
	}{
		{status.OrderQuery{Most: 2}, "1003: A o1, A o2"},
		{status.OrderQuery{Most: 3, FromStrategy: "A", FromNumber: 1000}, "1003: A o1000, C o1, C o2"},
		{status.OrderQuery{Most: 1, FromStrategy: "B"}, "1003: C o1"},
		{status.OrderQuery{Most: 9, FromStrategy: "C", FromNumber: 4}, "1003: "},
		{status.OrderQuery{Most: 9, Search: "o3", FromStrategy: "A", FromNumber: 399}, "112: A o399, C o3"},
		{status.OrderQuery{Most: 9, Search: "x-"}, "0: "}, // the strategy never sees its prefix
		{status.OrderQuery{Most: 1, Search: "BC", Scope: status.Scope{Strategy: "C"}}, "3: C o1"},
		{status.OrderQuery{Most: 9, Unknown: true, Stuck: true}, "0: "},
		{status.OrderQuery{}, "1003: "},
	} {
		orders, total, err := g.FindOrders(c.query)
		fixtest.Check(t, err)
		var names []string
		for _, o := range orders {
			names = append(names, o.Strategy+" "+o.ClOrdID)
		}
		if got := fmt.Sprint(total, ": ", strings.Join(names, ", ")); got != c.want {
			t.Errorf("%+v finds %s, want %s", c.query, got, c.want)
		}
	}
	if _, _, err := g.FindOrders(status.OrderQuery{FromStrategy: "D"}); err == nil {
		t.Error("a list started at a strategy that does not exist")
	}
}
