package announced

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// Obey returns the venue sessions with those announced limits added that they do not keep to by themselves.
// heard holds what each was told. A limit that is shared binds all its sessions, whichever of them heard of it.
func Obey(configured []config.Venue, heard [][]Limit) []config.Venue {
	venues := slices.Clone(configured)
	for hearer, limits := range heard {
		own := configured[hearer].Limits
		lowestFirst := slices.SortedStableFunc(slices.Values(limits), func(a, b Limit) int { return cmp.Compare(a.Max, b.Max) })
		for _, a := range lowestFirst {
			if !a.IsLower(venues[hearer].Limits) {
				continue
			}
			group := a.group(own)
			isSharer := func(l config.Limit) bool { return group != "" && l.Shared == group }
			added := a.Beside(own)
			for v := range venues {
				hasIt := slices.ContainsFunc(venues[v].Limits, func(l config.Limit) bool { return group != "" && l.Shared == added.Shared })
				if !hasIt && (v == hearer || slices.ContainsFunc(configured[v].Limits, isSharer)) {
					venues[v].Limits = append(slices.Clip(venues[v].Limits), added)
				}
			}
		}
	}
	return venues
}

// Beside returns the limit as it is to stand beside a session's configured ones. If it is shared, it has a
// name that every session and gateway arrives at by itself.
func (a Limit) Beside(configured []config.Limit) config.Limit {
	l := a.Limit
	if group := a.group(configured); group != "" {
		l.Shared = fmt.Sprintf("%.50s.%08x", group, crc32.ChecksumIEEE([]byte(group+a.String())))
	}
	return l
}

// group returns the shared name of the sessions that the limit counts together, or "" if it counts one alone.
func (a Limit) group(configured []config.Limit) string {
	if own := a.counterpart(configured); own != nil {
		return own.Shared
	}
	if shared := onlyShared(configured); a.OfAccount && len(shared) > 0 {
		return slices.MinFunc(shared, func(l, m config.Limit) int { return cmp.Compare(l.Shared, m.Shared) }).Shared
	}
	return ""
}

func onlyShared(limits []config.Limit) []config.Limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l config.Limit) bool { return l.Shared == "" })
}

// counterpart returns the lowest of the configured limits that count all that a does, over the same time, or nil.
// Where sessions share an account, a limit on one of them alone counts less than one of the account.
func (a Limit) counterpart(configured []config.Limit) (lowest *config.Limit) {
	if shared := onlyShared(configured); a.OfAccount && len(shared) > 0 {
		configured = shared
	}
	for i, l := range configured {
		misses := func(t fix.Type) bool { return !slices.Contains(l.Types, t) }
		countsAll := len(l.Types) == 0 || len(a.Types) > 0 && !slices.ContainsFunc(a.Types, misses)
		isAlike := l.Per == a.Per && l.By == "" && len(l.WeightsByAge) == 0 && (l.Admin > 0 || !a.CountsSession)
		if countsAll && isAlike && (lowest == nil || l.Max < lowest.Max) {
			lowest = &configured[i]
		}
	}
	return lowest
}

// IsLower reports whether the configured limits do not keep to a by themselves.
func (a Limit) IsLower(configured []config.Limit) bool {
	own := a.counterpart(configured)
	return own == nil || own.Max > a.Max
}

// Exceeds returns the configured limit that a is higher than, or nil.
func (a Limit) Exceeds(configured []config.Limit) *config.Limit {
	if own := a.counterpart(configured); own != nil && own.Max < a.Max {
		return own
	}
	return nil
}

// Remark tells a report's reader how a stands to the configured limits. It is empty if they have it already.
func (a Limit) Remark(configured []config.Limit) string {
	switch own := a.Exceeds(configured); {
	case own != nil:
		return fmt.Sprintf("%s, higher than the configured %s, which alone is counted", a, own.Size())
	case a.IsLower(configured):
		return fmt.Sprintf("%s, lower than is configured, so it is counted too", a)
	default:
		return ""
	}
}
