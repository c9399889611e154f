package dialect

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// Announcement is a limit that a venue has told of.
type Announcement struct {
	config.Limit
	CountsSession bool // session messages count too
}

// Announced returns the limits that a message tells of.
func (d *Dialect) Announced(m *fix.Message) (all []Announcement) {
	for i := range d.profile.Announced {
		group := &d.profile.Announced[i]
		if group.In != m.Type() {
			continue
		}
		_, entries := fix.Split(m.Bytes(), group.First)
		for _, entry := range entries {
			if a, ok := readAnnouncement(group, entry); ok {
				all = append(all, a)
			}
		}
	}
	return all
}

func readAnnouncement(group *profile.Announced, entry []byte) (a Announcement, ok bool) {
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
	a.Types = append(a.Types, group.Types...)
	for tag, value := range fix.Fields(entry) {
		if tag == group.TypesIn {
			a.Types = append(a.Types, fix.Type(value))
		}
	}
	return a, true
}
