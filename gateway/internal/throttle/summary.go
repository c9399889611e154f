package throttle

import (
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// summary is a coarse count of the messages that the history no longer lists, so that a new or longer
// limit starts with about what was really sent. It is a row of periods, which grow as they age.
type summary struct {
	periods []*period // oldest first
	made    uint64    // numbers them
	dropped []uint64  // the numbers of those that the journal has yet to lose
}

// period counts the messages whose windows began between two times. All are taken to count from the last.
type period struct {
	number      uint64
	first, last time.Duration
	counts      map[group]int
	unsaved     bool
}

// group is messages that every limit counts alike.
type group struct {
	sender   *Sender  // nil: a session message, or one of a strategy that is gone
	msgType  fix.Type // empty: any type, of any sender
	place    Place
	anywhere bool // its place is no longer known
}

const (
	grain        = 8 // a period is no longer than its age divided by this
	mostGroups   = 256
	longestLimit = 32 * 24 * time.Hour
)

func (m *summary) add(e entry, now time.Duration) {
	last := len(m.periods) - 1
	if last < 0 || !m.periods[last].unsaved || e.at-m.periods[last].first > (now-e.at)/grain {
		m.made++
		m.periods = append(m.periods, &period{number: m.made, first: e.at, counts: map[group]int{}, unsaved: true})
	}
	p := m.periods[len(m.periods)-1]
	p.last = max(p.last, e.at)
	if e.lost > 0 {
		p.count(group{anywhere: true}, int(e.lost))
	} else {
		p.count(group{sender: e.sender, msgType: e.msgType, place: e.place}, 1)
	}
}

// count gives up on places, and then on all else, when there are too many groups to tell apart.
func (p *period) count(of group, n int) {
	if len(p.counts) >= mostGroups && p.counts[of] == 0 {
		of = group{sender: of.sender, msgType: of.msgType, anywhere: true}
	}
	if len(p.counts) >= 4*mostGroups && p.counts[of] == 0 {
		of = group{anywhere: true}
	}
	p.counts[of] += n
}

// coarsen joins the periods that have grown old enough, and drops those that no limit can reach.
func (m *summary) coarsen(now time.Duration) {
	kept := m.periods[:0]
	for _, p := range m.periods {
		switch last := len(kept) - 1; {
		case p.last+longestLimit < now:
			m.dropped = append(m.dropped, p.number)
		case last >= 0 && p.last-kept[last].first <= (now-p.last)/grain:
			kept[last].join(p)
			m.dropped = append(m.dropped, p.number)
		default:
			kept = append(kept, p)
		}
	}
	clear(m.periods[len(kept):])
	m.periods = kept
}

func (p *period) join(later *period) {
	p.last = max(p.last, later.last)
	p.unsaved = true
	for of, n := range later.counts {
		p.count(of, n)
	}
}

// pourSummary counts the summaries in those windows that reach back into them.
func (s *Session) pourSummary(into contents) {
	all := s.allLimits()
	for _, p := range slices.Concat(s.history.summary.periods, s.history.uncounted.proved.periods) {
		if !slices.ContainsFunc(all, func(l *Limit) bool { return l.pool.reachesBackTo(p.last) }) {
			continue
		}
		inWindow, inPool := s.weigh(p, all)
		for name, slots := range inWindow {
			s.holdFor(name.pool, p.last)
			if name.pool.isBucket() {
				into.add(name, p.useOf(name.pool, slots))
			} else {
				w := name.get()
				w.assumed = append(w.assumed, name.pool.assume(slots, p.last))
			}
		}
		for pool, slots := range inPool {
			s.holdFor(pool, p.last)
			if pool.isBucket() {
				into.addEverywhere(pool, p.useOf(pool, slots))
			} else {
				pool.keep(pool.assume(slots, p.last))
			}
		}
	}
}

// useOf returns a period's use of a bucket. Only a new or slower bucket can find one so recent that it
// is still owed by itself, and that is assumed. An older one is how a busy bucket came to be empty.
func (p *period) useOf(bucket *pool, slots int) use {
	return use{stamp{p.last, slots}, p.last+bucket.span > bucket.clock.Now()}
}

// weigh returns the slots that a period took from single windows, and from any window of a pool.
func (s *Session) weigh(p *period, all []*Limit) (inWindow map[Window]int, inPool map[*pool]int) {
	inWindow, inPool = map[Window]int{}, map[*pool]int{}
	for of, n := range p.counts {
		limits := s.limitsOf(&entry{sender: of.sender})
		if of.msgType == "" {
			limits = all
		}
		for _, l := range limits {
			switch {
			case of.msgType == "":
				inPool[l.pool] += n * l.heaviest()
			case l.weight(of.msgType) == 0:
			case of.anywhere:
				inPool[l.pool] += n * l.weight(of.msgType)
			default:
				inWindow[Window{l.pool, l.key(of.place)}] += n * l.weight(of.msgType)
			}
		}
	}
	return inWindow, inPool
}
