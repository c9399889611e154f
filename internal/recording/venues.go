package recording

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/announced"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/recording/fixlog"
)

// VenueIn returns the index of the configured venue that a session trades with: that of the strategy which
// is named as its sender, or else the one with its CompIDs, or else the first with its target. If there is
// none, it returns the first strategy's.
func (s Session) VenueIn(cfg *config.Config) (venue int, isKnown bool) {
	for _, fits := range []func(config.Venue) bool{
		func(v config.Venue) bool {
			return cfg.Strategy(s.Sender) != nil && cfg.Strategy(s.Sender).Venue == v.Name
		},
		func(v config.Venue) bool { return v.SenderCompID == s.Sender && v.TargetCompID == s.Target },
		func(v config.Venue) bool { return v.TargetCompID == s.Target },
	} {
		if i := slices.IndexFunc(cfg.Venues, fits); i >= 0 {
			return i, true
		}
	}
	return slices.IndexFunc(cfg.Venues, func(v config.Venue) bool { return v.Name == cfg.Strategies[0].Venue }), false
}

// profileOf returns the profile of a session's venue, or nil if it speaks standard FIX.
func (o *Options) profileOf(s Session) *profile.Profile {
	if o.Config == nil {
		return nil
	}
	venue, _ := s.VenueIn(o.Config)
	if p := o.Config.Venues[venue].Dialect(); p.Name != profile.Standard {
		return p
	}
	return nil
}

// anyVenue reports whether there is a configuration, and something holds of one of its venues.
func (o *Options) anyVenue(holds func(config.Venue) bool) bool {
	return o.Config != nil && slices.ContainsFunc(o.Config.Venues, holds)
}

// splitsLimits reports whether a configured limit has a window for each symbol or account.
func (o *Options) splitsLimits() bool {
	isSplit := func(l config.Limit) bool { return l.By != "" }
	ofVenue := func(v config.Venue) bool { return slices.ContainsFunc(v.Limits, isSplit) }
	ofStrategy := func(s config.Strategy) bool { return slices.ContainsFunc(s.Limits, isSplit) }
	return o.anyVenue(ofVenue) || o.Config != nil && slices.ContainsFunc(o.Config.Strategies, ofStrategy)
}

func countsSessionMessages(v config.Venue) bool {
	return slices.ContainsFunc(v.Limits, func(l config.Limit) bool { return l.Admin > 0 }) ||
		slices.ContainsFunc(v.Dialect().Announced, func(a profile.Announced) bool { return a.Session })
}

func announcesIn(t fix.Type) func(config.Venue) bool {
	return func(v config.Venue) bool {
		return slices.ContainsFunc(v.Dialect().Announced, func(a profile.Announced) bool { return a.In == t })
	}
}

// Announcement is a venue's word on the limits of a session, which holds until its next.
type Announcement struct {
	To     Session
	At     Time
	Limits []announced.Limit
}

// takeAnnouncement keeps the limits that a message tells of, if they are news.
func (f *logFile) takeAnnouncement(m *fixlog.Message) {
	const most = 10_000
	to := Session{Sender: printable(m.Peek(fixlog.TargetCompID), defaultSender), Target: printable(m.Peek(fixlog.SenderCompID), defaultTarget)}
	venue, _ := to.VenueIn(f.Options.Config)
	var message fix.Message
	_ = message.Parse(m.Raw) // an entry that cannot be read announces nothing
	limits := announced.In(&message, f.Options.Config.Venues[venue].Dialect())
	if len(limits) == 0 || len(f.Announcements) == most {
		return
	}
	at, err := f.timeOf(m.Peek(fixlog.SendingTime))
	if err != nil {
		at = f.lastOrder
	}
	for _, earlier := range slices.Backward(f.Announcements) {
		if earlier.To != to {
			continue
		}
		if earlier.At <= at && reflect.DeepEqual(earlier.Limits, limits) {
			return
		}
		break
	}
	f.Announcements = append(f.Announcements, Announcement{to, at, limits})
}

// sortAnnouncements leaves those that were made to a sender of orders, oldest first.
func (l *loader) sortAnnouncements() {
	clients := map[Session]bool{}
	for _, d := range l.directions.list {
		if d.hasOrders() {
			clients[Session{Sender: d.Sender, Target: d.Target}] = true
		}
	}
	l.Announcements = slices.DeleteFunc(l.Announcements, func(a Announcement) bool { return !clients[a.To] })
	slices.SortStableFunc(l.Announcements, func(a, b Announcement) int { return int(a.At.Sub(b.At)) })
}
