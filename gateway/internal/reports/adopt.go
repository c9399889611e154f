package reports

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// Adopt gives a strategy the live order that a report shows, unless it is only to check. It returns the
// order's ClOrdID, and why the strategy cannot have it, if it cannot.
func (rt *Router) Adopt(owner *orders.Owner, report *dialect.Report, onlyCheck bool) (id, obstacle string) {
	id = rt.external.latestClOrdID(report)
	obstacle = rt.obstacleToAdopting(owner, id, report)
	if obstacle == "" && !onlyCheck {
		rt.book.Adopt(owner, id, report)
		rt.external.forget(id)
		rt.external.forgetAll(report)
		rt.recovery.ReconcileAll() // in case the report is old
	}
	return id, obstacle
}

func (rt *Router) obstacleToAdopting(owner *orders.Owner, id string, report *dialect.Report) string {
	known := rt.book.Lookup(fix.ClOrdID, id)
	if known.Order == nil && !known.EndedOrder() {
		known = rt.book.LookupOrderID(report.OrderID, report.Message.Get(fix.Symbol))
	}
	switch {
	case id == "":
		return "it has no ClOrdID"
	case known.Order != nil && known.Order.IsOpen():
		return fmt.Sprintf("%s holds it already", known.Owner.Name)
	case known.Order != nil:
		return "a request about it is under way"
	case known.EndedOrder():
		return "the gateway has seen it end"
	case rt.isKnownElsewhere(report):
		return "another venue session holds it"
	case !owner.MayHaveSent(id):
		return "its ClOrdID lacks the strategy's id_prefix"
	}
	return ""
}
