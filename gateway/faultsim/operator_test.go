package faultsim

import (
	"math"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/status"
)

var operatorActions = part{
	events: []event{"halts", "cancels by the operator"},
	add: func(w *world) {
		w.addFault("operator", func() {
			g := w.gateway
			switch {
			case g.journal == nil:
			case w.chance(0.25):
				g.haltAndResume()
			default:
				g.cancelOne()
			}
		})
	},
}

func (g *gateway) openOrders() []status.Order {
	orders, _, err := g.at().Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	return orders
}

func (g *gateway) haltAndResume() {
	g.note("halts")
	orders := g.openOrders()
	must(g.core.Halt(status.Scope{}, true))
	must(g.core.Resume(status.Scope{}))
	g.onResume.fire(g)
	g.concludeCommand(orders...)
}

func (g *gateway) cancelOne() {
	if orders := g.openOrders(); len(orders) > 0 {
		o := pick(g.world, orders...)
		g.note("cancels by the operator")
		g.trace("*", o.ClOrdID)
		must(g.core.Cancel(o.Strategy, o.ClOrdID))
		g.concludeCommand(o)
	}
}

// reload changes the configuration. A gateway that is down reads it as it starts.
func (g *gateway) reload(cfg *config.Config) {
	g.adopt(cfg)
	if g.journal != nil {
		must(g.at().Reconfigure(g.toldConfig()))
		g.concludeCommand()
	}
}

// concludeCommand flushes an operator's command, after which the orders that it covers must be cancelled.
func (g *gateway) concludeCommand(covered ...status.Order) {
	g.core.MustNotBeLost()
	must(g.core.Commit())
	must(g.journal.Flush())
	g.commits = nil
	for _, o := range covered {
		g.expectCancel(g.byID[o.ClOrdID].order)
	}
	g.step()
}
