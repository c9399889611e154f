// Package coretest drives a core by hand, for tests that play the venues themselves.
package coretest

import (
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
)

// Venues takes what a core sends.
type Venues interface {
	// Send returns the message's MsgSeqNum.
	Send(venue int, bare []byte) int
}

// Rig is a core whose sessions pass everything on at once. Its strategies get no mail: their reports are
// seen through Options.Reported.
type Rig struct {
	*core.Core
	// Cut, if set, learns when the core cuts a venue's connection.
	Cut   func(venue int, why string)
	wires []*wire
}

// Open returns a rig whose venues are down.
func Open(cfg *config.Config, venues Venues, opts core.Options, now time.Duration) (*Rig, error) {
	opts.DropReports = true
	c, err := core.Open(cfg, opts, now)
	if err != nil {
		return nil, err
	}
	r := &Rig{Core: c}
	for i := range cfg.Venues {
		r.wires = append(r.wires, &wire{rig: r, venues: venues, index: i, numbers: c.VenueNumbers(i)})
		c.ConnectVenue(i, r.wires[i])
	}
	return r, nil
}

// At returns the core, at a time.
func (r *Rig) At(now time.Duration) *core.Core {
	r.Advance(now)
	return r.Core
}

// Step dispatches and commits.
func (r *Rig) Step(now time.Duration) {
	r.At(now).Dispatch()
	r.commit()
}

func (r *Rig) commit() {
	if err := r.Commit(); err != nil {
		panic(err)
	}
}

// Offer has a venue's engine make a session message, and reports whether that may leave.
func (r *Rig) Offer(venue int, m *fix.Message, now time.Duration) (admitted bool) {
	w := r.wires[venue]
	w.offered = m
	w.admitted = false
	r.At(now).VenueHasOutput(venue)
	r.commit()
	w.offered = nil
	return w.admitted
}

// Congest has a venue stop reading its socket, or go on.
func (r *Rig) Congest(venue int, congested bool) {
	r.wires[venue].congested = congested
	r.VenueHasOutput(venue)
	r.commit()
}

// wire is a venue's session.
type wire struct {
	rig     *Rig
	venues  Venues
	index   int
	numbers core.Numbers

	offered             *fix.Message
	admitted, congested bool
}

func (w *wire) Send(bare []byte) int { return w.venues.Send(w.index, bare) }

func (w *wire) Stage(admit func(*fix.Message) bool) core.Numbers {
	if w.offered != nil && !w.admitted {
		w.admitted = admit(w.offered)
	}
	return w.numbers
}

func (w *wire) Release() bool { return !w.congested }

func (*wire) Pause(bool) {}

func (w *wire) Disconnect(why string) {
	if w.rig.Cut != nil {
		w.rig.Cut(w.index, why)
	}
}
