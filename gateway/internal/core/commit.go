package core

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/record"
)

// Journal keeps what must survive a restart. None of its methods may wait for the disk.
type Journal interface {
	record.Store
	// Names lists its tables.
	Names() []string
	// TailLost reports whether the last run's latest commits may be missing, as after a power cut.
	TailLost() bool
	// Unrecorded returns for how long a gateway may have run on since the last commit, if this is a copy.
	Unrecorded() time.Duration
	// Risk counts a share of what a power cut may lose.
	Risk(share float64)
	// Append writes all changes since the last call, as one commit.
	Append(now time.Duration) error
	// Progress returns how many commits have been written, and how many of them flushed.
	Progress() (appended, flushed uint64)
}

type noJournal struct{ record.Discard }

func (noJournal) Names() []string                      { return nil }
func (noJournal) TailLost() bool                       { return false }
func (noJournal) Unrecorded() time.Duration            { return 0 }
func (noJournal) Risk(float64)                         {}
func (noJournal) Append(time.Duration) error           { return nil }
func (noJournal) Progress() (appended, flushed uint64) { return 0, 0 }

// Session is a FIX session, to a venue or from a strategy. It numbers what it is sent, and holds that
// until Release. Its methods must not wait, nor call the core.
type Session interface {
	// Send returns the message's MsgSeqNum, or 0 if the session is logged out. It must not keep the bytes.
	Send(bare []byte) (seq int)
	// Stage marks all so far as ready to leave, and returns the numbers to save first. admit, if not nil,
	// sees each session message that the engine made, and may hold it back until a later Stage.
	Stage(admit func(*fix.Message) bool) Numbers
	// Release writes what was staged, and reports whether the peer is keeping up.
	Release() (flowing bool)
	// Pause stops reading from the peer, or resumes.
	Pause(paused bool)
	// Disconnect cuts the connection.
	Disconnect(why string)
}

// Numbers is what a session must remember across a restart.
type Numbers struct {
	NextOut, NextIn int
	// Epoch is when numbering began. A new one means a reset.
	Epoch int64
}

// seqLease is how many sequence numbers a session may use beyond what is flushed. After a power cut it
// skips that many, so that none is used twice. It is part of the journal's format.
const seqLease = 100_000

// leg is what the gateway's two sides have in common: their part in a commit.
type leg struct {
	session Session // nil for an embedded strategy
	admit   func(*fix.Message) bool
	stage   func() // before the journal is written
	release func() // after
	numbers Numbers
	cell    *record.Cell
	isDirty bool
	lease   lease
}

// lease bounds how far a leg may run ahead of the last flush, and so what a power cut can lose of it. Each
// commit uses up a share of it. Shares are added up for two runs of commits, so that the older can be dropped
// when a flush has passed it.
type lease struct {
	older, newer float64
	olderUntil   uint64 // the last commit of older
	newerUntil   uint64
	adding       float64 // in the commit that is being made
}

func (l *lease) update(appended, flushed uint64) {
	if l.adding > 0 {
		l.newer += l.adding
		l.newerUntil = appended
		l.adding = 0
	}
	if flushed >= l.newerUntil {
		*l = lease{}
	} else if flushed >= l.olderUntil {
		*l = lease{older: l.newer, olderUntil: l.newerUntil, newerUntil: l.newerUntil}
	}
}

// isHeld reports whether the leg has used up its lease, so that nothing of it may leave before a flush.
func (l *leg) isHeld() bool {
	const rounding = 1e-9
	return l.lease.older+l.lease.newer >= 1-rounding
}

func venueSessionName(v *config.Venue) string {
	name := fmt.Sprintf("session/venue/%s/%s/%s", v.BeginString, v.SenderCompID, v.TargetCompID)
	if v.SenderSubID+v.SenderLocationID+v.TargetSubID+v.TargetLocationID != "" {
		name += fmt.Sprintf("/%s/%s/%s/%s", v.SenderSubID, v.SenderLocationID, v.TargetSubID, v.TargetLocationID)
	}
	return name
}

func strategySessionName(cfg *config.Config, v *config.Venue, s *config.Strategy) string {
	return fmt.Sprintf("session/strategy/%s/%s/%s", v.BeginString, cfg.Listen.CompID, s.Name)
}

func (c *Core) restoreLeg(l *leg, store record.Store, in *record.Decoder, name string) {
	l.cell = record.OpenCell(store, name, in, func() {
		l.numbers = Numbers{NextOut: int(in.Int()), NextIn: int(in.Int()), Epoch: in.Int()}
		in.Require(min(l.numbers.NextOut, l.numbers.NextIn) >= 1)
	})
	if c.opts.Journal.TailLost() && l.numbers != (Numbers{}) {
		l.numbers.NextOut += c.numbersToSkip(l.numbers.NextOut)
		l.saveNumbers()
	}
}

// numbersToSkip returns how many sequence numbers a lost tail may have used: a lease, and for a copy
// another for each second since. It leaves room below 2³¹, where many engines overflow.
func (c *Core) numbersToSkip(next int) int {
	lease := c.opts.SeqLease
	seconds := int(math.Ceil(c.opts.Journal.Unrecorded().Seconds()))
	return lease + max(min(lease*seconds, (math.MaxInt32-next)/2), 0)
}

func (l *leg) saveNumbers() {
	l.cell.Set(l.cell.Draft().Int(int64(l.numbers.NextOut)).Int(int64(l.numbers.NextIn)).Int(l.numbers.Epoch))
}

func (c *Core) markDirty(l *leg) {
	if !l.isDirty {
		l.isDirty = true
		c.dirty = append(c.dirty, l)
	}
}

// risk counts a share of a leg's lease as used.
func (c *Core) risk(l *leg, share float64) {
	if share > 0 && c.cfg.Sync == config.SyncAlways {
		share = 1
	}
	if share > 0 {
		l.lease.adding += share
		c.opts.Journal.Risk(share)
	}
}

// stageSession journals the numbers of all that a session is about to write.
func (c *Core) stageSession(l *leg) {
	numbers := l.session.Stage(l.admit)
	switch {
	case numbers == l.numbers:
		return
	case numbers.Epoch != l.numbers.Epoch:
		c.risk(l, 1) // a lease on the old numbers says nothing of the new
	default:
		c.risk(l, float64(numbers.NextOut-l.numbers.NextOut)/float64(c.opts.SeqLease))
	}
	l.numbers = numbers
	l.saveNumbers()
}

// Commit writes all that has changed to the journal, and only then lets the sessions write. A session
// that has used up its lease goes on holding what it has, until a Commit after the journal was flushed.
// After an error nothing has left, and the core must not be used again.
func (c *Core) Commit() error {
	if c.mailAt <= c.clock.Now() {
		c.mailAt = clock.Never
		for _, s := range c.strategies {
			c.markDirty(&s.leg)
		}
	}
	for _, l := range c.held {
		c.markDirty(l)
	}
	for i := 0; i < len(c.dirty); i++ { //nolint:intrange // staging one leg may add another
		c.dirty[i].isDirty = false
		c.dirty[i].stage()
	}
	c.halt.save()
	if c.failure != nil {
		return c.failure
	}
	if err := c.opts.Journal.Append(c.clock.Now()); err != nil {
		return err
	}

	appended, flushed := c.opts.Journal.Progress()
	staged := len(c.dirty)
	c.held = c.held[:0]
	for _, l := range c.dirty[:staged] {
		l.lease.update(appended, flushed)
		if l.isHeld() {
			c.held = append(c.held, l)
		} else {
			l.release()
		}
	}
	c.dirty = slices.Delete(c.dirty, 0, staged)
	return nil
}

// AwaitsFlush reports whether a session is holding something until the journal has been flushed.
func (c *Core) AwaitsFlush() bool { return len(c.held) > 0 }

// MustNotBeLost has the journal treat the next commit, which holds an operator's command, as one that it
// may not lose once it is flushed. No session waits for that flush.
func (c *Core) MustNotBeLost() { c.opts.Journal.Risk(1) }

// DisconnectAll cuts every session, after the journal has failed.
func (c *Core) DisconnectAll(why string) {
	for _, v := range c.venues {
		v.disconnect(why)
	}
	for _, s := range c.strategies {
		s.disconnect(why)
	}
}

func (l *leg) disconnect(why string) {
	if l.session != nil {
		l.session.Disconnect(why)
	}
}
