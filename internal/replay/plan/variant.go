package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/config"
)

// Unbounded is a size of limit that never binds.
const Unbounded = 1_000_000_000

// Place is where a limit stands in the configuration.
type Place struct{ venue, index int }

// LimitAt returns the limit in a place.
func (p *Plan) LimitAt(at Place) *config.Limit { return &p.Gateway.Venues[at.venue].Limits[at.index] }

// PlacesFor returns the limits that a size with this window replaces: in each venue session the one
// with that window or, if no session has one, the first. Buckets have the window zero.
func (p *Plan) PlacesFor(per config.Duration) (places []Place) {
	for v, venue := range p.Gateway.Venues {
		i := slices.IndexFunc(venue.Limits, func(l config.Limit) bool { return l.Per == per && l.By == "" && len(l.Types) == 0 })
		if i < 0 {
			i = slices.IndexFunc(venue.Limits, func(l config.Limit) bool { return l.Per == per })
		}
		if i >= 0 {
			places = append(places, Place{v, i})
		}
	}
	if len(places) == 0 {
		for v := range p.Gateway.Venues {
			places = append(places, Place{v, 0})
		}
	}
	return p.withSharers(places)
}

// PlacesLike returns the places of a limit in force and, in each other venue session, of a limit that counts the
// same in the same window. It returns none for a limit that is not the user's to size: a strategy's own, or one that
// the venue alone enforces or announces.
func (p *Plan) PlacesLike(l Limit) (places []Place) {
	isAlike := func(other config.Limit) bool {
		return other.Per == l.Per && other.By == l.By && slices.Equal(other.Types, l.Types)
	}
	own := l.Owners[0]
	if own.Venue == None || own.kept == None || own.kept >= len(p.configuredLimits(own.Venue)) {
		return nil
	}
	places = p.withSharers([]Place{{own.Venue, own.kept}})
	for v := range p.Gateway.Venues {
		hasOne := slices.ContainsFunc(places, func(at Place) bool { return at.venue == v })
		if i := slices.IndexFunc(p.configuredLimits(v), isAlike); i >= 0 && !hasOne {
			places = append(places, Place{v, i})
		}
	}
	return p.withSharers(places)
}

// configuredLimits returns a venue session's limits without those that were announced, which come after them.
func (p *Plan) configuredLimits(venue int) []config.Limit {
	if p.Config == nil {
		return p.Limits
	}
	return p.Config.Venues[venue].Limits
}

// withSharers adds the other sessions' entries for each shared limit, since those must stay equal.
func (p *Plan) withSharers(places []Place) (all []Place) {
	for v, venue := range p.Gateway.Venues {
		for i, l := range venue.Limits {
			isSame := func(at Place) bool { return at == Place{v, i} || l.Shared != "" && l.Shared == p.LimitAt(at).Shared }
			if slices.ContainsFunc(places, isSame) {
				all = append(all, Place{v, i})
			}
		}
	}
	return all
}

// variant returns a plan for figures alone, in virtual time, with a change made to it.
func (p *Plan) variant(change func(*Plan)) (*Plan, error) {
	q := *p
	q.Trace = nil
	q.Charts = false
	q.Live = false
	q.Progress = nil
	q.Gateway = new(*p.Gateway)
	q.Gateway.Venues = slices.Clone(q.Gateway.Venues)
	for v := range q.Gateway.Venues {
		q.Gateway.Venues[v].Limits = slices.Clone(q.Gateway.Venues[v].Limits)
	}
	q.Gateway.Strategies = slices.Clone(q.Gateway.Strategies)
	change(&q)
	return &q, q.validate()
}

// Resized returns a variant with other limits in some places. The venue follows, unless it was
// given limits of its own.
func (p *Plan) Resized(places []Place, size int, like config.Limit) (*Plan, error) {
	return p.variant(func(q *Plan) {
		for _, at := range places {
			resize(q.LimitAt(at), size, like)
		}
		q.Label = p.difference(q, places)
		if p.SafeMargin > 0 {
			q.Label += ", with margin " + config.Duration(p.SafeMargin).String()
		}
	})
}

// Safe returns a variant in which no draw of the delays can cause a breach. A session that counts from the send
// needs a margin as wide as the delays vary for that.
func (p *Plan) Safe() (*Plan, error) {
	return p.variant(func(q *Plan) {
		for i := range q.Gateway.Venues {
			if v := &q.Gateway.Venues[i]; p.lacksMargin(v) {
				v.Margin = new(config.Duration(p.spread()))
				q.SafeMargin = p.spread()
			}
		}
	})
}

// resize gives a limit a size, and the window or refill of another.
func resize(l *config.Limit, size int, like config.Limit) {
	l.Max = size
	l.Per = like.Per
	l.Refill = like.Refill
	if size == Unbounded && l.IsBucket() {
		l.Refill.Count = Unbounded // or it would take years to refill, which no configuration may
	}
}

// Unhindered returns a variant in which no limit binds and the link never fails.
func (p *Plan) Unhindered() (*Plan, error) {
	return p.variant(func(q *Plan) {
		q.Throttle.Limits = nil
		q.Network.Outages.Longest = 0
		for _, venue := range q.Gateway.Venues {
			for i := range venue.Limits {
				resize(&venue.Limits[i], Unbounded, venue.Limits[i])
			}
		}
		for s := range q.Gateway.Strategies {
			q.Gateway.Strategies[s].Limits = nil
		}
	})
}

// difference says how q's limits differ from p's in the given places.
func (p *Plan) difference(q *Plan, places []Place) string {
	changed := slices.DeleteFunc(slices.Clone(places), func(at Place) bool { return p.LimitAt(at).String() == q.LimitAt(at).String() })
	if len(changed) == 0 {
		return q.LimitAt(places[0]).String()
	}
	var before, after, venues []string
	for _, at := range changed {
		before = appendNew(before, p.LimitAt(at).String())
		after = appendNew(after, q.LimitAt(at).String())
		venues = appendNew(venues, p.VenueNames[at.venue])
	}
	text := strings.Join(after, " and ")
	if p.LimitNames() != before[0] { // or else there is only one limit that it can replace
		text += " instead of " + strings.Join(before, " and ")
	}
	if len(venues) < len(p.VenueNames) {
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

// LimitNames describes the venue sessions' limits, and says whose they are if they differ.
func (p *Plan) LimitNames() string {
	return byOwner(p.VenueNames, "; ", "%s at %s", func(v int) string {
		var names []string
		for _, l := range p.Gateway.Venues[v].Limits {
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

// TighterFirst orders plans by the rates that their limits allow, and then by the bursts.
func TighterFirst(a, b *Plan) int {
	rateA, burstA := a.allowance()
	rateB, burstB := b.allowance()
	return cmp.Or(cmp.Compare(rateA, rateB), cmp.Compare(burstA, burstB))
}

// allowance adds up the venue sessions' limits.
func (p *Plan) allowance() (rate float64, burst int) {
	for _, venue := range p.Gateway.Venues {
		for _, l := range venue.Limits {
			rate += l.Rate().PerSecond()
			burst += l.Max
		}
	}
	return rate, burst
}

// IsHindered reports whether any limit may bind, or the link may fail.
func (p *Plan) IsHindered() bool {
	binds := func(l Limit) bool { return l.Max < Unbounded }
	return p.Network.Outages.Longest > 0 || slices.ContainsFunc(p.InForce, binds)
}
