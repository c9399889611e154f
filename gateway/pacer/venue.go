package pacer

import (
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/deque"
)

const (
	probeAfter     = 250 * time.Millisecond // how long a message may stay unproved before we ask
	reprobeOutStep = time.Second
	reprobeInStep  = 5 * time.Second

	probesBeforeWarning = 3
)

// venue is one venue session.
type venue struct {
	p          *Pacer
	index      int
	cfg        config.Venue
	strategies []*strategy
	limits     []*limit
	halted     bool

	shares, countsSession bool // whether any limit is shared, or counts session messages
	history
	asking
	orphans orphans
	sweep   sweep
	tables  venueTables

	// The connection.
	epoch                int64
	connected, inStep    bool
	recovering           bool // has not been in step since the logon
	skipped              bool // the venue gap-filled meanwhile, so reports may be lost
	tailLost             bool // has not been in step since a power cut
	congested            bool
	barredFor            int           // the slots that a held session message needs, if it has its number, so that nothing can pass it
	cutAt                time.Duration // when to give up on a deadlock
	doubtUntil           time.Duration // how long a request with PossResend(97) may date from before a power cut
	pausedUntil          time.Duration
	probes               []probe
	probeAt              time.Duration // when to repeat the last probe
	sessionSlotAt, logon time.Duration // when a held session message may go; when a Logon last went

	// The queue.
	turns            [2][]*strategy // by rank: those with waiting requests, next first
	fresh            []*request     // arrived since the last Pump
	touched, stirred bool           // Pump must visit; and must weigh the queue's heads
	slotAt, wake     time.Duration

	// What has left and is not answered.
	flights  map[int]*request // by MsgSeqNum
	doubts   []*request       // flights that have lost their MsgSeqNum
	loose    deque.Deque[*request]
	received int // the highest MsgSeqNum that was proved

	askAt, askAfter time.Duration // when to repeat refused status requests, and the last delay

	sent, heard, throttled uint64
}

// probe is a TestRequest, whose answer proves all that was sent before it.
type probe struct {
	id     string
	covers uint64
	seq    int
}

func newVenue(p *Pacer, index int, cfg config.Venue) *venue {
	v := &venue{p: p, index: index, cfg: cfg, slotAt: never, wake: never, askAt: never, cutAt: never, sessionSlotAt: never, logon: p.now}
	v.flights, v.wantedAt = map[int]*request{}, map[*window]int{}
	return v
}

func (v *venue) state() status.State {
	switch {
	case !v.connected:
		return status.Down
	case !v.inStep:
		return status.Recovering
	case v.pausedUntil > v.p.now:
		return status.Paused
	case v.congested || v.sessionSlotAt != never:
		return status.Congested
	default:
		return status.Up
	}
}

func (v *venue) stir() { v.touched, v.stirred = true, true }

// VenueUp reports a logon. epoch changes whenever the session's sequence numbers start again.
func (p *Pacer) VenueUp(venue int, epoch int64, now time.Duration) {
	p.at(now)
	v := p.venues[venue]
	if !v.connected { // a reset in mid-session proves nothing: messages may still be on their way
		v.prove(v.entries.End()) // whatever the last connection held has arrived by now, or never will
	}
	v.down()
	if epoch != v.epoch {
		v.epoch = epoch
		v.cutOff()
		v.sweepSoon()
		v.saveState()
	}
	v.connected, v.recovering, v.askAfter = true, true, 0
	v.sweep.excused++ // the Logon
	v.outOfStep()
}

// VenueDown reports the end of a session's connection.
func (p *Pacer) VenueDown(venue int, now time.Duration) {
	p.at(now)
	p.venues[venue].down()
}

func (v *venue) down() {
	if v.connected && !v.recovering {
		v.notify("venue down", "venue "+v.cfg.Name+" is down")
	}
	v.connected, v.inStep, v.probes, v.touched, v.logon = false, false, nil, true, v.p.now
	for _, r := range v.flights {
		r.stale = true
	}
}

// Congest holds a venue's orders in the queue, where they can still expire or be cancelled, while
// its connection takes no more.
func (p *Pacer) Congest(venue int, congested bool) {
	if v := p.venues[venue]; v.congested != congested {
		v.congested = congested
		v.stir()
	}
}

// outOfStep holds orders until a new probe is answered.
func (v *venue) outOfStep() { v.inStep, v.probes, v.touched = false, nil, true }

// probeIfDue asks the venue what must be asked, and returns when that might next be needed.
func (v *venue) probeIfDue() time.Duration {
	if v.askAt <= v.p.now {
		v.askAt = never
		v.askAgain()
	}
	return min(v.askAt, v.probe())
}

// probe sends a TestRequest if one is needed, and returns when the next might be.
func (v *venue) probe() time.Duration {
	due, now := v.probeAt, v.p.now
	switch {
	case !v.connected || v.barredFor > 0 || v.congested || v.inStep && v.proved == v.entries.End():
		return never
	case len(v.probes) > 0:
	case v.inStep:
		due = v.entries.At(v.proved).at + probeAfter
	default:
		due = now
	}
	if due > now {
		return due
	}
	if at := v.sessionSlot(1); at > now {
		return at
	}
	if !v.inStep && len(v.probes) == probesBeforeWarning {
		v.p.opts.Logger.Warn("the venue does not answer TestRequests, and no order can leave until it does", "venue", v.cfg.Name)
	}
	v.chargeSession(fix.TestRequest)
	v.sweep.excused++ // its answer
	id := v.p.newID()
	seq := v.p.out.Send(v.index, v.p.buf.Start(fix.TestRequest).String(fix.TestReqID, id))
	const remembered = 16
	v.probes = append(v.probes[max(len(v.probes)-remembered, 0):], probe{id, v.entries.End(), seq})
	if v.probeAt = now + reprobeOutStep; v.inStep {
		v.probeAt = now + reprobeInStep
	}
	return v.probeAt
}

func (v *venue) probeAnswered(id []byte) {
	i := slices.IndexFunc(v.probes, func(p probe) bool { return p.id == string(id) })
	if i < 0 {
		return
	}
	answered := v.probes[i]
	v.probes = v.probes[i+1:]
	v.sweep.excused = len(v.probes)
	if !v.inStep {
		v.backInStep()
	}
	v.received = max(v.received, answered.seq)
	v.prove(answered.covers)
}

// sessionSlot returns when the limits that count session messages will have n slots free.
func (v *venue) sessionSlot(n int) time.Duration {
	at := v.p.now
	for _, l := range v.limits {
		if l.Admin > 0 {
			at = max(at, l.pool.window(nil, v.p.now).opens(n, l.pool.span, v.p.now))
		}
	}
	return at
}

func (v *venue) chargeSession(t fix.Type) {
	if !v.countsSession {
		return
	}
	for _, l := range v.limits {
		if l.Admin > 0 {
			l.pool.window(nil, v.p.now).take(1, v.p.now)
		}
	}
	v.record(entry{msgType: t})
	v.touched = true
}

// AdmitSession shows the pacer a session message that the engine wants to send to a venue, and
// reports whether it may leave. If not, offer it again before the next Pump.
func (p *Pacer) AdmitSession(venue int, m *fix.Message, now time.Duration) bool {
	p.at(now)
	v := p.venues[venue]
	need := 2 // the last slot is for the probe that proves the others
	if t := m.Type(); t == fix.ResendRequest || t == fix.SequenceReset || t == fix.Logon {
		need = 1 // but no probe is answered before these have left
	}
	at := v.sessionSlot(need)
	if m.Type() == fix.Logon {
		// Only a logon proves what a dead connection held, so it cannot wait for that proof.
		at = min(at, max(v.logon+v.retain, p.now))
	}
	if at > p.now {
		if v.sessionSlotAt, v.barredFor = at, need; m.Type() == fix.Heartbeat {
			v.barredFor = 0
		}
		v.wake = min(v.wake, at, v.deadlockDeadline())
		return false
	}
	v.chargeSession(m.Type())
	switch m.Type() {
	case fix.Logon:
		v.logon = p.now
	case fix.SequenceReset:
		from, _ := m.Int(fix.MsgSeqNum)
		next, _ := m.Int(fix.NewSeqNo)
		v.gapFilled(from, next-1)
	default:
	}
	v.releaseSession()
	return true
}

// releaseSession ends the wait for a session message, which has left or is gone.
func (v *venue) releaseSession() {
	if v.sessionSlotAt != never {
		v.sessionSlotAt, v.barredFor = never, 0
		v.stir()
	}
}

// pause stops the flow for one window, after the venue throttled us in spite of the limits.
func (v *venue) pause(m *fix.Message) {
	now := v.p.now
	v.throttled++
	if v.pausedUntil <= now {
		v.p.opts.Logger.Error("the venue throttled us: a limit is wrong, or someone else uses the account",
			"venue", v.cfg.Name, "text", string(m.Get(fix.Text)))
	}
	shortest := never
	for _, l := range v.limits {
		shortest = min(shortest, l.pool.span)
	}
	v.pausedUntil = now + shortest
}

func (v *venue) notify(headline, text string) {
	for _, s := range v.strategies {
		s.notify(headline, text)
	}
}
