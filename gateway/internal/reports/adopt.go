package reports

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// ObstacleToAdopting says why a strategy cannot be given the live order that a report shows, if it cannot.
func (rt *Router) ObstacleToAdopting(owner *orders.Owner, report *dialect.Report) string {
	id := report.PresentClOrdID()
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

// Adopt gives a strategy an order to which there is no obstacle.
func (rt *Router) Adopt(owner *orders.Owner, report *dialect.Report) {
	rt.book.Adopt(owner, report)
	rt.external.forgetAll(report)
}
