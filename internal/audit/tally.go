package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/tariff"
)

// tally is a Session being counted.
type tally struct {
	Session
	number int         // its place among the tallies
	byType []typeCount // a session has few types, so a search is quicker than a map
	gauges []*gauge

	tariff  *tariff.Tariff // nil if every message costs its Slots
	message fix.Message
	charges []tariff.Charge
}

// newTallies returns each tally once, the tally of each recorded session, and notes on their limits.
func newTallies(rec *recording.Recording, opts Options) (tallies, bySession []*tally, notes []string) {
	type group struct {
		target string
		venue  int
	}
	cfg := rec.Options.Config
	combined := map[group]*tally{}
	shared := sharedCounters{}
	for _, s := range rec.Sessions {
		key := group{target: s.Target}
		isKnown := true
		if cfg != nil {
			key.venue, isKnown = s.VenueIn(cfg)
		}
		if !isKnown {
			notes = append(notes, fmt.Sprintf("no venue has the CompID %s: %s is counted as at %s", s.Target, s.Sender, cfg.Venues[key.venue].Name))
		}
		t := combined[key]
		if t == nil {
			t = &tally{Session: Session{Sender: s.Sender, Target: s.Target}, number: len(tallies)}
			for _, l := range opts.Limits {
				t.gauges = append(t.gauges, newGauge(l, opts.Worst, shared))
			}
			if cfg != nil {
				notes = append(notes, t.measureBy(&cfg.Venues[key.venue], heardBy(s, rec, opts.Combine), opts.Worst, shared)...)
			}
			tallies = append(tallies, t)
		}
		if opts.Combine {
			t.Sender = "*"
			combined[key] = t
		}
		bySession = append(bySession, t)
	}
	slices.Sort(notes)
	return tallies, bySession, slices.Compact(notes)
}

func (t *tally) add(e *recording.Event) {
	if t.counted() == 0 {
		t.First = e.Time
	}
	t.Last = e.Time
	t.countType(e.Type)
	if e.IsOrder {
		t.Messages++
	} else {
		t.OtherRequests++
	}
	if e.IsOrder && e.Resend {
		t.Resends++
	}
	if t.charge(e) {
		t.Breaches++
	}
}

// charge counts a message against each limit, and reports whether any had no room for it.
func (t *tally) charge(e *recording.Event) (breach bool) {
	if t.tariff != nil {
		_ = t.message.Parse(e.Message) // a faulty message took its slot too
	}
	for _, g := range t.gauges {
		if t.isOver(g, e) {
			g.breach(e.Time)
			breach = true
		}
	}
	if t.tariff != nil {
		t.tariff.Accept(&t.message, time.Duration(e.Time))
	}
	return breach
}

func (t *tally) isOver(g *gauge, e *recording.Event) (isOver bool) {
	if t.tariff == nil {
		return g.add(e.Time, nil, e.Slots)
	}
	t.charges = t.tariff.Price(t.charges[:0], &g.limit, &t.message, time.Duration(e.Time))
	for _, c := range t.charges {
		if c.Slots > 0 && g.add(e.Time, c.Key, c.Slots) {
			isOver = true
		}
	}
	return isOver
}

type typeCount struct {
	msgType fix.Type
	count   int
}

func (t *tally) countType(msgType fix.Type) {
	for i := range t.byType {
		if t.byType[i].msgType == msgType {
			t.byType[i].count++
			return
		}
	}
	t.byType = append(t.byType, typeCount{msgType, 1})
}

func (t *tally) finish() Session {
	t.Types = map[string]int{}
	for _, c := range t.byType {
		t.Types["35="+string(c.msgType)] = c.count
	}
	for _, g := range t.gauges {
		t.Limits = append(t.Limits, g.finish())
	}
	t.Peak = t.Limits[0].Peak
	return t.Session
}
