package risk

import (
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
)

// desk is a checker with an order book, and no core. The core's transcripts tell the rules; these tests
// are of what they cost.
type desk struct {
	*Checker
	book *orders.Book
}

func newDesk(cfg config.Strategy) desk {
	now := clock.New(0, nil)
	book := orders.NewShared(now, 10).NewBook(dialect.New(&config.Venue{BeginString: fix.FIX44}, dialect.NewIDs(now.Wall)))
	c := NewMarket(now).NewChecker(book.AddOwner(0, "A", ""), 0)
	book.Restore(record.Discard{}, new(record.Decoder), "X", nil)
	c.Configure(&cfg, false)
	return desk{c, book}
}

// enter returns a request for an order that is yet to be checked.
func (d desk) enter(id, symbol int) *orders.Request {
	message := fix.Pipes("35=D|54=1|38=10|40=2|44=1.50|55=S" + strconv.Itoa(symbol))
	o := d.book.NewOrder(d.owner, orders.Details{ID: strconv.Itoa(id), Terms: d.book.TermsOf(message), Price: "1.50"})
	return d.book.NewRequest(o, orders.Draft{Type: fix.NewOrderSingle, ID: o.ID(), Message: message, MayTrade: true})
}

var wide = &config.Decimal{Decimal: decimal.NewFromInt(1e12)}

func TestKeysThatAreNotSetCostNothing(t *testing.T) {
	d := newDesk(config.Strategy{})
	r := d.enter(1, 1)
	allocations := testing.AllocsPerRun(10, func() {
		d.Review(r.Order())
		if err := d.Check(r); err != nil {
			t.Error(err)
		}
	})
	if allocations > 0 || d.stakes != nil || len(d.holdings.bySymbol) > 0 {
		t.Errorf("%v allocations, %d stakes, %d holdings", allocations, len(d.stakes), len(d.holdings.bySymbol))
	}
}

func TestSymbolsAreBounded(t *testing.T) {
	d := newDesk(config.Strategy{MaxPosition: wide})
	for n := range mostSymbols + 10 {
		symbol := "S" + strconv.Itoa(n)
		if err := d.market.SetPrice(symbol, one); err != nil {
			t.Fatal(err)
		}
		if err := d.SetPosition(symbol, one, decimal.Zero); (err != nil) != (n >= mostSymbols) {
			t.Fatalf("position %d: %v", n, err)
		}
	}
	if err := d.Check(d.enter(1, 0)); err != nil {
		t.Errorf("an order in a symbol that is held: %v", err)
	}
	further := d.enter(2, -1)
	if err := d.Check(further); err == nil || !strings.Contains(err.Error(), "at most 100000 symbols") {
		t.Errorf("an order in a further symbol: %v", err)
	}
	d.book.Reject(further, orders.Refusal{})
	d.Review(further.Order())
	if prices, holdings := len(d.market.prices.bySymbol), len(d.holdings.bySymbol); prices != mostSymbols || holdings != mostSymbols {
		t.Errorf("%d prices and %d holdings", prices, holdings)
	}
	if d.market.prices.of("S0") != nil || len(d.holdings.unpriced) > 0 {
		t.Error("the oldest price must give way, and its position keep its value")
	}
}

func TestFillsAreForgottenButStayCounted(t *testing.T) {
	d := newDesk(config.Strategy{})
	fills := 2 * d.ledger.most
	for n := range fills {
		fill := dialect.Trade{Kind: dialect.Fill, ExecID: "E" + strconv.Itoa(n), Qty: one, Price: "1", CumQty: decimal.NewNullDecimal(one)}
		d.market.Count(orders.Trade{Trade: fill, Owner: d.owner, Symbol: "S", Direction: dialect.Buy, OrderID: strconv.Itoa(n), Key: orders.Key(n + 1), IsHeld: true})
	}
	l := &d.ledger
	if kept := max(l.entries.Len(), l.byKey.Len(), l.byName.Len(), len(l.executions)); kept != l.most {
		t.Errorf("%d are kept, want %d", kept, l.most)
	}
	if position := d.Positions(nil, "X")[0].Quantity; position.IntPart() != int64(fills) {
		t.Errorf("the position is %s, want %d", position, fills)
	}
}

func TestANumberThatNoMessageCouldHoldIsRefusedAtOnce(t *testing.T) {
	d := newDesk(config.Strategy{})
	huge := decimal.New(1, 999_999_999)
	if d.market.SetPrice("S", huge) == nil || d.SetPosition("S", huge, one) == nil || d.SetPosition("S", one, huge) == nil {
		t.Error("it was taken")
	}
}
