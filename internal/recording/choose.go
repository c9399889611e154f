package recording

import (
	"errors"
	"fmt"
)

// chooseSessions decides, once all inputs are read, which directions are played, and sums up their counts.
func (l *loader) chooseSessions() error {
	repeated := l.chooseLeg()
	byCompIDs := map[compIDs]int{} // a session may be in the gateway's log and in another
	for _, d := range l.directions.list {
		session := unused
		switch {
		case repeated(d):
		case d.hasOrders():
			if _, seen := byCompIDs[d.key.compIDs]; !seen {
				byCompIDs[d.key.compIDs] = len(l.Sessions)
				l.Sessions = append(l.Sessions, d.Session)
			}
			session = byCompIDs[d.key.compIDs]
			l.countPlayed(d)
		default:
			for i, n := range d.counts {
				l.leaveOut(l.types[i].label, n)
			}
		}
		l.sessionOf = append(l.sessionOf, session)
	}
	l.nameInputs(repeated)
	l.warnOfUnmarkedLegs()
	switch {
	case len(l.Sessions) > maxSessions:
		return errSessions
	case l.Stats.Messages == 0 && l.Stats.Unreadable > 0:
		return errors.New("no order message can be read, and some messages are cut short or have no type or time")
	default:
		return nil
	}
}

// chooseLeg returns a test for the directions that only repeat the orders of others. The gateway logs each
// order twice: as it comes from the strategy, and as it goes to the venue.
func (l *loader) chooseLeg() (repeated func(*direction) bool) {
	var sessions, messages [venueLeg + 1]int
	for _, d := range l.directions.list {
		if d.hasOrders() {
			sessions[d.leg()]++
			messages[d.leg()] += l.orderMessages(d)
		}
	}
	if sessions[strategyLeg] == 0 || sessions[venueLeg] == 0 {
		l.Paced = sessions[venueLeg] > 0
		if l.Paced && !l.Options.AsSent {
			l.warn("%s", PacedAdvice)
		}
		if sessions[strategyLeg] > 0 && l.Options.AsSent {
			l.warn("this is what strategies sent to the gateway, before any limit: for what a venue got, give messages/venue-*.log")
		}
		return func(*direction) bool { return false }
	}
	if l.Options.AsSent {
		l.Paced = true
		l.warn("the gateway's venue logs are used; order messages of its strategy logs left out, so that none counts twice: %d", messages[strategyLeg])
		return func(d *direction) bool { return d.leg() == strategyLeg }
	}
	unmatched := min(l.unmatched(), messages[venueLeg])
	l.warn("the gateway's strategy logs are used; order messages of its venue logs left out, so that none counts twice: %d", messages[venueLeg]-unmatched)
	if unmatched > 0 {
		l.warn("requests that took a slot at the venue but are NOT played, being in no strategy's log: %d "+
			"(from sluice send, an embedded strategy, the gateway itself, or a log that was not given)", unmatched)
	}
	if sessions[venueLeg] > 1 {
		l.warn("the gateway had %d venue sessions, and a strategy's log does not name its own: only --config keeps them apart", sessions[venueLeg])
	}
	return func(d *direction) bool { return d.leg() == venueLeg }
}

func (l *loader) warn(format string, args ...any) {
	l.warnings = append(l.warnings, fmt.Sprintf(format, args...))
}

func (l *loader) orderMessages(d *direction) (total int) {
	for i, n := range d.counts {
		if l.types[i].class.isOrder() {
			total += n
		}
	}
	return total
}

func (l *loader) countPlayed(d *direction) {
	l.Stats.Resends += d.resends
	l.Stats.OutOfOrder += d.outOfOrder
	for i, n := range d.counts {
		switch t := l.types[i]; {
		case t.class.isOrder():
			l.Stats.Messages += n
		case l.isSpooled(t):
			l.Stats.Others += n
		default:
			l.leaveOut(t.label, n)
		}
	}
}

// nameInputs lists the inputs, except those that hold nothing but repeats.
func (l *loader) nameInputs(repeated func(*direction) bool) {
	hasRepeats := make([]bool, len(l.sources))
	hasMore := make([]bool, len(l.sources))
	for _, d := range l.directions.list {
		for _, i := range d.inputs {
			hasRepeats[i] = hasRepeats[i] || repeated(d)
			hasMore[i] = hasMore[i] || !repeated(d)
		}
	}
	for i, s := range l.sources {
		if hasMore[i] || !hasRepeats[i] {
			l.Inputs = append(l.Inputs, s.title())
		}
	}
}

// seal ends the loading. Flow without dates joins the first day of the flow that has them.
func (l *loader) seal() error {
	all := emptySpan
	undated := emptySpan
	for i, d := range l.directions.list {
		if l.sessionOf[i] != unused {
			all.include(d.dated)
			undated.include(d.undated)
		}
	}
	var midnight Time
	if all != emptySpan {
		midnight = all.first.Midnight()
	}
	if undated != emptySpan {
		all.include(span{undated.first + midnight, undated.last + midnight})
	}
	if all != emptySpan {
		l.First = all.first
		l.Last = all.last
	}
	l.Zone = l.zones.String()
	return l.spool.Seal(midnight)
}
