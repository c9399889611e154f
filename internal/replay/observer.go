package replay

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/internal/intmap"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/tally"
)

// observer notes what the gateway does in virtual time. The gateway can use only one core, so a scribe
// tallies the notes on another.
type observer struct {
	gateway     *virtual.Gateway // nil while it logs on, which is not tallied
	page        page
	full, empty chan *page

	requests   uint64
	hasChanged bool // a request has come or gone since the queue was last noted
	seesAll    bool // or else it notes only what happens to requests
}

// page is a run of notes, with what they refer to.
type page struct {
	notes     []note
	decisions []virtual.Decision
	messages  []byte
}

type note struct {
	kind  noteKind
	now   time.Duration
	place int // of the strategy that submitted the message, or of the venue that it has reached
	size  int // of the message

	at     time.Duration // as in plan.Request
	actsAs fix.Type
}

type noteKind uint8

const (
	submitted noteKind = iota
	decided
	arrived
	settled
)

func (o *observer) start(g *virtual.Gateway, s *scribe) {
	const pages = 8
	o.gateway = g
	o.seesAll = s.tally.FollowsTraffic()
	o.full = make(chan *page, pages)
	o.empty = make(chan *page, pages)
	for range pages {
		o.empty <- new(page)
	}
	go func() {
		defer close(o.empty)
		for p := range o.full {
			s.read(p)
			o.empty <- p
		}
	}()
}

// finish returns when all is tallied.
func (o *observer) finish() {
	o.handOver()
	close(o.full)
	for range o.empty { // the scribe closes it when it is done
	}
}

func (o *observer) now() time.Duration { return time.Duration(o.gateway.Now().UnixNano()) }

func (o *observer) add(n note, message []byte) {
	const pageSize = 1024
	n.now = o.now()
	n.size = len(message)
	o.page.notes = append(o.page.notes, n)
	o.page.messages = append(o.page.messages, message...)
	if len(o.page.notes) == pageSize {
		o.handOver()
	}
}

// handOver copies the notes for the scribe. Writing them one by one where another core has just read would
// take longer.
func (o *observer) handOver() {
	p := <-o.empty
	p.copyOf(&o.page)
	o.full <- p
	o.page.copyOf(new(page))
}

func (p *page) copyOf(from *page) {
	p.notes = append(p.notes[:0], from.notes...)
	p.decisions = append(p.decisions[:0], from.decisions...)
	p.messages = append(p.messages[:0], from.messages...)
}

// submitted returns the request's number, which counts from 1.
func (o *observer) submitted(r *plan.Request) (ref uint64) {
	o.add(note{kind: submitted, place: r.Strategy, at: r.At, actsAs: r.ActsAs}, r.Message.Bytes())
	o.hasChanged = true
	o.requests++
	return o.requests
}

func (o *observer) Decided(d virtual.Decision) {
	o.page.decisions = append(o.page.decisions, d)
	o.add(note{kind: decided}, nil)
	o.hasChanged = true
}

func (o *observer) Arrived(venue int, m *fix.Message) {
	if o.seesAll {
		o.add(note{kind: arrived, place: venue}, m.Bytes())
	}
}

func (o *observer) Settled() {
	if o.hasChanged || o.seesAll {
		o.hasChanged = false
		o.add(note{kind: settled}, nil)
	}
}

// scribe enters an observer's notes in a tally.
type scribe struct {
	tally    *tally.Tally
	limits   plan.LimitIndex
	directs  []plan.Direct
	venueOf  []int // by strategy
	requests uint64
	tickets  intmap.Map[uint64, uint64] // the tally's references, by the numbers of their requests
	request  plan.Request
}

// read takes the notes off a page.
func (s *scribe) read(p *page) {
	decisions, messages := p.decisions, p.messages
	r := &s.request
	for _, n := range p.notes {
		if n.kind == submitted || n.kind == arrived {
			_ = r.Message.Parse(messages[:n.size]) // a faulty request is tallied too
			messages = messages[n.size:]
		}
		switch n.kind {
		case submitted:
			r.At = n.at
			r.Strategy = n.place
			r.ActsAs = n.actsAs
			s.directs[s.venueOf[r.Strategy]].Count(r)
			s.requests++
			s.tickets.Put(s.requests, s.tally.Submitted(r, n.now))
		case decided:
			s.decided(&decisions[0], n.now)
			decisions = decisions[1:]
		case arrived:
			s.tally.Arrived(n.place, &r.Message, n.now)
		case settled:
			s.tally.Queued(s.tally.Pending(), n.now)
		}
	}
}

func (s *scribe) decided(d *virtual.Decision, now time.Duration) {
	heldBy := s.limits.Find(status.Scope{Venue: d.HeldBy.Venue, Strategy: d.HeldBy.Strategy}, d.HeldBy.Name)
	s.tally.Decided(s.tickets.Get(d.Ref), d.Outcome, tally.Reason{Limit: heldBy, Cause: d.Cause}, now, time.Duration(d.Arrives.UnixNano()))
	s.tickets.Delete(d.Ref)
}
