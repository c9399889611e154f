package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/mailbox"
	"github.com/sluice/sluice/internal/secrets"
	"github.com/sluice/sluice/internal/session"
)

// peer joins a FIX session to the core. The engine calls its Numbers, Wake and Sent under its own locks,
// so those never wait for the loop's.
type peer struct {
	name      string
	index     int // in the configuration
	config    session.Config
	session   *session.Session
	loop      *loop
	stored    core.Numbers
	hasOutput func(c *core.Core, index int)
	isWoken   bool // under loop.wokenMu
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
	tls       *tls.Config
}

func newVenuePeer(cfg *config.Venue, index int, custom logon.Signer) (v *venuePeer, err error) {
	v = &venuePeer{addresses: append([]string{cfg.Address}, cfg.Failover...)}
	v.peer = peer{name: cfg.Name, index: index, hasOutput: (*core.Core).VenueHasOutput}
	v.config = session.Config{
		Version: cfg.BeginString, ApplVerID: cfg.DefaultApplVerID, Settings: map[string]string{}, Handler: v, Store: v,
		LogonFields: cfg.Logon.Fields,
		Sender:      cfg.SenderCompID, SenderSub: cfg.SenderSubID, SenderLoc: cfg.SenderLocationID,
		Target: cfg.TargetCompID, TargetSub: cfg.TargetSubID, TargetLoc: cfg.TargetLocationID,
	}
	for key, value := range cfg.QuickFIX {
		v.config.Settings[key] = string(value)
	}
	if v.tls, err = cfg.TLS.Client(); err != nil {
		return nil, fmt.Errorf("venue %s: %w", cfg.Name, err)
	}
	v.config.Sign, err = logon.New(cfg, custom)
	return v, err
}

func (v *venuePeer) LoggedOn(s *session.Session) {
	v.loop.step(func(c *core.Core) {
		c.VenueLoggedOn(v.index, s.Info().Epoch)
		if logon := s.Logon(); logon != nil {
			c.VenueAnnounces(v.index, logon)
		}
	})
}

func (v *venuePeer) LoggedOut(*session.Session) {
	v.loop.step(func(c *core.Core) { c.VenueLoggedOut(v.index) })
}

func (v *venuePeer) Received(_ *session.Session, m *fix.Message) {
	v.loop.received(&v.peer, m, func(c *core.Core) { c.FromVenue(v.index, m) })
}

// Sent returns nothing: an order is never replayed to a venue.
func (*venuePeer) Sent(int, int) []session.Stored { return nil }

// strategyPeer is the session of one strategy that is not embedded.
type strategyPeer struct {
	peer
	password  [sha256.Size]byte
	box       *mailbox.Mailbox
	logonSent atomic.Pointer[time.Time] // by the strategy's clock
}

func newStrategyPeer(cfg *config.Config, index int, known *secrets.Set) (*strategyPeer, error) {
	strategy := &cfg.Strategies[index]
	venue := cfg.Venues[slices.IndexFunc(cfg.Venues, func(v config.Venue) bool { return v.Name == strategy.Venue })]
	password, err := strategy.Password()
	known.AddPassword(password)
	s := &strategyPeer{password: sha256.Sum256([]byte(password))}
	s.peer = peer{name: strategy.Name, index: index, hasOutput: (*core.Core).StrategyHasOutput}
	s.config = session.Config{
		Version: venue.BeginString, ApplVerID: venue.DefaultApplVerID, Sender: cfg.Listen.CompID, Target: strategy.Name, Handler: s, Store: s,
	}
	return s, err
}

// authenticate compares digests, so that the time taken tells nothing of a password, nor its length.
func (s *strategyPeer) authenticate(logon *fix.Message) error {
	given := logon.Get(fix.Password)
	if given == nil {
		given = logon.Get(fix.RawData)
	}
	if digest := sha256.Sum256(given); subtle.ConstantTimeCompare(digest[:], s.password[:]) != 1 {
		return errors.New("wrong or missing password")
	}
	if sent, err := fix.ParseTime(logon.Get(fix.SendingTime)); err == nil {
		s.logonSent.Store(&sent)
	}
	return nil
}

func (s *strategyPeer) LoggedOn(*session.Session) {
	var sent time.Time // a Logon that resets a running session has none
	if stored := s.logonSent.Swap(nil); stored != nil {
		sent = *stored
	}
	s.loop.step(func(c *core.Core) { c.StrategyLoggedOn(s.index, s.session.Info().Epoch, sent) })
}

func (s *strategyPeer) LoggedOut(*session.Session) {
	s.loop.step(func(c *core.Core) { c.StrategyLoggedOut(s.index) })
}

func (s *strategyPeer) Received(_ *session.Session, m *fix.Message) {
	s.loop.received(&s.peer, m, func(c *core.Core) { c.FromStrategy(s.index, m, s.session.Waited()) })
}

func (s *strategyPeer) Sent(from, to int) (found []session.Stored) {
	for _, stored := range s.box.Between(from, to) {
		found = append(found, session.Stored(stored))
	}
	return found
}
