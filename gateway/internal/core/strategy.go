package core

import (
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/allowance"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/intake"
	"github.com/sluice/sluice/gateway/internal/mailbox"
	"github.com/sluice/sluice/gateway/internal/news"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/queue"
	"github.com/sluice/sluice/gateway/internal/quotes"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/internal/recovery"
	"github.com/sluice/sluice/gateway/internal/risk"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/gateway/internal/transit"
	"github.com/sluice/sluice/gateway/status"
)

// strategy holds the parts that serve one strategy.
type strategy struct {
	leg
	cfg         *config.Strategy
	venue       *venue
	halt        halt
	removed     bool // by a reload; it keeps its place and its IDs until a restart
	overflowing bool // its mailbox is over the bound
	overrun     int  // since then: the bytes of its requests and their answers, less those that it has taken

	owner   *orders.Owner
	quoter  *quotes.Quoter
	desk    *intake.Desk
	resends *recovery.Resends
	transit transit.Meter
	doubted doubted
	risk    *risk.Checker
	limits  *throttle.Sender
	line    queue.Line
	large   largeMessages
	lookout news.Lookout
	box     *mailbox.Mailbox
	courier courier
	signal  func() // tells an embedded strategy that it has reports
	taps    taps   // on its reports
	counts  counts

	allowance *allowance.Account
}

// counts says what has become of a strategy's requests in this run.
type counts struct {
	received, sent, netted uint64
	ownCancels             uint64 // that the gateway made for it, and sent
	rejected               map[status.Cause]uint64
	waits                  status.Waits
}

func (c *Core) addStrategy(cfg *config.Strategy) *strategy {
	index := len(c.strategies)
	venue, _ := c.VenueIndex(cfg.Venue) // the configuration is valid
	v := c.venues[venue]
	s := &strategy{cfg: cfg, venue: v, limits: c.throttle.AddSender(venue, cfg.Name), counts: counts{rejected: map[status.Cause]uint64{}}}
	s.leg = leg{stage: func() { c.stageStrategy(s) }, release: func() { c.releaseStrategy(s) }}
	s.owner = v.book.AddOwner(index, cfg.Name, cfg.IDPrefix)
	s.owner.IsRecording = c.opts.DropReports && c.opts.Reported == nil
	s.quoter = v.quotes.Add(s.owner, s.countQuotes)
	s.risk = v.market.NewChecker(s.owner, c.opts.Remember/len(c.cfg.Strategies))
	s.allowance = allowance.New(c.clock, &v.probes)
	s.transit = transit.New(c.clock)
	s.doubted = doubted{}
	s.courier.receiptAt = clock.Never
	v.strategies = append(v.strategies, s)
	c.strategies = append(c.strategies, s)
	return s
}

func (c *Core) restoreStrategy(s *strategy, store record.Store, in *record.Decoder) {
	// Of the reports that are known to have arrived, this many bytes are kept for resends.
	const historyForAll, leastHistory = 16 << 20, 128 << 10
	v, tailLost := s.venue, c.opts.Journal.TailLost()
	label := v.name + "/" + s.cfg.Name
	history := 0
	if !s.cfg.Embedded {
		history = max(historyForAll/len(c.strategies), leastHistory)
		c.restoreLeg(&s.leg, store, in, strategySessionName(c.cfg, c.venueConfig(v), s.cfg))
	}
	s.halt.restore(store, in, "halt/"+label)
	s.quoter.Restore(store, in, label, tailLost)
	s.box = mailbox.Open(c.opts.Journal, in, s.cfg.Name, history, tailLost)
	s.resends = recovery.OpenResends(c.clock, store, in, label, tailLost)
	if c.opts.Journal == (noJournal{}) {
		s.resends.Trust()
	}
	s.desk = intake.New(v.book, s.owner, v.cancels, v.dialect, v.router.ExternalOwner)
	c.markDirty(&s.leg)
}

func (c *Core) venueConfig(v *venue) *config.Venue { return &c.cfg.Venues[slices.Index(c.venues, v)] }

// configure follows Throttle.Configure.
func (s *strategy) configure() {
	cfg := s.cfg
	s.owner.Notify = cfg.Notify
	s.line.MaxWait = time.Duration(cfg.MaxWait)
	for place, count := range s.owner.Exposed(s.limits.ReservesByPlace()) {
		s.limits.CountOpen(throttle.Place(place), count.Open, count.Untried)
	}
	s.countQuotes(s.quoter.Exposure())
}

// countQuotes has the reserves follow the strategy's quotes. Their cancel names no symbol or account.
func (s *strategy) countQuotes(change orders.Count) {
	s.limits.CountOpen(throttle.Place{}, change.Open, change.Untried)
}

// ConnectStrategy gives the core a strategy's session, which must have been made with StrategyNumbers.
func (c *Core) ConnectStrategy(strategy int, session Session) {
	s := c.strategies[strategy]
	s.session = session
	c.markDirty(&s.leg)
}

// StrategyNumbers returns the stored sequence numbers of a strategy's session, or the zero value.
func (c *Core) StrategyNumbers(strategy int) Numbers { return c.strategies[strategy].numbers }

// StrategyHasOutput reports that a strategy's session has something to write, or can write again.
func (c *Core) StrategyHasOutput(strategy int) { c.markDirty(&c.strategies[strategy].leg) }

// StrategyLoggedOn reports a Logon, with the epoch of the session's sequence numbers and, unless it is
// zero, its SendingTime(52). held is how long ago it reached this machine.
func (c *Core) StrategyLoggedOn(strategy int, epoch int64, sent time.Time, held time.Duration) {
	s := c.strategies[strategy]
	if s.box.Renumber(epoch) {
		s.resends.Renumbered()
	}
	s.courier = courier{loggedOn: true, flowing: true, receiptAt: clock.Never}
	s.transit = transit.New(c.clock)
	if !sent.IsZero() {
		s.transit.Age(transit.Stamp{Sent: sent, Held: held}, s.line.MaxWait)
	}
	c.welcome(s)
}

// welcome notes that a strategy has connected, over FIX or embedded.
func (c *Core) welcome(s *strategy) {
	s.resends.LoggedOn()
	c.queue.SetAway(&s.line, false)
	c.markDirty(&s.leg)
}

// StrategyLoggedOut reports that a strategy has disconnected. Its cancels still go.
func (c *Core) StrategyLoggedOut(strategy int) {
	s := c.strategies[strategy]
	s.courier.loggedOn = false
	c.markDirty(&s.leg)
	c.cutOff(s, disconnected)
}

// The reasons for which a strategy is cut off.
var (
	disconnected = orders.Because(status.Disconnected, "the strategy disconnected while the request was queued")
	restarted    = orders.Because(status.Disconnected, "the gateway restarted while the request was queued")
	shuttingDown = orders.Because(status.ShuttingDown, "the gateway is stopping")
)

func (c *Core) cutOff(s *strategy, why orders.Refusal) {
	c.emptyQueue(s, why)
	if s.cfg.CancelOnDisconnect {
		c.cancelAll(s)
	}
}

// emptyQueue rejects all that waits, except cancels and the gateway's own requests.
func (c *Core) emptyQueue(s *strategy, why orders.Refusal) {
	for t := s.line.NextToExpire(); t != nil; t = s.line.NextToExpire() {
		c.reject(c.waiting.Get(t.Number), why)
	}
	c.queue.SetAway(&s.line, true)
}

func (c *Core) cancelAll(s *strategy) {
	v := s.venue
	v.quotes.Cancel(s.quoter)
	v.cancels.ForceAll(s.owner)
	c.touch(v)
	c.settle(v)
}

// laneOf returns an order's place, as far as its strategy's limits tell places apart.
func (c *Core) laneOf(o *orders.Order) orders.Place {
	return orders.Place(c.strategies[o.Owner().Index].limits.Split(throttle.Place(o.Terms().Place)))
}
