package terminal

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/killswitch"
)

// WriteOrders writes a list of orders for a terminal.
func WriteOrders(w io.Writer, list api.OrderList) error {
	t := newTable(w)
	t.orders(list)
	return t.Flush()
}

// WriteRemaining writes what a halt has not cancelled, and why.
func WriteRemaining(w io.Writer, left killswitch.Remaining, list api.OrderList) error {
	t := newTable(w)
	t.note(left.Open > 0, "Orders still open: %d. The gateway keeps trying to cancel them for as long as it runs.", left.Open)
	for _, v := range left.Venues {
		t.note(v.CatchingUp, "%s may hold orders that the gateway lost in a power cut. It will cancel them once that venue has reported them.", v.Name)
		t.note(v.MayHoldForgotten, mayHoldForgotten, v.Name, status.AllForgotten)
		t.note((left.Open > 0 || len(left.Quoting) > 0 || v.CatchingUp) && v.State != status.Up, "  %s is %s: %s", v.Name, v.State, causeOf(v))
	}
	for _, s := range left.Strategies {
		t.note(s.CancelWait >= time.Second, "  %s: a slot opens for its next cancel in %s", s.Name, s.CancelWait.Round(time.Second))
	}
	for _, s := range left.Quoting {
		t.row(fmt.Sprintf(quotesRest, s.Name, s.Venue, cmp.Or(s.QuotesStuck, "their cancel is not answered yet"), status.AllQuotes))
	}
	if len(list.Orders) > 0 {
		t.orders(list)
	}
	for _, v := range left.Venues {
		if len(v.External) == 0 {
			continue
		}
		t.row(fmt.Sprintf("Live at %s, and not held by the gateway; cancel them at the venue:", v.Name))
		t.row("STRATEGY", "CLORDID", "ORDERID", "SYMBOL")
		for _, o := range v.External {
			t.row(o.Strategy, o.ClOrdID, o.OrderID, o.Symbol)
		}
	}
	return t.Flush()
}

func (t table) orders(list api.OrderList) {
	t.row("STRATEGY", "VENUE", "CLORDID", "ORDERID", "SYMBOL", "SIDE", "QUANTITY", "STATE", "PRICE", "FILLED", "AGE")
	for _, o := range list.Orders {
		t.row(o.Strategy, o.Venue, o.ClOrdID, o.OrderID, o.Symbol, o.Side, o.Quantity, o.State, o.Price, o.Filled, age(o.Age))
	}
	t.note(len(list.Orders) < list.Total, "These are the first %d of %d.", len(list.Orders), list.Total)
	for _, o := range list.Orders {
		t.note(o.Stuck, "  %s %s: its cancel is stuck; the venue's last answer: %s", o.Strategy, o.ClOrdID, cmp.Or(o.LastAnswer, "none"))
		t.note(!o.Stuck && o.LastAnswer != "", "  %s %s: the venue's last answer to its cancel: %s", o.Strategy, o.ClOrdID, o.LastAnswer)
		t.note(o.NeedsOrderID, needsOrderID, o.Strategy, o.ClOrdID, o.Venue)
	}
}

// causeOf says why a venue is not up.
func causeOf(v status.Venue) string {
	switch v.State {
	case status.Paused:
		return "it has throttled the gateway"
	case status.Recovering, status.Silent:
		return "it has not answered a TestRequest"
	case status.Congested:
		return "it is not reading"
	default:
		return cmp.Or(v.Session.LastError, v.Session.LastLogout, "no cause is known")
	}
}

const mayHoldForgotten = `%[1]s reset or skipped messages after a power cut, so it may hold orders that the gateway has lost. Look for them with ` +
	`"sluice orders adopt", or at the venue. Then run, for any of its strategies: sluice orders settle STRATEGY %[2]s --gone`

const quotesRest = `%[1]s may still have quotes at %[2]s: %[3]s. Once they are gone, run: sluice orders settle %[1]s %[4]s --gone`

const needsOrderID = `  %[1]s %[2]s CANNOT BE CANCELLED and may still trade: %[3]s cancels only by OrderID, and its acknowledgement never came. ` +
	`Cancel it at the venue, or look up its OrderID there and run: sluice send %[1]s "35=H|11=CLORDID|37=ORDERID|54=SIDE|55=SYMBOL"`

// age is empty for an order from before the gateway's start, whose age is not known.
func age(d time.Duration) string {
	switch {
	case d == 0:
		return ""
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
