package virtual

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// Observer watches what the gateway does with a recorded flow. A recording does not react, so with an
// Observer the strategies get no reports. Its methods may call the Gateway's Now, and nothing else.
type Observer interface {
	// Decided tells, once for each of a strategy's messages, what became of it.
	Decided(d Decision)
	// Arrived sees each message as it reaches the venue at that place in the configuration.
	Arrived(venue int, m *fix.Message)
	// Settled is called when the gateway has done all that follows from an event.
	Settled()
}

// Outcome is what became of a request.
type Outcome uint8

// A netted request had no need to leave, such as an order and its cancel that met in the queue.
const (
	Sent     = Outcome(orders.OutcomeSent)
	Rejected = Outcome(orders.OutcomeRejected)
	Expired  = Outcome(orders.OutcomeExpired)
	Netted   = Outcome(orders.OutcomeNetted)
)

func (o Outcome) String() string { return orders.Outcome(o).String() }

// Decision is what became of one message.
type Decision struct {
	Ref     uint64 // as it was submitted with
	Outcome Outcome
	Cause   status.Cause // if it was rejected or has expired
	Arrives time.Time    // at the venue, if it was sent
	// HeldBy is the limit that last held it up or refused it. It is zero if the message left at once, or
	// waited only for the link.
	HeldBy Limit
}

// Limit names one limit of the configuration.
type Limit struct {
	Venue, Strategy string // whose it is: one of the two is set
	Name            string // as in the status
	Shared          string // the name under which sessions share it, if they do
}

func (w *world) decided(_ int, d core.Decision) {
	decision := Decision{Ref: d.Ref, Outcome: Outcome(d.Outcome), Cause: d.Cause}
	if decision.Outcome == Sent {
		decision.Arrives = time.Unix(0, int64(w.lastArrival))
	}
	if l := d.HeldBy; l != nil {
		decision.HeldBy = Limit{l.Owner.Venue, l.Owner.Strategy, l.Name(), l.Shared}
	}
	w.observer.Decided(decision)
}
