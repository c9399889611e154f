package story

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

var typeNames = map[fix.Type]string{
	fix.NewOrderSingle: "Order", fix.NewOrderList: "List", fix.NewOrderMultileg: "Order",
	fix.OrderReplaceRequest: "Replace", fix.MultilegReplaceRequest: "Replace",
	fix.OrderCancelRequest: "Cancel", fix.OrderMassCancelRequest: "Mass cancel", fix.OrderMassCancelReport: "Mass cancel report",
	fix.OrderStatusRequest: "Status request", fix.OrderCancelReject: "Cancel or replace rejected",
	fix.Reject: "Rejected", fix.BusinessMessageReject: "Rejected",
}

// statusNames are by OrdStatus(39).
var statusNames = map[byte]string{
	'0': "New", '1': "Partially filled", '2': "Filled", '3': "Done for day", '4': "Canceled", '5': "Replaced",
	'6': "Pending cancel", '7': "Stopped", '8': "Rejected", '9': "Suspended", 'A': "Pending new", 'B': "Calculated",
	'C': "Expired", 'D': "Accepted for bidding", 'E': "Pending replace",
}

// execNames are by ExecType(150), where that says more than the status.
var execNames = map[byte]string{'5': "Replaced", 'D': "Restated", 'G': "Corrected", 'H': "Busted", 'I': "Status"}

var sideNames = map[byte]string{'1': "buy", '2': "sell", '5': "sell short"}

// Describe says in a line what a message is. The line may hold any bytes that the message does.
func Describe(m *fix.Message) string {
	line := []string{nameOf(m)}
	add := func(format string, tag fix.Tag) {
		if value := m.Get(tag); len(value) > 0 {
			line = append(line, fmt.Sprintf(format, value))
		}
	}
	add("%s", fix.ClOrdID)
	add("of %s", fix.OrigClOrdID)
	if terms := termsOf(m); terms != "" {
		line = append(line, "("+terms+")")
	}
	if isPositive(m.Get(fix.LastQty)) {
		add("traded %s", fix.LastQty)
		add("at %s", fix.LastPx)
	}
	if m.Type() == fix.ExecutionReport && !m.Is(fix.OrderID, fix.NoID) {
		add("OrderID %s", fix.OrderID)
	}
	add(`"%s"`, fix.Text)
	if m.IsResent() {
		line = append(line, "(resent)")
	}
	return strings.Join(line, " ")
}

func isPositive(quantity []byte) bool {
	value, err := fix.ParseDecimal(quantity)
	return err == nil && value.IsPositive()
}

func nameOf(m *fix.Message) string {
	if m.Type() != fix.ExecutionReport {
		return cmp.Or(typeNames[m.Type()], "35="+string(m.Type()))
	}
	status := cmp.Or(statusNames[m.Char(fix.OrdStatus)], "Report")
	if exec := execNames[m.Char(fix.ExecType)]; exec != "" && exec != status {
		return exec + ", " + strings.ToLower(status)
	}
	return status
}

func termsOf(m *fix.Message) string {
	terms := fmt.Sprintf("%s %s %s", sideNames[m.Char(fix.Side)], m.Get(fix.OrderQty), m.Get(fix.Symbol))
	if price := m.Get(fix.Price); len(price) > 0 {
		terms += " at " + string(price)
	}
	return strings.Join(strings.Fields(terms), " ")
}

// Wait says how long a request waited in the gateway, and for which limit. It is empty for other messages.
func (e Event) Wait() string {
	var parts []string
	if e.Waited > 0 {
		parts = append(parts, "after "+e.Waited.Round(time.Microsecond).String())
	}
	if e.HeldBy != "" {
		parts = append(parts, "held by "+e.HeldBy)
	}
	return strings.Join(parts, ", ")
}
