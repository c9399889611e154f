// Package sessions keeps the stored sessions: the venues and strategies of the last run. What the journal
// holds of one means nothing under another name or id_prefix, so a start that would lose track of open
// orders, or of a window, is refused.
package sessions

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

// table is the name under which the journal holds them.
const table = "roster"

// ErrStranded is wrapped by the error of a start that is refused.
var ErrStranded = errors.New("it has changed since the last run")

// Member is a venue or a strategy, as a run knew it.
type Member struct {
	Venue, Strategy string // Strategy is empty for a venue
	detail          string // a venue's FIX session, or a strategy's id_prefix
}

func venueMember(v *config.Venue) Member {
	return Member{Venue: v.Name, detail: strings.Join([]string{
		string(v.BeginString), v.SenderCompID, v.SenderSubID, v.SenderLocationID, v.TargetCompID, v.TargetSubID, v.TargetLocationID,
	}, "/")}
}

func membersOf(venues []config.Venue, strategies []config.Strategy) (members []Member) {
	for i := range venues {
		members = append(members, venueMember(&venues[i]))
	}
	for _, s := range strategies {
		members = append(members, Member{s.Venue, s.Name, s.IDPrefix})
	}
	return members
}

// Save stores the present members.
func Save(store record.Store, venues []config.Venue, strategies []config.Strategy) {
	var w record.Writer
	for _, m := range membersOf(venues, strategies) {
		w = w.String(m.Venue).String(m.Strategy).String(m.detail)
	}
	store.Table(table).Put(0, w)
}

// Check compares the last run's members with those of cfg, and stores the latter. It deletes the orders
// that the configuration says to forget, and returns whose they were.
func Check(store record.Store, in *record.Decoder, cfg *config.Config) (forgotten []Member, err error) {
	present := membersOf(cfg.Venues, cfg.Strategies)
	var last []Member
	for range in.All(store.Table(table)) {
		for in.More() {
			last = append(last, Member{in.Text(), in.Text(), in.Text()})
		}
	}
	for _, m := range last {
		if slices.Contains(present, m) {
			continue
		}
		check := strandedOrders
		if m.Strategy == "" {
			check = strandedWindow
		}
		switch name, trouble := check(store, in, cfg, m); {
		case in.Err != nil:
			return nil, in.Err
		case trouble == "":
		case !slices.Contains(cfg.Forget, name):
			return nil, fmt.Errorf("%w: %s. Or, to drop them, start once with forget = [%q] at the top of the file", ErrStranded, trouble, name)
		case m.Strategy != "":
			orders.DeleteStored(store, m.Venue, m.Strategy)
			forgotten = append(forgotten, m)
		}
	}
	Save(store, cfg.Venues, cfg.Strategies)
	return forgotten, in.Err
}

// strandedOrders says what is wrong if a strategy that has changed has open orders, and which name
// has to be forgotten to go on.
func strandedOrders(store record.Store, in *record.Decoder, cfg *config.Config, m Member) (name, trouble string) {
	open := orders.CountStored(store, in, m.Venue, m.Strategy)
	name = m.Strategy
	change := fmt.Sprintf("it is no longer configured on venue %q", m.Venue)
	switch {
	case open == 0:
		return "", ""
	case !slices.ContainsFunc(cfg.Venues, func(v config.Venue) bool { return v.Name == m.Venue }):
		name = m.Venue
		change = fmt.Sprintf("its venue %q is no longer configured", m.Venue)
	case slices.ContainsFunc(cfg.Strategies, func(s config.Strategy) bool { return s.Venue == m.Venue && s.Name == m.Strategy }):
		change = fmt.Sprintf("its id_prefix is no longer %q", m.detail)
	}
	return name, fmt.Sprintf("strategy %q has open orders (%d), and %s. Undo the change until they have ended", m.Strategy, open, change)
}

// strandedWindow does the same for a venue whose FIX session has gone to another name.
func strandedWindow(store record.Store, in *record.Decoder, cfg *config.Config, m Member) (name, trouble string) {
	i := slices.IndexFunc(cfg.Venues, func(v config.Venue) bool { return venueMember(&v).detail == m.detail })
	last, hasSent := throttle.LastStored(store, in, m.Venue)
	if i < 0 || !hasSent {
		return "", ""
	}
	heir := &cfg.Venues[i]
	var wait time.Duration
	for _, l := range heir.Limits {
		wait = max(wait, last+heir.Span(l)-in.Now)
	}
	if wait == 0 {
		return "", ""
	}
	return m.Venue, fmt.Sprintf("the FIX session of venue %q is now that of %q, and its messages still count in the windows. Undo the change, or wait %v",
		m.Venue, heir.Name, wait.Truncate(time.Second)+time.Second)
}
