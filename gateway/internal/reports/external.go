package reports

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
)

// external lists the orders that reports have shown to be live, and that the gateway does not hold. A
// halt cannot cancel them, and must say so.
type external struct {
	live   map[string]listed    // by ClOrdID, or failing that OrderID
	latest map[venueName]string // the ClOrdIDs of those that have an OrderID too
	owners map[string]string    // and their strategies, by OrderID alone
	made   uint64               // numbers them
	table  record.Table
}

// venueName is how the venue knows an order. Some venues count OrderIDs for each symbol.
type venueName struct{ symbol, orderID string }

type listed struct {
	number uint64
	status.ExternalOrder
}

const (
	mostExternal = 10_000
	longestField = 256
)

func keyOf(clOrdID, orderID string) string {
	if clOrdID == "" {
		return orderLink(orderID)
	}
	return clOrdID
}

// note learns from any report, whose order is given if the gateway holds it.
func (x *external) note(report *dialect.Report, o *orders.Order) {
	isOfHeld := o != nil && o.IsOpen()
	if isOfHeld || report.Status.IsFinal() || report.Status == dialect.DoneForDay || report.Reason == dialect.UnknownOrder {
		x.forgetAll(report)
	}
}

// shown learns from a report none of whose IDs is known. owner is whose it is presumed to be, or nil.
func (x *external) shown(report *dialect.Report, owner *orders.Owner) {
	if report.Form != dialect.Execution || !report.Status.IsLive() || report.IsPending {
		return
	}
	x.forget(report.OrigClOrdID) // it was replaced
	short := func(text string) string { return text[:min(len(text), longestField)] }
	entry := status.ExternalOrder{
		ClOrdID: short(report.ClOrdID), OrderID: short(report.OrderID), Symbol: short(string(dialect.Instrument(report.Message.Body()))),
	}
	if owner != nil {
		entry.Strategy = owner.Name
	}
	if _, known := x.live[keyOf(entry.ClOrdID, entry.OrderID)]; known || len(x.live) >= mostExternal {
		return
	}
	x.made++
	x.add(listed{x.made, entry})
	x.table.Put(x.made, record.Writer(nil).String(entry.ClOrdID).String(entry.OrderID).String(entry.Symbol).String(entry.Strategy))
}

func (x *external) add(entry listed) {
	x.live[keyOf(entry.ClOrdID, entry.OrderID)] = entry
	if entry.ClOrdID != "" && entry.OrderID != "" {
		x.latest[venueName{entry.Symbol, entry.OrderID}] = entry.ClOrdID
	}
	if entry.OrderID != "" {
		x.owners[entry.OrderID] = entry.Strategy
	}
}

// latestClOrdID returns the ID of the live order that a report shows. The report may be from a log, and the
// venue may have told of a replace since.
func (x *external) latestClOrdID(report *dialect.Report) string {
	id := report.PresentClOrdID()
	if _, isCurrent := x.live[id]; isCurrent {
		return id
	}
	return cmp.Or(x.latest[venueName{string(dialect.Instrument(report.Message.Body())), report.OrderID}], id)
}

func (x *external) forgetAll(report *dialect.Report) {
	if len(x.live) > 0 {
		x.forget(report.ClOrdID)
		x.forget(report.OrigClOrdID)
		x.forget(orderLink(report.OrderID))
	}
}

func (x *external) forget(key string) bool {
	entry, known := x.live[key]
	if !known {
		return false
	}
	delete(x.live, key)
	delete(x.owners, entry.OrderID)
	x.table.Delete(entry.number)
	if name := (venueName{entry.Symbol, entry.OrderID}); x.latest[name] == key {
		delete(x.latest, name)
	}
	return true
}

func (x *external) restore(table record.Table, in *record.Decoder) {
	x.table = table
	x.live = map[string]listed{}
	x.owners = map[string]string{}
	x.latest = map[venueName]string{}
	for number := range in.All(table) {
		entry := status.ExternalOrder{ClOrdID: in.Text(), OrderID: in.Text(), Symbol: in.Text(), Strategy: in.Text()}
		x.add(listed{number, entry})
		x.made = number
	}
}

// External returns the oldest external orders of each strategy, so that one strategy's do not hide another's
// from a halt.
func (rt *Router) External() []status.ExternalOrder {
	const shown = 100
	all := slices.SortedFunc(maps.Values(rt.external.live), func(a, b listed) int { return cmp.Compare(a.number, b.number) })
	oldest := []status.ExternalOrder{}
	counts := map[string]int{}
	for _, entry := range all {
		counts[entry.Strategy]++
		if counts[entry.Strategy] <= shown {
			oldest = append(oldest, entry.ExternalOrder)
		}
	}
	return oldest
}

// ExternalOwner names the strategy that is presumed to own the external order with an ID of a kind, if any is.
func (rt *Router) ExternalOwner(kind fix.Tag, id string) (strategy string) {
	switch kind {
	case fix.ClOrdID:
		return rt.external.live[id].Strategy
	case fix.OrderID:
		return rt.external.owners[id]
	default:
		return ""
	}
}

// ForgetExternal takes an operator's word that an external order is gone, and reports whether there was one
// with that ClOrdID or OrderID.
func (rt *Router) ForgetExternal(id string) bool {
	return rt.external.forget(id) || rt.external.forget(orderLink(id))
}
