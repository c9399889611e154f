// Package announced reads the limits that a venue tells of, and sets them beside the configured ones.
package announced

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

const mostAnnounced = 16

// Limit is a limit that a venue has told of.
type Limit struct {
	config.Limit
	CountsSession bool // session messages count too
	OfAccount     bool // it counts all sessions of the account together
}

// In returns the limits that a message of a venue with this profile tells of.
func In(m *fix.Message, p *profile.Profile) (all []Limit) {
	for i := range p.Announced {
		group := &p.Announced[i]
		if group.In != m.Type() {
			continue
		}
		_, entries := fix.Split(m.Bytes(), group.First)
		for _, entry := range entries {
			if a, ok := readEntry(group, entry); ok && len(all) < mostAnnounced {
				all = append(all, a)
			}
		}
	}
	return all
}

func readEntry(group *profile.Announced, entry []byte) (a Limit, ok bool) {
	const longest = 31 * 24 * time.Hour // as in a configuration
	get := func(tag fix.Tag) []byte { return fix.Find(entry, tag) }
	most, _ := strconv.ParseInt(string(get(group.Max)), 10, 31)
	count, _ := strconv.ParseInt(string(get(group.Interval)), 10, 64)
	unit := group.Units[string(get(group.Unit))].Duration
	if most <= 0 || count <= 0 || unit == 0 || time.Duration(count) > longest/unit || !group.When.IsEmpty() && !group.When.Holds(get) {
		return a, false
	}
	a.Max = int(most)
	a.Per = config.Duration(time.Duration(count) * unit)
	a.CountsSession = group.Session
	a.OfAccount = group.Account
	if group.Session {
		a.Admin = min(max(a.Max/100, config.LeastAdmin), a.Max/2)
	}
	a.Types = append(a.Types, group.Types...)
	for tag, value := range fix.Fields(entry) {
		if tag == group.TypesIn && !fix.Type(value).IsSession() {
			a.Types = append(a.Types, fix.Type(value))
		}
	}
	return a, true
}
