package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/session"
)

// The operator's calls that only a live gateway has. The others are in Control.

// Status describes the gateway.
func (g *Gateway) Status() (st status.Gateway) {
	g.loop.View(func(c *core.Core) {
		st = c.Status()
		st.Stopping = st.Stopping || g.loop.err != nil
	})
	st.Time = time.Now()
	st.Started = g.loop.started
	st.Disk.Free = g.disk.free.Load()
	st.Disk.LogsStopped = g.disk.logs.Stopped()
	if g.remote != nil {
		if err := g.remote.Err(); err != nil {
			st.Redis = err.Error()
		}
	}
	if last := g.reloaded.Load(); last != nil {
		st.ReloadChanges = last.changes
		if last.err != nil {
			st.ReloadError = g.secrets.MaskText(last.err.Error())
		}
	}
	for i, v := range g.venues {
		described := describe(v.session)
		described.LastError = cmp.Or(st.Venues[i].Session.LastError, described.LastError) // the core's cause comes first
		st.Venues[i].Session = described
	}
	for i := range st.Strategies {
		if s := g.strategy(st.Strategies[i].Name); s != nil {
			st.Strategies[i].Session = describe(s.session)
		}
	}
	return st
}

func describe(s *session.Session) status.Session {
	info := s.Info()
	refusals := s.Refusals()
	return status.Session{
		LoggedOn: info.LoggedOn, NextOut: info.NextOut, NextIn: info.NextIn, LastLogout: info.LastLogout, LastError: info.LastError,
		RefusedLogons: refusals.Count, LastRefusal: refusals.Last,
	}
}

// SetSeq sets the next sequence numbers of a session that is logged out. 0 leaves a number as it is.
func (g *Gateway) SetSeq(of status.Scope, nextOut, nextIn int) error {
	v := slices.IndexFunc(g.venues, func(v *venuePeer) bool { return v.name == of.Venue })
	s := g.strategy(of.Strategy)
	var p *peer
	switch {
	case (of.Venue == "") == (of.Strategy == ""):
		return errors.New("name one venue or one strategy")
	case nextOut < 0 || nextIn < 0:
		return errors.New("a sequence number cannot be negative")
	case v >= 0:
		p = &g.venues[v].peer
	case s != nil:
		p = &s.peer
	default:
		return fmt.Errorf("no FIX session %q", of.Venue+of.Strategy)
	}
	return g.command(func(c *core.Core) error {
		p.hasOutput(c, p.index)
		return p.session.SetNumbers(nextOut, nextIn)
	})
}
