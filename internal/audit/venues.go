package audit

import (
	"fmt"
	"slices"
	"sort"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/announced"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/tariff"
)

// measureBy gives a tally the limits of a configured venue session, and the lower ones that were announced to it.
// It returns what the reader should know of those.
func (t *tally) measureBy(v *config.Venue, news []recording.Announcement, worst int, shared sharedCounters) (notes []string) {
	t.Venue = v.Name
	t.tariff = tariff.New(v.Limits, v.Dialect().Requests)
	for _, l := range v.Limits {
		t.gauges = append(t.gauges, newGauge(l, worst, shared))
	}
	seen := map[string]bool{}
	for _, each := range news {
		for _, a := range each.Limits {
			if seen[a.String()] {
				continue
			}
			seen[a.String()] = true
			if remark := a.Remark(v.Limits); remark != "" {
				notes = append(notes, fmt.Sprintf("venue %s announces %s", v.Name, remark))
			}
			if a.IsLower(v.Limits) {
				g := newGauge(a.Beside(v.Limits), worst, shared)
				g.result.Limit = a.String()
				g.result.Announced = true
				g.holds = func(at recording.Time) bool { return isAmong(a, inForce(news, at)) }
				t.gauges = append(t.gauges, g)
			}
		}
	}
	return notes
}

// inForce returns the limits that were last announced by a time. The first ones hold from the start: a
// venue counts whether or not it has been asked.
func inForce(news []recording.Announcement, at recording.Time) []announced.Limit {
	later := sort.Search(len(news), func(i int) bool { return news[i].At > at })
	return news[max(later-1, 0)].Limits
}

func isAmong(a announced.Limit, limits []announced.Limit) bool {
	return slices.ContainsFunc(limits, func(b announced.Limit) bool {
		return a.Max == b.Max && a.Per == b.Per && slices.Equal(a.Types, b.Types)
	})
}

// heardBy returns the announcements that bear on a session: its own or, if it has none, those to the other
// sessions that play the same configured venue.
func heardBy(s recording.Session, rec *recording.Recording, combine bool) (news []recording.Announcement) {
	cfg := rec.Options.Config
	venue, _ := s.VenueIn(cfg)
	isOwn := func(a recording.Announcement) bool {
		return a.To.Target == s.Target && (combine || a.To.Sender == s.Sender)
	}
	hasOwn := slices.ContainsFunc(rec.Announcements, isOwn)
	for _, a := range rec.Announcements {
		if to, _ := a.To.VenueIn(cfg); isOwn(a) || !hasOwn && to == venue {
			news = append(news, a)
		}
	}
	return news
}
