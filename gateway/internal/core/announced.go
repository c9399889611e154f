package core

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/announced"
)

// VenueAnnounces takes the limits that a message tells of, if any. A driver calls it with the venue's Logon;
// FromVenue does for other messages. They hold until the venue tells of others.
func (c *Core) VenueAnnounces(venue int, m *fix.Message) {
	v := c.venues[venue]
	limits := v.dialect.Announced(m)
	if len(limits) == 0 || reflect.DeepEqual(limits, v.announced) {
		return
	}
	v.announced = limits
	for _, a := range limits {
		switch own := a.Counterpart(c.cfg.Venues[venue].Limits); {
		case own == nil || own.Max > a.Max:
			c.opts.Logger.Warn("the venue announces a lower limit than is configured, which now holds too", "venue", v.name, "limit", a.String())
		case own.Max < a.Max:
			c.opts.Logger.Info("the venue announces a higher limit than is configured", "venue", v.name, "limit", a.String(), "configured", own.String())
		}
	}
	c.configure()
}

// withAnnounced returns the configuration with each announced limit that it does not keep to by itself.
func (c *Core) withAnnounced() *config.Config {
	cfg := *c.cfg
	cfg.Venues = slices.Clone(cfg.Venues)
	for i, v := range c.venues {
		cfg.Venues[i].Limits = announced.With(cfg.Venues[i].Limits, v.announced)
	}
	return &cfg
}

// configureAges follows a change of limits.
func (c *Core) configureAges(v *venue) {
	limits := slices.Clone(c.venueConfig(v).Limits)
	for _, s := range v.strategies {
		limits = append(limits, s.cfg.Limits...)
	}
	v.ages.Configure(config.AgeHorizon(limits))
}
