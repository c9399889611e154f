package audit

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
)

// tally is a Session being counted.
type tally struct {
	Session
	byType  []typeCount // a session has few types, so a search is quicker than a map
	windows []*window

	hasFractions bool // of a second, in any time
	hasTies      bool // messages with the same time
}

// newTallies returns each tally once, and the tally of each recorded session.
func newTallies(sessions []recording.Session, opts Options) (tallies, bySession []*tally) {
	combined := map[string]*tally{} // by target
	for _, s := range sessions {
		t := combined[s.Target]
		if t == nil {
			t = &tally{Session: Session{Sender: s.Sender, Target: s.Target}}
			for _, l := range opts.Limits {
				t.windows = append(t.windows, newWindow(l, opts.Worst))
			}
			tallies = append(tallies, t)
		}
		if opts.Combine {
			t.Sender = "*"
			combined[s.Target] = t
		}
		bySession = append(bySession, t)
	}
	return tallies, bySession
}

func (t *tally) add(e *recording.Event) {
	if t.counted() == 0 {
		t.First = e.Time
	} else if e.Time == t.Last {
		t.hasTies = true
	}
	if e.Time%recording.Time(time.Second) != 0 {
		t.hasFractions = true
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
	breach := false
	for _, w := range t.windows {
		if w.add(e.Time, e.Slots) {
			breach = true
		}
	}
	if breach {
		t.Breaches++
	}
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
	for _, w := range t.windows {
		t.Limits = append(t.Limits, w.finish())
	}
	t.Peak = t.Limits[0].Peak
	return t.Session
}
