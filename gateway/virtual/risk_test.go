package virtual_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/fixtest"
)

func limitOrder(id int, side, quantity, price string) *quickfix.Message {
	order := quickfix.NewMessage()
	order.Header.SetString(35, "D")
	order.Body.SetInt(11, id).SetString(55, "ABC").SetString(54, side).SetString(38, quantity).SetString(40, "2").SetString(44, price)
	return order
}

func TestARunawayLoopStopsAtMaxPositionAndIsHalted(t *testing.T) {
	cfg := load(t, `{ max = 50, per = "1s" }`)
	s := &cfg.Strategies[0]
	s.MaxOrderNotional = &config.Decimal{Decimal: decimal.NewFromInt(10_000)}
	s.MaxPosition = &config.Decimal{Decimal: decimal.NewFromInt(5000)}
	s.HaltAfter = &config.Rejects{Count: 10, Within: config.Duration(time.Second)}
	var log strings.Builder
	g, err := virtual.New(cfg, virtual.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	fixtest.Check(t, err)
	alpha, err := g.Attach("ALPHA")
	fixtest.Check(t, err)
	fixtest.Check(t, g.Trade("35=D|11=seller|55=ABC|54=2|38=9000000|40=2|44=100"))

	for id := range 22 * 50 {
		_, err := alpha.Send(limitOrder(id, "1", "100", "100"))
		fixtest.Check(t, err)
		g.Sleep(20 * time.Millisecond)
	}
	positions, err := g.Positions(status.Scope{})
	if err != nil || len(positions) != 1 || positions[0].Quantity.String() != "5000" || g.Stats()[0].Fills != 50 {
		t.Errorf("positions %+v, %v; the venue has %+v", positions, err, g.Stats())
	}
	if now := g.Status().Strategies[0]; !now.Halted || now.Rejected[status.Risk] != 10 || !strings.Contains(now.HaltedFor, "max_position 5000") {
		t.Errorf("status: %+v", now)
	}
	if text := log.String(); strings.Count(text, "a risk check rejected") != 1 || strings.Count(text, "halt_after 10/1s was reached") != 1 {
		t.Errorf("the log must have the first reject and the halt:\n%s", text)
	}

	fixtest.Check(t, g.Resume(status.Scope{}))
	if result, err := alpha.Send(limitOrder(-1, "2", "5000", "0.01")); err != nil || result.Rejected != 1 {
		t.Errorf("a sell of 5,000 at 0.01, after a fill at 100: %+v, %v", result, err)
	}
}
