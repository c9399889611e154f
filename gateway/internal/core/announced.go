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
	configured := c.cfg.Venues[venue].Limits
	for _, a := range limits {
		if a.IsLower(configured) {
			c.opts.Logger.Warn("the venue announces a lower limit than is configured, which now holds too", "venue", v.name, "limit", a.String())
		}
		if own := a.Exceeds(configured); own != nil {
			c.opts.Logger.Info("the venue announces a higher limit than is configured", "venue", v.name, "limit", a.String(), "configured", own.String())
		}
	}
	c.configure()
}

// withAnnounced returns the configuration with each announced limit that it does not keep to by itself.
func (c *Core) withAnnounced() *config.Config {
	cfg := *c.cfg
	heard := make([][]announced.Limit, len(c.venues))
	for i, v := range c.venues {
		heard[i] = v.announced
	}
	cfg.Venues = announced.Obey(cfg.Venues, heard)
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
