// Package throttle keeps the limits: which windows count a message, when they have room for it, and
// when its slots are free again. Every message that leaves passes CheckRateLimit, in counter.go.
//
// A slot is freed one window after the venue has proved that it got the message. The throttle knows
// what the gateway sent itself; what it cannot know it assumes, and assumed use holds up orders, but a
// cancel for a second at most.
package throttle

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/status"
)

// Throttle holds the limits of all venue sessions, since sessions may share one. It is not safe for
// concurrent use.
type Throttle struct {
	clock    *clock.Clock
	remote   Remote // nil: limits are shared within the process
	sessions []*Session
	senders  []*Sender
	eased    []Window
}

// New returns a throttle with a session for each venue of cfg. It has no limits until Configure.
func New(cfg *config.Config, c *clock.Clock, remote Remote) *Throttle {
	t := &Throttle{clock: c, remote: remote}
	for i := range cfg.Venues {
		t.sessions = append(t.sessions, newSession(i, c, remote))
	}
	return t
}

// AddSender returns the part that serves the next strategy. Configure takes them in the same order.
func (t *Throttle) AddSender(venue int, name string) *Sender {
	session := t.sessions[venue]
	sender := &Sender{name: name, index: len(t.senders), session: session, eased: &t.eased}
	t.senders = append(t.senders, sender)
	session.senders = append(session.senders, sender)
	return sender
}

// Session returns the part that serves a venue, by its place in the configuration.
func (t *Throttle) Session(venue int) *Session { return t.sessions[venue] }

// Configure makes every window afresh for the limits of cfg, from what has been sent. Afterwards all
// Costs are void, and the senders must be told their open orders again.
func (t *Throttle) Configure(cfg *config.Config) {
	shared := map[string]*pool{}
	for i, s := range t.sessions {
		venue := &cfg.Venues[i]
		s.limits = t.newLimits(venue, venue.Limits, status.Scope{Venue: venue.Name}, shared)
	}
	for i, sender := range t.senders {
		venue := &cfg.Venues[sender.session.index]
		sender.own = t.newLimits(venue, cfg.Strategies[i].Limits, status.Scope{Strategy: sender.name}, shared)
		sender.limits = slices.Concat(sender.own, sender.session.limits)
		for _, l := range sender.limits {
			l.pool.senders++
		}
	}
	contents := newContents()
	for i, s := range t.sessions {
		s.configure(&cfg.Venues[i], cfg.Lease)
		s.pour(contents)
	}
	contents.open(t.clock.Now())
	t.eased = nil
	if t.remote != nil {
		t.remote.SetLimits(t.remoteLimits())
	}
}

func (t *Throttle) newLimits(venue *config.Venue, configured []config.Limit, owner status.Scope, shared map[string]*pool) (limits []*Limit) {
	of := " of venue " + owner.Venue
	if owner.Strategy != "" {
		of = " of strategy " + owner.Strategy
	}
	for _, c := range configured {
		l := &Limit{Limit: c, name: c.String(), Owner: owner, label: c.String() + of, pool: shared[c.Shared], defaultReserve: defaultReserve(c)}
		if slices.ContainsFunc(limits, func(other *Limit) bool { return other.name == l.name }) {
			l.name += " #" + strconv.Itoa(len(limits)+1)
		}
		if l.pool == nil {
			l.pool = newPool(c, t.clock, c.Shared != "" && t.remote != nil)
		}
		if c.Shared != "" && !l.pool.remote {
			shared[c.Shared] = l.pool
		}
		if c.IsBucket() && owner.Strategy != "" {
			l.pool.pace()
		} else {
			l.pool.join(venue, c)
		}
		limits = append(limits, l)
	}
	return limits
}

// TakeEased passes on, and forgets, the windows that have gained room sooner than they said.
func (t *Throttle) TakeEased(take func(Window)) {
	for _, w := range t.eased {
		take(w)
	}
	t.eased = t.eased[:0]
}
