package gateway

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/mailbox"
	"github.com/sluice/sluice/gateway/internal/messagelog"
	"github.com/sluice/sluice/internal/session"
)

// peer joins a FIX session to the core. The engine calls its Numbers, Wake and Sent under its own locks,
// so those never wait for the loop's.
type peer struct {
	name      string
	index     int // in the core
	config    session.Config
	session   *session.Session
	loop      *loop
	stored    core.Numbers
	hasOutput func(c *core.Core, index int)
	log       *messagelog.Log // nil if messages are not logged
	isWoken   bool            // under loop.wokenMu
}

// openSession makes a peer's session, which carries on from the stored numbers. role is "venue" or "strategy".
func (g *Gateway) openSession(cfg *config.Config, p *peer, role string, stored core.Numbers) core.Session {
	p.loop = g.loop
	p.stored = stored
	p.config.Secrets = &g.secrets
	p.config.Logger = g.log.With(role, p.name)
	if !cfg.MessageLog.Off {
		p.log = g.disk.logs.Log(role, p.name)
		p.config.Trace = p.log.Add
		p.config.BeforeWrite = p.log.Write // so that a kill loses no line of a message that left
	}
	p.session = session.New(p.config)
	return coreSession{p.session}
}

func (p *peer) Numbers() session.Numbers { return session.Numbers(p.stored) }

func (p *peer) Wake() { p.loop.wake(p) }

// coreSession is a session as the core sees it.
type coreSession struct{ *session.Session }

func (s coreSession) Stage(admit func(*fix.Message) bool) core.Numbers {
	return core.Numbers(s.Session.Stage(admit))
}

// venuePeer is the session with one venue.
type venuePeer struct {
	peer
	addresses []string
	initiator *session.Initiator // nil until Run
}

func (g *Gateway) openVenues(c *core.Core) {
	for i := range c.Config().Venues {
		cfg := &c.Config().Venues[i]
		v := newVenuePeer(cfg, i)
		v.config.Turns = &g.venueTurns
		v.config.Sign = func(logon *fix.Message) (fix.Builder, error) { return g.credentials.Load().venues[i].sign(logon) }
		for _, held := range c.TakeHeldReports(i) {
			v.config.Held = append(v.config.Held, session.Held(held))
		}
		g.venues = append(g.venues, v)
		c.ConnectVenue(i, g.openSession(c.Config(), &v.peer, "venue", cmp.Or(c.VenueNumbers(i), firstNumbers(cfg.FirstNumbers))))
	}
}

func firstNumbers(given *config.FirstNumbers) core.Numbers {
	if given == nil {
		return core.Numbers{}
	}
	since := given.Since
	if since.IsZero() {
		since = time.Now()
	}
	return core.Numbers{NextOut: given.NextOut, NextIn: given.NextIn, Epoch: since.UnixNano()}
}

func newVenuePeer(cfg *config.Venue, index int) *venuePeer {
	v := &venuePeer{addresses: append([]string{cfg.Address}, cfg.Failover...)}
	v.peer = peer{name: cfg.Name, index: index, hasOutput: (*core.Core).VenueHasOutput}
	v.config = session.Config{
		Version: cfg.BeginString, ApplVerID: cfg.DefaultApplVerID, Settings: map[string]string{}, Handler: v, Store: v,
		LogonFields: cfg.Logon.Fields, Hold: v.hold,
		Sender: cfg.SenderCompID, SenderSub: cfg.SenderSubID, SenderLoc: cfg.SenderLocationID,
		Target: cfg.TargetCompID, TargetSub: cfg.TargetSubID, TargetLoc: cfg.TargetLocationID,
	}
	for key, value := range cfg.QuickFIX {
		v.config.Settings[key] = string(value)
	}
	return v
}

func (v *venuePeer) LoggedOn(s *session.Session) {
	v.loop.step(func(c *core.Core) {
		c.VenueLoggedOn(v.index, s.Info().Epoch)
		c.VenueAnnounces(v.index, s.Logon())
	})
}

func (v *venuePeer) LoggedOut(*session.Session) {
	v.loop.step(func(c *core.Core) { c.VenueLoggedOut(v.index) })
}

func (v *venuePeer) Received(_ *session.Session, m *fix.Message) {
	v.loop.received(&v.peer, m, func(c *core.Core) { c.FromVenue(v.index, m) })
}

func (v *venuePeer) hold(epoch int64, m *fix.Message) {
	v.loop.step(func(c *core.Core) { c.VenueHolds(v.index, epoch, m) })
}

// Sent returns nothing: an order is never replayed to a venue.
func (*venuePeer) Sent(int, int) []session.Stored { return nil }

// strategyPeer is the session of one strategy that is not embedded.
type strategyPeer struct {
	peer
	box *mailbox.Mailbox
}

func (g *Gateway) strategy(name string) *strategyPeer { return (*g.strategies.Load())[name] }

// openStrategies gives a session to each strategy that needs one, and returns those. It forgets the others'.
func (g *Gateway) openStrategies(c *core.Core) (added []*strategyPeer) {
	cfg := c.Config()
	all := map[string]*strategyPeer{}
	for _, strategy := range cfg.Strategies {
		if strategy.Embedded {
			continue
		}
		s := g.strategy(strategy.Name)
		if s == nil {
			s = newStrategyPeer(cfg, &strategy, c.StrategyIndex(strategy.Name))
			s.config.Turns = &g.strategyTurns
			s.box = c.Mailbox(s.index)
			c.ConnectStrategy(s.index, g.openSession(cfg, &s.peer, "strategy", c.StrategyNumbers(s.index)))
			added = append(added, s)
		}
		all[strategy.Name] = s
	}
	g.strategies.Store(&all)
	return added
}

func newStrategyPeer(cfg *config.Config, strategy *config.Strategy, index int) *strategyPeer {
	venue := cfg.Venue(strategy.Venue)
	s := &strategyPeer{peer: peer{name: strategy.Name, index: index, hasOutput: (*core.Core).StrategyHasOutput}}
	s.config = session.Config{
		Version: venue.BeginString, ApplVerID: venue.DefaultApplVerID, Sender: cfg.Listen.CompID, Target: strategy.Name, Handler: s, Store: s,
	}
	return s
}

// authenticate compares digests, so that the time taken tells nothing of a password, nor its length.
func (g *Gateway) authenticate(of *session.Session, logon *fix.Message) error {
	s := g.strategy(of.Peer())
	password, known := g.credentials.Load().passwords[of.Peer()]
	if s == nil || !known {
		return errors.New("the strategy was removed")
	}
	given := logon.Get(fix.Password)
	if given == nil {
		given = logon.Get(fix.RawData)
	}
	got, wanted := sha256.Sum256(given), sha256.Sum256([]byte(password))
	if password != "" && subtle.ConstantTimeCompare(got[:], wanted[:]) != 1 {
		return errors.New("wrong or missing password")
	}
	return nil
}

func (s *strategyPeer) LoggedOn(*session.Session) {
	sent, _ := fix.ParseTime(s.session.Logon().Get(fix.SendingTime)) // the session has checked it
	s.loop.step(func(c *core.Core) {
		c.StrategyLoggedOn(s.index, s.session.Info().Epoch, sent, s.session.Waited())
	})
}

func (s *strategyPeer) LoggedOut(*session.Session) {
	s.loop.step(func(c *core.Core) { c.StrategyLoggedOut(s.index) })
}

func (s *strategyPeer) Received(_ *session.Session, m *fix.Message) {
	s.loop.received(&s.peer, m, func(c *core.Core) {
		if s.session.WasSkipped() {
			c.SkippedByStrategy(s.index, m)
		} else {
			c.FromStrategy(s.index, m, s.session.Waited())
		}
	})
}

func (s *strategyPeer) Sent(from, to int) (found []session.Stored) {
	for _, stored := range s.box.Between(from, to) {
		found = append(found, session.Stored(stored))
	}
	return found
}
