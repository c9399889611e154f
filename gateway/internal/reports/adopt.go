package reports

import (
	"fmt"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// LatestClOrdID returns the ID of the live order that a report shows. The report may be from a log, and the
// venue may have told of a replace since.
func (rt *Router) LatestClOrdID(report *dialect.Report) string {
	id := report.PresentClOrdID()
	if _, isCurrent := rt.external.live[id]; isCurrent || report.OrderID == "" {
		return id
	}
	symbol := string(dialect.Instrument(report.Message.Body()))
	for _, shown := range rt.external.live {
		if shown.OrderID == report.OrderID && shown.Symbol == symbol && shown.ClOrdID != "" {
			return shown.ClOrdID
		}
	}
	return id
}

// ObstacleToAdopting says why a strategy cannot be given the live order that a report shows, if it cannot.
func (rt *Router) ObstacleToAdopting(owner *orders.Owner, report *dialect.Report) string {
	id := rt.LatestClOrdID(report)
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
	id := rt.LatestClOrdID(report)
	rt.book.Adopt(owner, id, report)
	rt.external.forget(id)
	rt.external.forgetAll(report)
}
