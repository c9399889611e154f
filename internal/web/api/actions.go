// Package api is what the gateway's HTTP server and its client agree on: the control actions, the
// answers, and the files in the data directory by which the client finds the server.
package api

import (
	"errors"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/status"
)

// Controls are the calls that change a gateway. Their errors are shown to the operator.
type Controls interface {
	Halt(scope status.Scope, cancelOpen bool) error
	HaltReduceOnly(scope status.Scope, cancelOpen bool) error
	Resume(scope status.Scope) error
	Cancel(strategy, clOrdID string) error
	Settle(strategy, clOrdID string, open bool) error
	SetSeq(session status.Scope, nextOut, nextIn int) error
	SetPosition(strategy, symbol string, quantity, multiplier decimal.Decimal) error
	SetPrice(venue, symbol string, price decimal.Decimal) error
	Reload() error
}

// Action is something that an operator does to a gateway. It is posted as JSON to /control/NAME.
type Action interface {
	name() string
	apply(Controls) error
}

// Name returns the action's name, for the log.
func Name(a Action) string { return a.name() }

// Path returns the path to which the action is posted.
func Path(a Action) string { return "/control/" + a.name() }

// Apply performs the action.
func Apply(a Action, g Controls) error { return a.apply(g) }

// Halt rejects a scope's new orders and replaces, queued ones included. Cancels still pass.
type Halt struct {
	status.Scope
	Cancel     bool `json:"cancel,omitempty"`      // also cancel its open orders
	ReduceOnly bool `json:"reduce_only,omitempty"` // let orders pass that only reduce a position
}

func (Halt) name() string { return "halt" }

func (a Halt) apply(g Controls) error {
	if a.ReduceOnly {
		return g.HaltReduceOnly(a.Scope, a.Cancel)
	}
	return g.Halt(a.Scope, a.Cancel)
}

// Resume lifts the halts on a scope and on everything within it.
type Resume struct{ status.Scope }

func (Resume) name() string             { return "resume" }
func (a Resume) apply(g Controls) error { return g.Resume(a.Scope) }

// Cancel cancels one order.
type Cancel struct {
	Strategy string `json:"strategy"`
	ClOrdID  string `json:"cl_ord_id"`
}

func (Cancel) name() string             { return "cancel" }
func (a Cancel) apply(g Controls) error { return g.Cancel(a.Strategy, a.ClOrdID) }

// Settle tells the gateway what became of an unknown order.
type Settle struct {
	Strategy string `json:"strategy"`
	ClOrdID  string `json:"cl_ord_id"`
	As       string `json:"as"` // "open" if the venue holds the order, or "gone"
}

func (Settle) name() string { return "settle" }

func (a Settle) apply(g Controls) error {
	if a.As != "open" && a.As != "gone" {
		return fmt.Errorf("an order is settled as open or gone, not as %q", a.As)
	}
	return g.Settle(a.Strategy, a.ClOrdID, a.As == "open")
}

// SetSeq sets the sequence numbers of a session that is logged out. Zero leaves a number as it is.
type SetSeq struct {
	status.Scope
	NextOut int `json:"next_out,omitempty"`
	NextIn  int `json:"next_in,omitempty"`
}

func (SetSeq) name() string { return "seq" }

func (a SetSeq) apply(g Controls) error {
	if min(a.NextOut, a.NextIn) < 0 || max(a.NextOut, a.NextIn) == 0 {
		return errors.New("sequence numbers count from 1")
	}
	return g.SetSeq(a.Scope, a.NextOut, a.NextIn)
}

// Reload makes the gateway read its configuration file again.
type Reload struct{}

func (Reload) name() string           { return "reload" }
func (Reload) apply(g Controls) error { return g.Reload() }
