package member

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

// peer is what was last heard of another gateway.
type peer struct {
	statement
	HeardAt  time.Duration `json:"heard_at"`
	Keep     time.Duration `json:"keep"`     // how long after that it can matter
	Taken    int           `json:"taken"`    // slots that it was granted after its statement
	Reported bool          `json:"reported"` // Redis counts its use
	isFrozen bool          // it is silent, but Redis renews its leases
	toTell   bool          // Redis knows less of it than this gateway
}

// peers is what this gateway knows of the others. Only a reading changes it.
type peers struct {
	ReadAt time.Duration    `json:"read_at"`
	Known  map[string]*peer `json:"peers"`
	// StrangerAt is when a limiter that never reports, such as release 0.1.0, last shared the limits.
	StrangerAt *time.Duration `json:"stranger_at,omitempty"`
}

// read takes the others' notes. Those that have gone missing were lost with the last epoch.
func (ps *peers) read(notes []redis.Note, epochBegan, lease, now time.Duration) {
	fresh := map[string]*peer{}
	for _, n := range notes {
		p := &peer{HeardAt: now - n.Age, Keep: n.Keep, Taken: n.Taken, Reported: n.Firsthand, isFrozen: n.Frozen}
		if json.Unmarshal([]byte(n.Text), &p.statement) == nil && p.isValid() {
			fresh[n.Member] = p
		}
	}
	for name, old := range ps.Known {
		news := fresh[name]
		if news != nil && (news.Reported || !old.Reported && !old.toTell) {
			continue
		}
		mayHaveStarted := epochBegan > ps.ReadAt+lease // while this gateway was not looking
		if old.Reported && ps.ReadAt < epochBegan && (mayHaveStarted || old.mayBeRunning(lease, ps.ReadAt)) {
			old.seenUntil(ps.ReadAt, epochBegan)
		}
		old.Reported = false
		old.isFrozen = false
		old.toTell = true
		if old.HeardAt+old.Keep > now && (news == nil || news.HeardAt < old.HeardAt) {
			fresh[name] = old
		}
	}
	ps.Known = fresh
	ps.ReadAt = now
}

// noteStranger keeps the latest sighting, for as long as it can matter.
func (ps *peers) noteStranger(age *time.Duration, matters, now time.Duration) {
	if age != nil && (ps.StrangerAt == nil || now-*age > *ps.StrangerAt) {
		ps.StrangerAt = new(now - *age)
	}
	if ps.StrangerAt != nil && *ps.StrangerAt+matters < now {
		ps.StrangerAt = nil
	}
}

func (p *peer) mayBeRunning(lease, now time.Duration) bool { return !p.Left && p.HeardAt+lease > now }

// seenUntil notes that the peer could take slots unseen, from the last reading until Redis lost them.
func (p *peer) seenUntil(readAt, lostAt time.Duration) {
	for _, u := range p.Limits {
		for i := range u.Busiest {
			u.Busiest[i].SteadyFor -= readAt - p.HeardAt
		}
	}
	p.HeardAt = readAt
	p.Unseen = lostAt - readAt
	p.Keep += p.Unseen
}

// takeHearsay returns the notes that Redis lacks. If they get lost, the next reading shows that.
func (ps *peers) takeHearsay(now time.Duration) (notes []redis.Note) {
	for _, name := range slices.Sorted(maps.Keys(ps.Known)) {
		if p := ps.Known[name]; p.toTell {
			p.toTell = false
			notes = append(notes, redis.Note{Member: name, Text: p.text(), Age: now - p.HeardAt, Keep: p.Keep, Taken: p.Taken})
		}
	}
	return notes
}

// sharers returns how many gateways may be drawing on a limit, this one included.
func (ps *peers) sharers(l *limit) int {
	n := 1
	for _, p := range ps.Known {
		if _, shares := p.Limits[l.Name]; shares && !p.Left {
			n++
		}
	}
	return n
}

func (ps *peers) anyMayBeRunning(lease time.Duration) bool {
	for _, p := range ps.Known {
		if p.mayBeRunning(lease, ps.ReadAt) {
			return true
		}
	}
	return false
}

// frozen names a gateway whose leases Redis has had to renew, if there is one.
func (ps *peers) frozen(lease time.Duration) error {
	for _, name := range slices.Sorted(maps.Keys(ps.Known)) {
		if p := ps.Known[name]; p.isFrozen && p.HeardAt+lease <= ps.ReadAt {
			return fmt.Errorf("gateway %s is silent but still connected to Redis, so any slots that it left unproved stay taken", name)
		}
	}
	return nil
}

// known returns how many slots the others surely have in a window: all of them, and those that Redis
// does not count.
func (ps *peers) known(w *window, now time.Duration) (all, uncounted int) {
	for _, p := range ps.Known {
		c, listed := p.Limits[w.limit.Name].count(w.key)
		if !listed || p.HeardAt+c.SteadyFor-checkEvery <= now { // the statement may be a check older than HeardAt
			continue
		}
		all += c.Proved
		if !p.Reported {
			uncounted += c.Proved
		}
	}
	return all, uncounted
}

// assumed returns how many slots the others may have in a window that Redis does not count, and the
// cause of the largest part.
func (ps *peers) assumed(w *window, lease, now time.Duration) (slots int, why error) {
	largest := 0
	for name, p := range ps.Known {
		n, cause := p.assumed(w, lease, now)
		slots += n
		if n > largest {
			largest = n
			why = fmt.Errorf("gateway %s %s, and is assumed to have used %d of shared limit %q", name, cause, n, w.limit.Name)
		}
	}
	return slots, why
}

// reserved returns how many slots of a window the others need for their cancels, as far as Redis has not been told.
func (ps *peers) reserved(w *window, lease, now time.Duration) (slots int) {
	for _, p := range ps.Known {
		if u, shares := p.Limits[w.limit.Name]; shares && !p.Reported && !p.hasLapsed(w.limit, lease, now) {
			c, _ := u.count(w.key)
			slots += c.Reserve + p.Taken + u.within(p.Unseen)
		}
	}
	return slots
}

func (p *peer) hasLapsed(l *limit, lease, now time.Duration) bool {
	return p.HeardAt+p.Unseen+lease+l.Span <= now
}

// differs names a running gateway that gives a limit another size, if there is one.
func (ps *peers) differs(l *limit, lease time.Duration) error {
	for _, name := range slices.Sorted(maps.Keys(ps.Known)) {
		p := ps.Known[name]
		if u, shares := p.Limits[l.Name]; shares && p.Reported && p.mayBeRunning(lease, ps.ReadAt) && (u.Max != l.Max || u.Per != l.Per) {
			return fmt.Errorf("gateway %s gives shared limit %q another size, %d in %v, which stops the orders of one of the two", name, l.Name, u.Max, u.Per)
		}
	}
	return nil
}

func (p *peer) assumed(w *window, lease, now time.Duration) (slots int, cause string) {
	l := w.limit
	u, shares := p.Limits[l.Name]
	switch {
	case !shares || p.hasLapsed(l, lease, now):
		return 0, ""
	case u.Per < l.Per:
		windows := min(int((l.Per+u.Per-1)/u.Per), l.Max)
		return min(windows*u.Max, l.Max), "still counts a shorter window"
	case !p.Reported:
		c, _ := u.count(w.key)
		return min(c.Slots+u.Unrecorded+p.Taken+u.within(p.Unseen), l.Max), "has not reported since Redis lost its data"
	default:
		return u.Unrecorded, "has lost part of its journal"
	}
}
