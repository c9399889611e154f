package gateway

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/internal/session"
)

// venueLeg is the session with one venue.
type venueLeg struct {
	leg
	addresses   []string
	tls         *tls.Config
	sign        logon.Signer
	isHeld      bool // a session message waits for a slot
	overflowing int  // how many of its strategies' mailboxes
}

func newVenueLeg(g *Gateway, index int, custom logon.Signer) (v *venueLeg, err error) {
	cfg := &g.cfg.Venues[index]
	v = &venueLeg{addresses: append([]string{cfg.Address}, cfg.Failover...)}
	v.leg = leg{g: g, index: index, side: v}
	if v.tls, err = cfg.TLS.Client(); err != nil {
		return nil, fmt.Errorf("venue %s: %w", cfg.Name, err)
	}
	v.sign, err = logon.New(cfg, custom)
	return v, err
}

func (v *venueLeg) open() error {
	cfg, settings := v.g.cfg.Venues[v.index], map[string]string{}
	for key, value := range cfg.QuickFIX {
		settings[key] = string(value)
	}
	return v.openSession("venue", cfg.Name, session.Config{
		Version: cfg.BeginString, ApplVerID: cfg.DefaultApplVerID, Settings: settings, Sign: v.sign, LogonFields: cfg.Logon.Fields,
		Sender: cfg.SenderCompID, SenderSub: cfg.SenderSubID, SenderLoc: cfg.SenderLocationID,
		Target: cfg.TargetCompID, TargetSub: cfg.TargetSubID, TargetLoc: cfg.TargetLocationID,
	})
}

func (v *venueLeg) LoggedOn(s *session.Session) {
	_ = v.g.do(func(now time.Duration) error {
		v.g.pacer.VenueUp(v.index, s.Info().Epoch, now)
		return nil
	})
}

func (v *venueLeg) LoggedOut(*session.Session) {
	_ = v.g.do(func(now time.Duration) error {
		v.g.pacer.VenueDown(v.index, now)
		v.touch()
		return nil
	})
}

func (v *venueLeg) Received(_ *session.Session, m *fix.Message) {
	v.g.received(&v.leg, m, func(now time.Duration) { v.g.pacer.FromVenue(v.index, m, now) })
}

// Sent returns nothing: an order is never replayed to a venue.
func (v *venueLeg) Sent(int, int) []session.Stored { return nil }

func (v *venueLeg) admit(m *fix.Message) bool {
	admitted := v.g.pacer.AdmitSession(v.index, m, v.g.now())
	if !admitted && !v.isHeld {
		v.isHeld, v.g.held = true, append(v.g.held, v)
	}
	return admitted
}

func (v *venueLeg) stage(time.Duration) { v.stageSession(v.admit) }

func (v *venueLeg) release() {
	v.g.pacer.Congest(v.index, !v.session.Release())
	v.session.Pause(v.overflowing > 0)
}
