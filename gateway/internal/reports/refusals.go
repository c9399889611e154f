package reports

import (
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// Refusals tells an operator of the requests of one strategy that the venue has refused in this run.
type Refusals struct {
	Count uint64
	Last  string // the venue's text
}

// Refusals returns those of a strategy.
func (rt *Router) Refusals(owner *orders.Owner) Refusals { return rt.refusals[owner] }

// countRefusal counts a report about an order if it refuses a request, other than one for its status.
func (rt *Router) countRefusal(o *orders.Order, report *dialect.Report) {
	const longest = 200
	refuses := report.IsRefusal && report.Exec != dialect.StatusAnswer || report.Form == dialect.ListReject
	if refuses {
		text := report.Text()
		rt.refusals[o.Owner()] = Refusals{rt.refusals[o.Owner()].Count + 1, text[:min(len(text), longest)]}
	}
}
