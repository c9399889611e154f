package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
)

// unbounded is a size of limit that never binds.
const unbounded = 1_000_000_000

// place is where a limit stands in the configuration.
type place struct{ venue, index int }

func (p *plan) limitAt(at place) *config.Limit { return &p.cfg.Venues[at.venue].Limits[at.index] }

// placesFor returns the limits that a size with this window replaces: in each venue session the one
// with that window or, if no session has one, the first.
func (p *plan) placesFor(per config.Duration) (places []place) {
	for v, venue := range p.cfg.Venues {
		i := slices.IndexFunc(venue.Limits, func(l config.Limit) bool { return l.Per == per && l.By == "" && len(l.Types) == 0 })
		if i < 0 {
			i = slices.IndexFunc(venue.Limits, func(l config.Limit) bool { return l.Per == per })
		}
		if i >= 0 {
			places = append(places, place{v, i})
		}
	}
	if len(places) == 0 {
		for v := range p.cfg.Venues {
			places = append(places, place{v, 0})
		}
	}
	return p.withSharers(places)
}

// withSharers adds the other sessions' entries for each shared limit, since those must stay equal.
func (p *plan) withSharers(places []place) (all []place) {
	for v, venue := range p.cfg.Venues {
		for i, l := range venue.Limits {
			isSame := func(at place) bool { return at == place{v, i} || l.Shared != "" && l.Shared == p.limitAt(at).Shared }
			if slices.ContainsFunc(places, isSame) {
				all = append(all, place{v, i})
			}
		}
	}
	return all
}

// variant returns a plan for figures alone, in virtual time, with a change made to it.
func (p *plan) variant(change func(*plan)) (*plan, error) {
	q := *p
	q.trace = nil
	q.Charts = false
	q.Live = false
	q.Progress = nil
	q.cfg = new(*p.cfg)
	q.cfg.Venues = slices.Clone(q.cfg.Venues)
	for v := range q.cfg.Venues {
		q.cfg.Venues[v].Limits = slices.Clone(q.cfg.Venues[v].Limits)
	}
	q.cfg.Strategies = slices.Clone(q.cfg.Strategies)
	change(&q)
	return &q, q.validate()
}

// resized returns a variant with other limits in some places. The venue follows, unless it was
// given limits of its own.
func (p *plan) resized(places []place, size int, per config.Duration) (*plan, error) {
	return p.variant(func(q *plan) {
		for _, at := range places {
			q.limitAt(at).Max = size
			q.limitAt(at).Per = per
		}
		q.label = p.difference(q, places)
	})
}

// unhindered returns a variant in which no limit binds and the link never fails.
func (p *plan) unhindered() (*plan, error) {
	return p.variant(func(q *plan) {
		q.Throttle.Limits = nil
		q.Network.Outages.Longest = 0
		for _, venue := range q.cfg.Venues {
			for i := range venue.Limits {
				venue.Limits[i].Max = unbounded
			}
		}
		for s := range q.cfg.Strategies {
			q.cfg.Strategies[s].Limits = nil
		}
	})
}

// difference says how q's limits differ from p's in the given places.
func (p *plan) difference(q *plan, places []place) string {
	changed := slices.DeleteFunc(slices.Clone(places), func(at place) bool { return p.limitAt(at).String() == q.limitAt(at).String() })
	if len(changed) == 0 {
		return q.limitAt(places[0]).String()
	}
	var before, after, venues []string
	for _, at := range changed {
		before = appendNew(before, p.limitAt(at).String())
		after = appendNew(after, q.limitAt(at).String())
		venues = appendNew(venues, p.venueNames[at.venue])
	}
	text := strings.Join(after, " and ")
	if p.limitNames() != before[0] { // or else there is only one limit that it can replace
		text += " instead of " + strings.Join(before, " and ")
	}
	if len(venues) < len(p.venueNames) {
		text += " at " + strings.Join(venues, ", ")
	}
	return text
}

func appendNew(words []string, word string) []string {
	if slices.Contains(words, word) {
		return words
	}
	return append(words, word)
}

// limitNames describes the venue sessions' limits, and says whose they are if they differ.
func (p *plan) limitNames() string {
	return byOwner(p.venueNames, "; ", "%s at %s", func(v int) string {
		var names []string
		for _, l := range p.cfg.Venues[v].Limits {
			names = append(names, l.String())
		}
		return strings.Join(names, " and ")
	})
}

// byOwner gives the value that all owners have, or else each value with its owners.
func byOwner(owners []string, separator, format string, valueOf func(owner int) string) string {
	var values []string
	ownersOf := map[string][]string{}
	for i, name := range owners {
		value := valueOf(i)
		values = appendNew(values, value)
		ownersOf[value] = append(ownersOf[value], name)
	}
	if len(values) == 1 {
		return values[0]
	}
	for i, value := range values {
		values[i] = fmt.Sprintf(format, value, strings.Join(ownersOf[value], ", "))
	}
	return strings.Join(values, separator)
}

// tighterFirst orders plans by the sum of the rates that their limits allow.
func tighterFirst(a, b *plan) int { return cmp.Compare(a.sumOfRates(), b.sumOfRates()) }

func (p *plan) sumOfRates() (sum float64) {
	for _, venue := range p.cfg.Venues {
		for _, l := range venue.Limits {
			sum += float64(l.Max) / time.Duration(l.Per).Seconds()
		}
	}
	return sum
}
