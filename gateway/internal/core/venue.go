package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/ages"
	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/cancels"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/heap"
	"github.com/sluice/sluice/gateway/internal/link"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/quotes"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/internal/recovery"
	"github.com/sluice/sluice/gateway/internal/reports"
	"github.com/sluice/sluice/gateway/internal/risk"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/internal/announced"
)

// venue holds the parts that serve one venue session.
type venue struct {
	leg
	name       string
	strategies []*strategy
	halt       halt
	held       heldReports

	dialect  *dialect.Dialect
	limits   *throttle.Session
	link     *link.Link
	book     *orders.Book
	ages     *ages.Tracker
	cancels  *cancels.Canceller
	quotes   *quotes.Canceller
	recovery *recovery.Tracker
	router   *reports.Router
	market   *risk.Market
	probes   allowance.Probes
	// First cancels wait for the venue to prove more than it had: see reviewSilence.
	awaitsProof  bool
	provedBefore uint64

	announced  []announced.Limit
	afterLogon []*orders.Request // the profile's messages, which may still be queued
	massCancel []*orders.Request // likewise

	taps     taps // on what it sends
	gate     queue.Gate
	hasLarge bool                             // a large message may be unproved
	queued   int                              // its tickets
	fresh    []uint64                         // the numbers of those that on_limit and max_queue have yet to be applied to
	aging    heap.Heap[time.Duration, uint64] // the numbers of queued requests, by when they may become cheaper
	wake     time.Duration                    // when it next needs a round; 0 if something has happened to it
	staged   uint64                           // how much of its history the last commit held

	sent, received, throttled uint64
}

func (c *Core) newVenue(index int, shared *orders.Shared, ids *dialect.IDs) *venue {
	cfg := &c.cfg.Venues[index]
	log := c.opts.Logger.With("venue", cfg.Name)
	v := &venue{name: cfg.Name, dialect: dialect.New(cfg, ids), limits: c.throttle.Session(index)}
	v.leg = leg{stage: func() { c.stageVenue(v) }, release: func() { c.releaseVenue(v) }}
	v.link = link.New(c.clock, v.limits, log)
	v.book = shared.NewBook(v.dialect)
	v.ages = ages.New(c.clock)
	if cfg.Dialect().IsReplayed {
		v.ages.AssumeOld()
	}
	v.cancels = cancels.New(c.clock, v.book, c.laneOf, c.opts.CancelStep, log)
	v.quotes = quotes.New(c.clock, v.book, v.dialect)
	v.recovery = recovery.New(c.clock, v.book, v.cancels, v.dialect, log)
	v.recovery.Missed = func(r *orders.Request) { v.limits.Missed(r.Position(), r.Type()) }
	v.router = reports.New(v.book, v.cancels, v.recovery, v.dialect, log)
	v.router.Verdicts = reports.Verdicts{Accepted: c.acceptedByVenue, Refused: c.refusedByVenue, Ended: c.endedByVenue}
	v.market = risk.NewMarket(c.clock)
	v.book.JudgeTradesBy(v.market.IsOutdated)
	v.admit = func(m *fix.Message) bool { return c.admitSessionMessage(v, m) }
	return v
}

// restoreVenue returns the requests that may have left in a lost tail.
func (c *Core) restoreVenue(v *venue, store record.Store, in *record.Decoder, forgotten []string) []*orders.Request {
	tailLost := c.opts.Journal.TailLost()
	c.restoreLeg(&v.leg, store, in, venueSessionName(c.venueConfig(v)))
	v.held.restore(store, in, v.name, v.numbers)
	v.halt.restore(store, in, "halt/"+v.name)
	v.limits.Restore(store, in, v.name)
	if tailLost {
		v.limits.AssumeLostTail(c.cfg, c.venueConfig(v), c.opts.Journal.Unrecorded())
	}
	v.staged = v.limits.End()
	v.recovery.Disconnected(v.limits.End())
	v.ages.Restore(store, in, v.name, tailLost)
	v.router.Restore(store, in, v.name)
	v.market.Restore(store, in, v.name)
	messages := v.book.Restore(store, in, v.name, forgotten)
	v.book.RestoreForgotten(store, in, v.name, forgotten)
	v.book.RestoreDeparted(store, c.opts.Journal.Names(), in, v.name)
	return v.recovery.Restore(store, in, v.name, messages, tailLost)
}

// VenueIndex returns the place of the venue of that name.
func (c *Core) VenueIndex(name string) (int, error) {
	i := slices.IndexFunc(c.venues, func(v *venue) bool { return v.name == name })
	if i < 0 {
		return 0, fmt.Errorf("no venue %q", name)
	}
	return i, nil
}

// touch has the next Dispatch look at a venue, and the next Commit save it.
func (c *Core) touch(v *venue) {
	v.wake = 0
	c.markDirty(&v.leg)
}

// ConnectVenue gives the core a venue's session, which must have been made with VenueNumbers.
func (c *Core) ConnectVenue(venue int, s Session) {
	v := c.venues[venue]
	v.session = s
	c.touch(v)
}

// VenueNumbers returns the stored sequence numbers of a venue's session, or the zero value.
func (c *Core) VenueNumbers(venue int) Numbers { return c.venues[venue].numbers }

// VenueHasOutput reports that a venue's session has something to write, or can write again.
func (c *Core) VenueHasOutput(venue int) { c.markDirty(&c.venues[venue].leg) }

// VenueLoggedOn reports a Logon. epoch changes whenever the session's sequence numbers start again.
func (c *Core) VenueLoggedOn(venue int, epoch int64) {
	v := c.venues[venue]
	c.endConnection(v)
	v.link.LoggedOn()
	v.recovery.LoggedOn(epoch)
	v.afterLogon = v.queueOwn(v.dialect.AfterLogon()...)
	v.quotes.Retry()
	c.settle(v)
}

// VenueLoggedOut reports the end of a venue's connection.
func (c *Core) VenueLoggedOut(venue int) { c.venueDown(c.venues[venue]) }

func (c *Core) venueDown(v *venue) {
	c.endConnection(v)
	v.link.Down()
}

func (c *Core) endConnection(v *venue) {
	if v.link.IsConnected() && !v.link.IsRecovering() {
		v.notify("venue down", "venue "+v.name+" is down")
	}
	v.recovery.Disconnected(v.limits.End())
	v.withdrawOwn(v.afterLogon)
	c.touch(v)
	c.settle(v)
}

// cut gives up on a venue's connection.
func (c *Core) cut(v *venue, why string) {
	c.venueDown(v)
	v.session.Disconnect(why)
}

func (v *venue) notify(headline, text string) {
	for _, s := range v.strategies {
		v.book.Notify(s.owner, headline, text)
	}
}

// FromVenue takes any message from a venue but a Logon.
func (c *Core) FromVenue(venue int, m *fix.Message) {
	v := c.venues[venue]
	v.held.delivered(m)
	v.taps.pass(m.Bytes())
	report := v.router.Read(m)
	if report.Reason == dialect.Throttled {
		c.throttled(v, &report)
	}
	switch t := m.Type(); {
	case t == fix.Heartbeat:
		c.heartbeat(v, m)
	case t == fix.ResendRequest:
		v.recovery.ResendRequested(m, v.link.IsRecovering())
	case t == fix.SequenceReset:
		v.gapFillReceived(m)
	case t == fix.Reject || !t.IsSession():
		if report.Form == dialect.OtherReport {
			c.VenueAnnounces(venue, m)
		}
		v.received++
		v.quotes.Review(&report)
		v.link.Prove(v.router.Take(&report))
	}
	c.touch(v)
	c.settle(v)
}

func (c *Core) throttled(v *venue, report *dialect.Report) {
	v.throttled++
	c.cancelIfStale(v, report)
	if v.limits.Throttled() {
		until, _ := v.limits.PausedUntil()
		c.opts.Logger.Error("the venue throttled us: a limit is wrong, or someone else uses the account",
			"venue", v.name, "text", report.Text(), "pause", until-c.clock.Now())
	}
}

func (c *Core) heartbeat(v *venue, m *fix.Message) {
	synchronises, recovers := !v.link.IsSynchronised(), v.link.IsRecovering()
	test, open, ok := v.link.Answered(m.Get(fix.TestReqID))
	if !ok {
		return
	}
	v.recovery.TestAnswered(test.Seq, open, synchronises)
	if synchronises { // the venue has resent its reports, which may hold fills and forgotten orders
		for _, s := range v.strategies {
			c.recheck(s)
		}
		c.settle(v)
		if v.limits.NeedsRecount() {
			c.configure()
		}
	}
	if recovers {
		v.notify("venue up", "venue "+v.name+" is up")
	}
}

func (v *venue) gapFillReceived(m *fix.Message) {
	followsLogon := v.link.IsRecovering()
	v.recovery.GapFillReceived(m, followsLogon)
	v.link.RepeatTest()
	if !followsLogon {
		v.link.Desynchronise()
	}
}

// admitSessionMessage reports whether a session message that the engine has made may leave.
func (c *Core) admitSessionMessage(v *venue, m *fix.Message) bool {
	admitted := v.link.Admit(m.Type())
	if admitted && m.Type() == fix.SequenceReset {
		v.recovery.GapFillSent(m)
		v.link.Desynchronise() // the gap fill may have swallowed a TestRequest too
	}
	if admitted {
		v.wake = 0
	} else {
		v.wake = min(v.wake, v.link.Wake())
	}
	return admitted
}

// Granted answers a venue's outstanding request for shared slots.
func (c *Core) Granted(venue int, grants []throttle.Grant) {
	v := c.venues[venue]
	v.limits.Granted(grants)
	c.queue.Retry()
	c.touch(v)
}

func (v *venue) progress() cancels.Progress {
	proved := v.limits.Proved()
	return cancels.Progress{Connected: v.link.IsConnected(), Synchronised: v.link.IsSynchronised(), Proved: proved, Unproved: v.limits.End() - proved}
}

// canDrawCancels reports whether more of the orders of a halt, or the like, can be given their cancels.
func (v *venue) canDrawCancels() bool {
	return v.cancels.HasBacklog() && v.cancels.CanDraw(v.progress())
}

func (c *Core) stageVenue(v *venue) {
	if v.session != nil {
		c.stageSession(&v.leg)
	}
	c.risk(&v.leg, float64(v.limits.End()-v.staged)/float64(v.limits.Lease()))
	v.staged = v.limits.End()
	c.settle(v)
	v.halt.save()
	v.limits.Save()
	v.recovery.Save()
	v.ages.Save()
	v.book.Save()
}

func (c *Core) releaseVenue(v *venue) {
	if v.session == nil {
		return
	}
	isFlowing := v.session.Release()
	if v.link.SetCongested(!isFlowing) || v.gate != c.gateOf(v) {
		v.wake = 0
	}
}
