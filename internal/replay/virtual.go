package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/pacer"
	"github.com/sluice/sluice/sim"
)

const (
	// reconnectAfter is how long the gateway stays away after a Logout.
	reconnectAfter = time.Second
	// remembered is how many finished orders the pacer keeps. A recording's IDs are unique, so it
	// matters only for a late request about an order that never left, which is then forwarded.
	remembered = 1 << 14
)

// virtual drives the pacer and the venue from one event to the next, so idle time costs nothing.
type virtual struct {
	pacer   *pacer.Pacer
	tally   *tally
	lines   []*connection
	now     time.Duration
	fresh   bool          // something was submitted that no Pump has seen
	arrives time.Duration // of the message last sent
	message fix.Message
}

// connection is one venue session and the way to it. When it drops, what was sent still arrives,
// and the venue's reports wait for the next logon, as a resend would bring them.
type connection struct {
	network            sim.Network
	toVenue, fromVenue *sim.Link
	session            *sim.Session
	seq, logouts       int
	lastArrival        time.Duration

	up, dismissed bool          // dismissed: a Logout is on its way
	changeAt      time.Duration // when it next goes down or comes back
}

func playVirtual(ctx context.Context, p *plan) (*Result, error) {
	s := &virtual{tally: newTally(p), now: p.start()}
	if err := s.connect(p); err != nil {
		return nil, err
	}
	directs := p.directs()
	ahead := func(r *request) { directs[p.venueOf[r.strategy]].count(r) }
	err := p.feed(ctx, ahead, func(r *request) error {
		if r.at > s.now {
			s.runUntil(r.at)
			s.now = r.at
		}
		s.pacer.Submit(r.strategy, &r.message, s.tally.submitted(r, s.now), s.now)
		s.fresh = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	if s.runUntil(sim.Never); s.tally.pending() > 0 {
		return nil, fmt.Errorf("the gateway neither sent nor answered %d requests", s.tally.pending())
	}
	seen := make([]sim.ClientStats, len(s.lines))
	for v, c := range s.lines {
		seen[v] = sim.ClientStats{Stats: c.session.Stats(), Logouts: c.logouts}
	}
	return s.tally.finish(s.pacer.Status(s.now), seen, directs)
}

// connect logs on to each venue session. That takes no time, so the first request finds them ready.
func (s *virtual) connect(p *plan) (err error) {
	opts := pacer.Options{Remember: remembered, Disconnect: func(v int, _ string) { s.lines[v].drop(s.now + reconnectAfter) }}
	if s.pacer, err = pacer.New(p.cfg, s, opts, s.now); err != nil {
		return err
	}
	venue := sim.NewVenue()
	for v := range p.cfg.Venues {
		c := &connection{up: true, changeAt: sim.Never}
		c.toVenue, c.fromVenue = c.network.Links()
		c.session = venue.Open(p.rules(v), func(bare []byte) { c.fromVenue.Put(bare, 0, s.now) })
		s.lines = append(s.lines, c)
		s.pacer.VenueUp(v, 1, s.now)
	}
	s.fresh = true
	s.runUntil(s.now)
	for v, c := range s.lines {
		c.network = p.network(v)
		c.toVenue, c.fromVenue = c.network.Links()
		c.changeAt, _ = c.network.Outage(s.now)
	}
	s.runUntil(s.now) // an outage may be under way
	return nil
}

// runUntil handles every event up to the time of the next request, or to the end if that is Never.
func (s *virtual) runUntil(limit time.Duration) {
	if s.fresh {
		s.fresh = false
		s.pump()
	}
	for {
		if s.isIdle() {
			if limit == sim.Never {
				return
			}
			s.skipOutagesBefore(limit)
		}
		at, venue := sim.Never, -1
		for v, c := range s.lines {
			if next := c.next(); next < at {
				at, venue = next, v
			}
		}
		if wake, ok := s.pacer.Wake(); ok && wake < at {
			at, venue = wake, -1
		}
		if at > limit || at == sim.Never {
			return
		}
		if s.now = max(s.now, at); venue < 0 {
			s.pump()
		} else {
			s.step(venue, at)
		}
	}
}

func (s *virtual) pump() {
	s.pacer.Pump(s.now)
	s.tally.queued(s.tally.pending(), s.now)
}

func (s *virtual) isIdle() bool {
	for _, c := range s.lines {
		if min(c.toVenue.Next(), c.fromVenue.Next()) != sim.Never {
			return false
		}
	}
	return s.tally.pending() == 0
}

// skipOutagesBefore passes over the outages that would meet no message.
func (s *virtual) skipOutagesBefore(t time.Duration) {
	for _, c := range s.lines {
		if c.up && c.changeAt < t {
			c.changeAt, _ = c.network.Outage(t)
		}
	}
}

func (c *connection) next() time.Duration {
	if c.up {
		return min(c.changeAt, c.toVenue.Next(), c.fromVenue.Next())
	}
	return min(c.changeAt, c.toVenue.Next())
}

func (c *connection) drop(until time.Duration) { c.up, c.changeAt = false, max(until, c.lastArrival) }

// step handles the event that is due on a connection.
func (s *virtual) step(v int, due time.Duration) {
	c, m := s.lines[v], &s.message
	switch {
	case due == c.toVenue.Next():
		bare, seq := c.toVenue.Take()
		_ = m.Parse(bare) // the venue answers what it can read
		s.tally.result.timeline.arrived(v, m, s.now)
		if c.session.Receive(m, seq, s.now) == sim.LoggedOut && c.up && !c.dismissed {
			c.logouts, c.dismissed = c.logouts+1, true
			c.fromVenue.Put(sim.Logout(), 0, s.now)
		}
		return
	case due != c.changeAt:
		bare, _ := c.fromVenue.Take()
		_ = m.Parse(bare) // the venue wrote it
		if s.pacer.FromVenue(v, m, s.now); m.Type() == fix.Logout {
			c.dismissed = false
			c.drop(s.now + reconnectAfter)
			s.pacer.VenueDown(v, s.now)
		}
	case c.up:
		_, end := c.network.Outage(due)
		c.drop(end)
		s.pacer.VenueDown(v, s.now)
	default:
		c.up = true
		c.changeAt, _ = c.network.Outage(s.now)
		s.pacer.VenueUp(v, 1, s.now)
	}
	s.pump()
}

// Send puts a message on its way to the venue.
func (s *virtual) Send(venue int, bare []byte) int {
	c := s.lines[venue]
	c.seq++
	c.lastArrival = c.toVenue.Put(bare, c.seq, s.now)
	s.arrives = c.lastArrival
	return c.seq
}

// Reply drops a report, since a recording does not react.
func (*virtual) Reply(int, []byte) {}

// Decided tallies an outcome.
func (s *virtual) Decided(_ int, ref uint64, outcome pacer.Outcome) {
	s.tally.decided(ref, outcome, s.now, s.arrives)
}
