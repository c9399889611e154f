package faultsim

import (
	"slices"
	"time"

	"github.com/sluice/sluice/config"
)

var reloads = part{
	events: []event{"limits added", "limits removed", "limits lengthened", "limits lowered", "limits newly shared"},
	add: func(w *world) {
		w.addFault("reload", func() {
			cfg := w.editLimits(slices.Clone)
			pick(w, w.addLimit, w.addLimit, w.removeLimit, w.lengthenLimit, w.lowerLimit)(cfg)
			w.wasReloaded = true
			w.gateway.reload(cfg)
		})
	},
}

func (w *world) addLimit(cfg *config.Config) {
	const most = 5
	l := pick(w, w.shortLimit, w.minuteLimit, w.dailyLimit, w.narrowLimit)()
	v := &cfg.Venues[w.IntN(len(cfg.Venues))]
	s := &cfg.Strategies[w.IntN(len(cfg.Strategies))]
	switch {
	case len(v.Limits) >= most:
	case w.chance(0.2):
		w.note("limits added")
		s.Limits = []config.Limit{w.ownLimit()}
	case len(cfg.Venues) > 1 && w.chance(0.4):
		w.note("limits newly shared")
		share(cfg, l, "since-"+w.now.String())
	default:
		w.note("limits added")
		v.Limits = append(v.Limits, l)
	}
}

// removeLimit leaves each venue at least one. A shared limit may be left to one session.
func (w *world) removeLimit(cfg *config.Config) {
	v := &cfg.Venues[w.IntN(len(cfg.Venues))]
	if len(v.Limits) > 1 {
		w.note("limits removed")
		i := w.IntN(len(v.Limits))
		v.Limits = slices.Delete(v.Limits, i, i+1)
	}
}

func (w *world) lengthenLimit(cfg *config.Config) {
	w.changeLimit(cfg, func(l *config.Limit) {
		switch per := l.Period(); {
		case per <= time.Second:
			setPeriod(l, 3*per)
		case l.Admin > 0 || per == day: // heartbeats would fill a much longer one
			return
		case per <= 10*time.Second:
			setPeriod(l, 6*per)
		default:
			setPeriod(l, day)
		}
		w.note("limits lengthened")
	})
}

func (w *world) lowerLimit(cfg *config.Config) {
	w.changeLimit(cfg, func(l *config.Limit) {
		least := l.Reserve + 6*l.Admin + 2*heaviest
		if l.Max/2 >= least {
			w.note("limits lowered")
			resize(l, l.Max/2)
		}
	})
}

// changeLimit edits one of a venue's limits, for every session that shares it.
func (w *world) changeLimit(cfg *config.Config, edit func(*config.Limit)) {
	limits := pick(w, cfg.Venues...).Limits
	chosen := &limits[w.IntN(len(limits))]
	edit(chosen)
	eachVenueLimit(cfg, func(l *config.Limit) {
		if l.Shared != "" && l.Shared == chosen.Shared {
			*l = *chosen
		}
	})
}
