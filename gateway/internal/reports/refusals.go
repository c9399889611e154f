package reports

import (
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// Verdicts are told what the venue makes of requests.
type Verdicts struct {
	Accepted, Refused func(*orders.Request)
	Ended             func(*orders.Order) // it is filled, cancelled, expired or gone
}

// tellVerdict follows an ExecutionReport of an order that was in the given state. named may be nil.
func (rt *Router) tellVerdict(o *orders.Order, before orders.State, named *orders.Request, report *dialect.Report) {
	if report.IsRefusal || report.Exec == dialect.StatusAnswer {
		return
	}
	if named != nil && named.Stage() == orders.Done {
		rt.Verdicts.Accepted(named)
	}
	if before != orders.Over && o.State() == orders.Over {
		rt.Verdicts.Ended(o)
	}
}

// tellIfGone follows a refusal that may have shown the end of an order that was in the given state.
func (rt *Router) tellIfGone(o *orders.Order, before orders.State) {
	if before.IsOpen() && !o.IsOpen() && !o.IsStandIn() {
		rt.Verdicts.Ended(o)
	}
}

// Refusals tells an operator of the requests of one strategy that the venue has refused in this run.
type Refusals struct {
	Count uint64
	Last  string // the venue's text
}

// Refusals returns those of a strategy.
func (rt *Router) Refusals(owner *orders.Owner) Refusals { return rt.refusals[owner] }

// countRefusal counts a report about an order if it refuses a request, other than one for its status.
func (rt *Router) countRefusal(o *orders.Order, report *dialect.Report) {
	refuses := report.IsRefusal && report.Exec != dialect.StatusAnswer || report.Form == dialect.ListReject
	if !refuses {
		return
	}
	rt.refusals[o.Owner()] = Refusals{rt.refusals[o.Owner()].Count + 1, report.ShortText()}
	if r := rt.refusedRequest(report); r != nil {
		rt.Verdicts.Refused(r)
	}
}
