package gateway

import (
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/core"
)

// reloadOutcome is what the last reload changed, or why it changed nothing.
type reloadOutcome struct {
	changes []string
	err     error
}

// Reload reads the configuration file again, and applies it as Reconfigure does. The status shows what it
// changed, or why it failed.
func (g *Gateway) Reload() error {
	changes, err := g.reload()
	g.reloaded.Store(&reloadOutcome{changes, err})
	return err
}

func (g *Gateway) reload() (changes []string, err error) {
	path := g.config().Path
	if path == "" {
		return nil, errors.New("the configuration did not come from a file")
	}
	next, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	return g.reconfigure(next)
}

func (g *Gateway) config() (cfg *config.Config) {
	g.loop.View(func(c *core.Core) { cfg = c.Config() })
	return cfg
}

// Reconfigure adds and removes strategies, changes limits, risk checks and queue policy, and reads passwords
// and certificates again. No other session is dropped, and no window forgotten. A configuration that is
// invalid, or differs in anything else, changes nothing. The gateway keeps next, which must not be changed
// afterwards.
func (g *Gateway) Reconfigure(next *config.Config) error {
	_, err := g.reconfigure(next)
	return err
}

func (g *Gateway) reconfigure(next *config.Config) (changes []string, err error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	present := g.config()
	if err := next.Validate(); err != nil {
		return nil, err
	}
	keys, err := present.Changes(next)
	if err != nil {
		return nil, err
	}
	fresh, err := readCredentials(next, g.signers)
	if err != nil {
		return nil, err
	}
	old := g.credentials.Load()
	certificates := old.newCertificates(fresh, next)
	// A certificate that has run out in use is no reason to refuse a change of limits.
	if _, expired := next.CheckCertificates(time.Now()); expired != nil && len(certificates) > 0 {
		return nil, expired
	}
	changes = slices.Concat(keys, old.newSecrets(fresh, next), certificates)
	if err := g.apply(present, next); err != nil {
		return nil, err
	}
	g.use(fresh)
	return changes, errors.Join(g.renewSessions(next), g.renewEndpoint())
}

// apply has the core take a configuration.
func (g *Gateway) apply(present, next *config.Config) error {
	change := func() error {
		return g.command(func(c *core.Core) error { return c.Reconfigure(next) })
	}
	if slices.ContainsFunc(next.Strategies, func(s config.Strategy) bool { return present.Strategy(s.Name) == nil }) {
		return g.disk.journal.Reread(change)
	}
	return change()
}

// renewSessions brings the sessions into line with the configuration and credentials in force.
func (g *Gateway) renewSessions(cfg *config.Config) error {
	for _, v := range g.venues {
		if v.initiator != nil {
			v.initiator.SetTLS(g.credentials.Load().venues[v.index].tls)
		}
	}
	var gone []string
	for name := range *g.strategies.Load() {
		if cfg.Strategy(name) == nil {
			gone = append(gone, name)
		}
	}
	if g.acceptor != nil {
		g.acceptor.Remove(gone...)
	}
	var added []*strategyPeer
	err := g.loop.Do(func(c *core.Core) error {
		added = g.openStrategies(c)
		return nil
	})
	for i := 0; g.acceptor != nil && i < len(added); i++ {
		err = errors.Join(err, g.acceptor.Add(added[i].session))
	}
	return err
}

// renewEndpoint tells the command line which certificate to expect.
func (g *Gateway) renewEndpoint() error {
	if g.web == nil {
		return nil
	}
	return g.web.Announce(g.credentials.Load().listen)
}
