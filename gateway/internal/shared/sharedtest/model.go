package sharedtest

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

// Model is what Redis does for members, in memory. It keeps no line and no shares, so whoever asks first is served
// first. It takes the members to agree on each limit, and knows no buckets.
type Model struct {
	now   func() time.Duration
	lease time.Duration

	epoch    int64
	began    time.Duration
	trusted  bool
	windows  map[string]*window
	records  map[string]*record
	leases   map[time.Duration]*lease // by their ends, which the model keeps distinct
	lastEnds time.Duration
}

type window struct {
	span     time.Duration
	used     []use
	leases   []*lease
	reserves map[string]int
	grown    map[string]int           // what the present call has added to those
	waiting  map[string]time.Duration // since when a holder's urgent request has been held back
}

type use struct {
	from, until time.Duration
	slots       int
}

type lease struct {
	window                     *window
	member, holder             string
	since, ends                time.Duration
	slots, confirmed, returned int
}

func (l *lease) open() int { return l.slots - l.confirmed - l.returned }

type record struct {
	note    redis.Note
	heardAt time.Duration
	caller  *Connection
	renewed time.Duration // until when its leases last for its being frozen
}

// NewModel returns a Redis that has never been used.
func NewModel(lease time.Duration, now func() time.Duration) *Model {
	m := &Model{now: now, lease: lease}
	m.Lose()
	return m
}

// Lose empties it, as a restart, a failover or a flush does.
func (m *Model) Lose() {
	m.trusted = false
	m.windows = map[string]*window{}
	m.records = map[string]*record{}
	m.leases = map[time.Duration]*lease{}
	m.epoch++
	m.began = -1 // the epoch begins with its first call
}

// Trust does what an operator's "trusted 1" does.
func (m *Model) Trust() { m.trusted = true }

// Connect returns the connection of one run of a gateway.
func (m *Model) Connect() *Connection { return &Connection{Model: m} }

// Connection is a Server. Until Close, the model sees that its gateway lives.
type Connection struct {
	*Model
	serial   int64
	isClosed bool
}

// Close does what the end of the gateway's process does.
func (c *Connection) Close() { c.isClosed = true }

// Report is the method of Server.
func (c *Connection) Report(_ context.Context, r *redis.Report) (redis.Receipt, error) {
	now := c.now()
	if c.began < 0 {
		c.began = now
	}
	c.watchFrozen()
	receipt := redis.Receipt{Epoch: c.epoch, EpochAge: now - c.began, Trusted: c.trusted}
	if r.Epoch == c.epoch {
		c.count(r)
		for _, h := range r.Holds {
			receipt.Leases = append(receipt.Leases, c.lend(c.window(h.Limit), r.Member, h.Holder, h.Slots, now-h.Age))
		}
		c.post(r)
		for _, s := range r.Settlements {
			c.settle(s)
		}
		for _, w := range c.windows {
			w.grown = map[string]int{}
		}
		for _, request := range r.Requests {
			receipt.Grants = append(receipt.Grants, c.decide(r.Member, request))
		}
	}
	if r.Read || r.Epoch != c.epoch {
		receipt.Notes = c.read()
	}
	return receipt, nil
}

func (c *Connection) count(r *redis.Report) {
	if r.Serial <= c.serial {
		return
	}
	c.serial = r.Serial
	for _, u := range r.Uses {
		old := c.windows[u.Name]
		stillCounts := old != nil && u.CountedFor > 0 && u.CountedFor < old.span
		w := c.window(u.Limit)
		if stillCounts {
			w.lengthen()
			continue
		}
		for _, b := range u.Batches {
			w.record(c.now()-b.Age, b.Slots)
		}
	}
}

func (w *window) record(from time.Duration, slots int) {
	w.used = append(w.used, use{from, from + w.span, slots})
}

func (w *window) lengthen() {
	for i, u := range w.used {
		w.used[i].until = u.from + w.span
	}
}

func (m *Model) isFrozen(r *record) bool {
	return r.caller != nil && !r.caller.isClosed && r.heardAt+m.lease/3 <= m.now()
}

func (m *Model) watchFrozen() {
	for _, r := range m.records {
		if m.isFrozen(r) {
			r.renewed = m.now() + m.lease
		}
	}
}

func (c *Connection) post(r *redis.Report) {
	m := c.Model
	for _, reserve := range r.Reserves {
		m.window(reserve.Limit).reserves[r.Member+reserve.Holder] = reserve.Slots
	}
	for _, n := range r.Notes {
		n.Firsthand = n.Member == r.Member
		heardAt := m.now() - n.Age
		if old := m.records[n.Member]; n.Firsthand || old == nil || !old.note.Firsthand && old.heardAt < heardAt {
			m.records[n.Member] = &record{note: n, heardAt: heardAt, renewed: m.renewedUntil(n.Member)}
		}
	}
	if own := m.records[r.Member]; own != nil && r.Mark != nil {
		own.note.Mark = *r.Mark
		own.heardAt = m.now()
		own.caller = c
	}
}

func (m *Model) renewedUntil(member string) time.Duration {
	if r := m.records[member]; r != nil {
		return r.renewed
	}
	return 0
}

func (m *Model) read() (notes []redis.Note) {
	for _, name := range slices.Sorted(maps.Keys(m.records)) {
		r := m.records[name]
		r.note.Age = m.now() - r.heardAt
		r.note.Frozen = m.isFrozen(r)
		if max(r.heardAt, r.renewed-m.lease)+r.note.Keep > m.now() {
			notes = append(notes, r.note)
		}
	}
	return notes
}

// window returns one that holds only what still counts.
func (m *Model) window(limit redis.Limit) *window {
	w := m.windows[limit.Name]
	if w == nil {
		w = &window{reserves: map[string]int{}, grown: map[string]int{}, waiting: map[string]time.Duration{}}
		m.windows[limit.Name] = w
	}
	w.span = limit.Window + limit.Margin
	w.used = slices.DeleteFunc(w.used, func(u use) bool { return u.until <= m.now() })
	w.leases = slices.DeleteFunc(w.leases, func(l *lease) bool {
		isOver := l.open() == 0 || max(l.ends, m.renewedUntil(l.member))+w.span <= m.now()
		if isOver {
			delete(m.leases, l.ends)
		}
		return isOver
	})
	return w
}

func (m *Model) lend(w *window, member, holder string, slots int, since time.Duration) redis.Lease {
	m.lastEnds = max(m.now()+m.lease, m.lastEnds+1)
	l := &lease{window: w, member: member, holder: member + holder, since: since, ends: m.lastEnds, slots: slots}
	w.leases = append(w.leases, l)
	m.leases[l.ends] = l
	return redis.Lease{Ends: l.ends}
}

func (m *Model) settle(s redis.Settlement) {
	l := m.leases[s.Lease.Ends]
	if l == nil {
		return
	}
	l.returned = s.Returned
	if s.Confirmed > l.confirmed && m.now() <= l.ends {
		l.window.record(m.now(), s.Confirmed-l.confirmed)
		l.confirmed = s.Confirmed
	}
}

func (m *Model) decide(name string, r redis.Request) (g redis.Grant) {
	charge, holder, now := r.Charges[0], name+r.Holder, m.now()
	w := m.window(charge.Limit)
	if _, waits := w.waiting[holder]; r.Urgent && !waits {
		w.waiting[holder] = now
	}
	reserved := min(charge.KeepForOthers, w.reservedBesides(holder)+w.grown[holder])
	free := charge.Max - charge.Keep - reserved
	g.RetryAfter = w.span
	for _, u := range w.used {
		free -= u.slots
		g.RetryAfter = min(g.RetryAfter, u.until-now)
	}
	for _, l := range w.leases {
		g.MaybeSooner = true
		if !r.Urgent || l.holder == holder || max(l.since, w.waiting[holder])+redis.Overdue > now {
			free -= l.open()
		}
	}
	if free < r.Least {
		return g
	}
	g.N = min(free, r.Want)
	for g.N+min(int(math.Ceil(float64(g.N-r.Least)*charge.Grows)), charge.KeepForOthers-reserved) > free {
		g.N--
	}
	growth := int(math.Ceil(float64(g.N) * charge.Grows))
	w.reserves[holder] += growth
	w.grown[holder] += growth
	g.Lease = m.lend(w, name, r.Holder, g.N, now)
	if own := m.records[name]; own != nil {
		own.note.Taken += g.N
	}
	if r.Urgent && g.N == r.Want {
		delete(w.waiting, holder)
	}
	return g
}

func (w *window) reservedBesides(holder string) (slots int) {
	for whose, n := range w.reserves {
		if whose != holder {
			slots += n
		}
	}
	return slots
}
