package virtual

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/sim"
)

// world drives the core and the exchange from one event to the next. Its times count from the Unix
// epoch, as the exchange's do; the core's count from origin.
type world struct {
	core     *core.Core
	lines    []*line
	observer Observer

	origin, now time.Duration
	unsettled   bool          // something was submitted that has not been dispatched
	lastArrival time.Duration // of the message last sent
	events      int           // that the core has handled
	message     fix.Message

	market  *sim.Session // the other participants
	refusal []byte       // of their last order
}

func newWorld(cfg *config.Config, opts Options) (w *world, err error) {
	w = &world{observer: opts.Observer}
	if !opts.Start.IsZero() {
		w.origin = time.Duration(opts.Start.UnixNano())
	}
	w.now = w.origin
	coreOptions := core.Options{Wall: time.Unix(0, int64(w.origin)).Add, Remember: opts.Remember, Logger: opts.Logger}
	if w.observer != nil {
		coreOptions.Decided = w.decided
		coreOptions.DropReports = true
	}
	if w.core, err = core.Open(cfg, coreOptions, 0); err != nil {
		return nil, err
	}
	exchange := sim.NewVenueAt(time.Unix(0, 0))
	w.market = exchange.Open(sim.Rules{Version: fix.FIX44}, w.marketReport)
	for i, v := range cfg.Venues {
		rules := rulesOf(&v, opts.Rules)
		if err := rules.Validate(); err != nil {
			return nil, fmt.Errorf("venue %q: %w", v.Name, err)
		}
		w.lines = append(w.lines, newLine(w, v.Name, exchange, rules))
		w.lines[i].resets = rules.Profile != "" && v.Dialect().Session.ResetOnLogon
		w.core.ConnectVenue(i, w.lines[i])
		w.core.VenueLoggedOn(i, w.lines[i].epoch)
	}
	// The first logon takes no time, so the first request finds the venues ready.
	w.unsettled = true
	w.runUntil(w.now)
	for _, l := range w.lines {
		l.use(opts.Networks[l.name])
	}
	w.runUntil(w.now) // an outage may be under way
	return w, nil
}

// rulesOf returns what a venue enforces: the dialect of its profile if the simulator has that, or else its
// configured limits, unless the given rules have a dialect or limits of their own.
func rulesOf(v *config.Venue, given map[string]sim.Rules) sim.Rules {
	rules, isGiven := given[v.Name]
	dialect := sim.Profile(v.Dialect().Name)
	switch {
	case rules.Profile != "" || len(rules.Throttle.Limits) > 0:
	case dialect != sim.Standard && slices.Contains(sim.Profiles(), dialect):
		rules.Profile = dialect
	case !isGiven:
		rules.Throttle.Limits = v.Limits
	}
	rules.Version = v.BeginString
	return rules
}

func (w *world) Do(event func(*core.Core) error) error {
	w.core.Advance(w.now - w.origin)
	if err := event(w.core); err != nil {
		return err
	}
	w.settle()
	return nil
}

func (w *world) View(look func(*core.Core)) {
	w.core.Advance(w.now - w.origin)
	look(w.core)
}

func (w *world) Await(ctx context.Context, holds func(*core.Core) bool, _ <-chan struct{}) error {
	const patience = 25 * time.Hour // longer than a daily limit can hold anything up
	giveUpAt := w.now + patience
	for {
		w.core.Advance(w.now - w.origin)
		switch {
		case holds(w.core):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !w.step(giveUpAt):
			return ErrIdle
		}
	}
}

func (*world) Flush() error { return nil }

func (w *world) settle() {
	w.unsettled = false
	w.core.Advance(w.now - w.origin)
	w.core.Dispatch()
	// A commit only hands over reports and tidies up. A recording takes no reports, so a few will do.
	const eventsPerCommit = 64
	w.events++
	if w.observer == nil || w.events%eventsPerCommit == 0 {
		_ = w.core.Commit() // only a journal can fail
	}
	if w.observer != nil {
		w.observer.Settled()
	}
}

// runUntil handles every event up to a time. If that is Never, it stops once the world is quiet.
func (w *world) runUntil(limit time.Duration) {
	for more := true; more && (limit != sim.Never || !w.isQuiet()); {
		more = w.step(limit)
	}
	if limit != sim.Never {
		w.now = limit
	}
}

// isQuiet reports whether no request is queued, and no message is on its way.
func (w *world) isQuiet() bool {
	for _, l := range w.lines {
		if l.isCarrying() {
			return false
		}
	}
	return !w.unsettled && w.core.Queued() == 0
}

// step handles the next event, and reports whether there was one by the given time.
func (w *world) step(limit time.Duration) bool {
	if w.unsettled {
		w.settle()
		return true
	}
	at, venue := sim.Never, -1
	if wake := w.core.Wake(); wake != clock.Never {
		at = wake + w.origin
	}
	isQuiet := w.isQuiet()
	for i, l := range w.lines {
		if isQuiet {
			l.skipOutagesBefore(min(limit, at))
		}
		if next := l.next(); next < at || next == at && venue < 0 {
			at = next
			venue = i
		}
	}
	if at > limit || at == sim.Never {
		return false
	}
	w.now = max(w.now, at)
	if venue < 0 || w.handle(venue, at) {
		w.settle()
	}
	return true
}

// handle deals with what is due on a venue's line, and reports whether the gateway noticed it.
func (w *world) handle(venue int, due time.Duration) bool {
	l, m := w.lines[venue], &w.message
	w.core.Advance(w.now - w.origin)
	switch {
	case due == l.toVenue.Next():
		bare, seq := l.toVenue.Take()
		_ = m.Parse(bare) // the venue answers what it can read
		if w.observer != nil {
			w.observer.Arrived(venue, m)
		}
		l.receive(m, seq)
		return false
	case due != l.changeAt:
		bare, _ := l.fromVenue.Take()
		_ = m.Parse(bare) // the venue wrote it
		w.core.FromVenue(venue, m)
		if m.Type() == fix.Logout {
			l.Disconnect("")
			w.core.VenueLoggedOut(venue)
		}
	case l.up:
		_, end := l.network.Outage(due)
		l.drop(end)
		w.core.VenueLoggedOut(venue)
	default:
		l.reconnect()
		w.core.VenueLoggedOn(venue, l.epoch)
	}
	return true
}

func (w *world) trade(order *fix.Message) error {
	w.refusal = nil
	w.market.Receive(order, 0, w.now)
	if w.refusal != nil {
		return fmt.Errorf("the exchange refuses the order: %s", w.refusal)
	}
	return nil
}

func (w *world) marketReport(bare []byte) {
	const rejected = "8"
	isExecution := fix.Type(fix.Find(bare, fix.MsgType)) == fix.ExecutionReport
	if !isExecution || string(fix.Find(bare, fix.OrdStatus)) == rejected {
		w.refusal = append([]byte{}, fix.Find(bare, fix.Text)...)
	}
}
