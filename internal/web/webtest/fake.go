// Package webtest has a fake gateway, a real one and a server, for the tests of web and its parts.
package webtest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/status"
)

// Text that a peer might choose.
const (
	Markup  = `<img src=x onerror="document.title='taken'">`
	control = "\x1b[2J\u009b\u202e\n\xff"
)

// Fake is a gateway in every kind of trouble at once, which notes the control calls that it gets.
type Fake struct {
	mu      sync.Mutex
	State   status.Gateway
	orders  []status.Order
	calls   []string
	Refusal error // the answer to every control call
}

// NewFake returns a fake with two venues and two strategies.
func NewFake() *Fake {
	var waits status.Waits
	for _, wait := range []time.Duration{0, 0, 0, 200 * time.Millisecond, 2 * time.Minute} {
		waits.Add(wait)
	}
	return &Fake{
		State: status.Gateway{
			Started: time.Now().Add(-time.Hour),
			Venues: []status.Venue{{
				Name: "exch", State: status.Up, Sent: 5, Received: 9,
				Session: status.Session{LoggedOn: true, NextOut: 8, NextIn: 12},
				Limits: []status.Limit{
					{Name: "50/1s", Max: 50, Per: time.Second, Used: 45, Reserve: 5, Full: true},
					{Name: "10/1s by symbol", Max: 10, Per: time.Second, Used: 3, Key: Markup + control},
				},
				Orphaned: 1, Orphans: []string{"35=8|58=" + Markup},
				External: []status.ExternalOrder{{ClOrdID: "X1", OrderID: "9", Symbol: "IBM"}},
			}, {
				Name: "backup", State: status.Down, Throttled: 2,
				Session: status.Session{NextOut: 1, NextIn: 1, LastLogout: Markup + control, LastError: "connection refused"},
			}},
			Strategies: []status.Strategy{{
				Name: "ALPHA", Venue: "exch", Session: status.Session{LoggedOn: true, NextOut: 30, NextIn: 132},
				Limits: []status.Limit{{Name: "500/1m", Max: 500, Per: time.Minute, Used: 5}},
				Queued: 120, OldestWait: 1200 * time.Millisecond, WaitingFor: "limit 50/1s is full",
				Open: 2, Unknown: 1, Received: 132, Sent: 5, Waits: waits,
				Rejected:     map[status.Cause]uint64{status.Expired: 4, status.Risk: 3},
				StuckCancels: 1, OwnCancels: 6, VenueRejected: 8, LastVenueReject: Markup + control,
				Checks: []status.Check{
					{Key: "price_band", Allowed: decimal.NewFromInt(5), Unit: "%"},
					{Key: "max_position", Allowed: decimal.NewFromInt(5000), Used: decimal.NewNullDecimal(decimal.New(45005, -1)), Symbol: Markup + control},
				},
				Unbanded: []string{"MSFT"},
			}, {
				Name: "BETA", Venue: "backup", Embedded: true, Halted: true, Backlog: 7, Blocked: "limit 9/24h is full",
				HaltedFor: "halt_after 10/1s was reached",
			}},
		},
		orders: []status.Order{
			{
				Strategy: "ALPHA", Venue: "exch", ClOrdID: "A1", OrderID: "7", Symbol: Markup + control, Side: "1", Quantity: "100", State: "cancelling",
				Number: 1, Price: "1.50", Filled: "40", Age: 3 * time.Second, Stuck: true, LastAnswer: Markup + control,
			},
			{Strategy: "ALPHA", Venue: "exch", ClOrdID: "A2", Symbol: "MSFT", Side: "2", Quantity: "0.50", State: "unknown", Number: 2},
		},
	}
}

// Change runs change under the fake's lock.
func (f *Fake) Change(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// Status returns State.
func (f *Fake) Status() (now status.Gateway) {
	f.Change(func() {
		now = f.State
		now.Time = time.Now()
		now.Venues = slices.Clone(now.Venues)
		now.Strategies = slices.Clone(now.Strategies)
	})
	return now
}

// FindOrders lists the fake's orders. Of the query it heeds only Unknown and Most.
func (f *Fake) FindOrders(q status.OrderQuery) ([]status.Order, int, error) {
	orders := slices.DeleteFunc(slices.Clone(f.orders), func(o status.Order) bool { return q.Unknown && o.State != "unknown" })
	return orders[:min(q.Most, len(orders))], len(orders), nil
}

func (f *Fake) note(format string, args ...any) (err error) {
	f.Change(func() {
		f.calls = append(f.calls, fmt.Sprintf(format, args...))
		err = f.Refusal
	})
	return err
}

// Halt notes the call.
func (f *Fake) Halt(s status.Scope, cancel bool) error { return f.note("halt %q %t", s, cancel) }

// HaltReduceOnly notes the call.
func (f *Fake) HaltReduceOnly(s status.Scope, cancel bool) error {
	return f.note("reduce only %q %t", s, cancel)
}

// Positions lists none.
func (*Fake) Positions(status.Scope) ([]status.Position, error) { return nil, nil }

// SetPosition notes the call.
func (f *Fake) SetPosition(strategy, symbol string, quantity, multiplier decimal.Decimal) error {
	return f.note("position %s %s %s %s", strategy, symbol, quantity, multiplier)
}

// SetPrice notes the call.
func (f *Fake) SetPrice(venue, symbol string, price decimal.Decimal) error {
	return f.note("price %s %s %s", venue, symbol, price)
}

// Resume notes the call.
func (f *Fake) Resume(s status.Scope) error { return f.note("resume %q", s) }

// Cancel notes the call.
func (f *Fake) Cancel(strategy, id string) error { return f.note("cancel %s %s", strategy, id) }

// Reload notes the call.
func (f *Fake) Reload() error { return f.note("reload") }

// Settle notes the call.
func (f *Fake) Settle(strategy, id string, open bool) error {
	return f.note("settle %s %s %t", strategy, id, open)
}

// SetSeq notes the call.
func (f *Fake) SetSeq(s status.Scope, out, in int) error { return f.note("seq %q %d %d", s, out, in) }

// Called returns the calls so far.
func (f *Fake) Called() (calls string) {
	f.Change(func() { calls = strings.Join(f.calls, "; ") })
	return calls
}
