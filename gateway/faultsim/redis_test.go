package faultsim

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/shared/sharedtest"
	"github.com/sluice/sluice/gateway/internal/throttle"
)

const sharedBreach finding = "breach of the limit in Redis"

const (
	redisLease = 3 * time.Second
	ample      = 1_000_000
)

// redisFaults has some gateways with one session share a further limit, through a model of Redis, with a
// second gateway. Only the core is told of that limit, so reloads leave it alone. The other checkers need
// not know it either: it counts cancels only if it is ample, and then nothing may hold them up.
var redisFaults = part{
	events: []event{
		"losses of Redis", "outages of Redis", "gateways cut off from Redis", "deaths of the second gateway",
		"freezes of the second gateway",
		"orders of the second gateway", "orders that filled the limit in Redis", "cancels without Redis",
	},
	add: func(w *world) {
		if len(w.cfg.Venues) > 1 || !w.chance(0.4) && w.want != sharedBreach {
			return
		}
		r := newRedis(w)
		w.redis = r
		w.onOpen.add(r.open)
		w.onSent.add(r.sent)
		w.onArrival.add(r.arrived)
		w.onCalm.add(func(*world) { r.calmDown() })
		w.addFault("lost Redis", r.lose)
		w.addFault("Redis down", r.stop)
		w.addFault("cut off from Redis", r.cutOff)
		w.addFault("second gateway dies", r.killSecond)
		w.addFault("second gateway freezes", r.freezeSecond)
		w.every(time.Second, r.offer)
		w.every(2*time.Second, r.remember)
	},
}

type redis struct {
	*world
	limit config.Limit
	model *sharedtest.Model
	link  sharedtest.Link // the first gateway's

	first    *remote
	memory   sharedtest.Memory
	storedAt time.Duration

	second     *sharedtest.Sender // nil once it is dead
	secondWake time.Duration
	secondConn *sharedtest.Connection
	stalled    bool // its venue
	frozen     bool

	uses []*sharedUse // of both gateways
	of   map[*message]*sharedUse
}

type sharedUse struct {
	slots     int
	arrivedAt time.Duration
}

func newRedis(w *world) *redis {
	r := &redis{world: w, memory: sharedtest.NewMemory("first"), secondWake: never, of: map[*message]*sharedUse{}}
	r.limit = config.Limit{Max: ample, Per: config.Duration(day), Shared: "desk"}
	if w.chance(0.7) {
		r.limit = pick(w, w.window(6, 30, time.Second), w.window(20, 80, 10*time.Second), w.window(40, 200, day))
		r.limit.Shared = "desk"
		r.limit.Types = []fix.Type{fix.NewOrderSingle, fix.NewOrderList, fix.OrderReplaceRequest}
		r.limit.Reserve = 0
	}
	now := func() time.Duration { return w.now }
	r.model = sharedtest.NewModel(redisLease, now)
	if w.chance(0.8) { // or a first start would take much of the run
		r.model.Trust()
	}
	window := throttle.RemoteWindow{Name: "desk", Max: r.limit.Max, Per: time.Duration(r.limit.Per), Span: w.cfg.Venues[0].Span(r.limit)}
	r.secondConn = r.model.Connect()
	r.second = sharedtest.NewSender(sharedtest.NewRemote(r.secondConn, sharedtest.NewMemory("second"), 0, redisLease, now), window, r.secondSent)
	r.stepSecond()
	w.trace("*", fmt.Sprint("limit in Redis ", r.limit))
	return r
}

// tell adds the limit to the configuration that the core is given.
func (r *redis) tell(cfg *config.Config) {
	cfg.Lease = config.Duration(redisLease)
	cfg.Venues[0].Limits = append(cfg.Venues[0].Limits, r.limit)
}

// remote is the first gateway's, in one run. Each call of the throttle gives it a step.
type remote struct {
	*sharedtest.Remote
	redis   *redis
	conn    *sharedtest.Connection
	armedAt time.Duration
}

func (r *redis) open(opts *core.Options) {
	if r.first != nil {
		r.first.conn.Close()
	}
	conn := r.model.Connect()
	run := sharedtest.NewRemote(conn, r.memory, r.now-r.storedAt, redisLease, r.gateway.clock)
	run.Link = r.link
	run.Latency = pick(r.world, 100*time.Microsecond, 2*ms, 40*ms)
	r.first = &remote{Remote: run, redis: r, conn: conn, armedAt: never}
	r.first.arm(0)
	opts.Remote = r.first
}

func (m *remote) SetLimits(limits []throttle.RemoteLimit) {
	for i := 0; m.redis.forgetShared && i < len(limits); i++ {
		limits[i].Used = nil
	}
	m.Remote.SetLimits(limits)
	m.arm(0)
}

func (m *remote) Ask(venue int, asks []throttle.Ask) {
	m.Remote.Ask(venue, asks)
	m.arm(0)
}

func (m *remote) Settle(venue int, s throttle.Settlement) {
	m.Remote.Settle(venue, s)
	m.arm(0)
}

func (m *remote) isRunning() bool { return m.redis.first == m && m.redis.gateway.journal != nil }

func (m *remote) arm(in time.Duration) {
	w := m.redis.world
	if at := w.now + max(in, 0); at < m.armedAt {
		m.armedAt = at
		w.after(at-w.now, func() {
			if m.armedAt == at && m.isRunning() {
				m.armedAt = never
				m.step()
			}
		})
	}
}

func (m *remote) step() {
	g := m.redis.gateway
	m.Step(func(venue int, grants []throttle.Grant) {
		if m.isRunning() {
			g.at().Granted(venue, grants)
			g.step()
		}
	})
	if m.redis.storedAt == 0 && m.Err() == nil {
		m.redis.remember() // as a gateway does when it has joined
	}
	m.arm(m.Wake() - g.clock())
}

func (r *redis) remember() {
	if r.first.isRunning() {
		r.memory = r.first.Memory()
		r.storedAt = r.now
	}
}

func (r *redis) offer() {
	if r.second != nil && !r.calm {
		r.second.Queue(r.IntN(8))
		r.stepSecond()
	}
}

func (r *redis) stepSecond() {
	if r.frozen {
		return
	}
	if r.first != nil && !r.first.isRunning() {
		r.first.conn.Close() // its process has ended
	}
	r.second.Step()
	at := max(r.second.Wake(), r.now)
	r.secondWake = at
	r.after(at-r.now, func() {
		if r.second != nil && r.secondWake == at {
			r.stepSecond()
		}
	})
}

// mayStrike waits until the gateways have met, and lets no two outages join into one.
func (r *redis) mayStrike() bool {
	return r.storedAt > 0 && r.now > time.Second && r.link == sharedtest.Up && !r.stalled
}

func (r *redis) lose() {
	if r.mayStrike() {
		r.note("losses of Redis")
		r.model.Lose()
	}
}

func (r *redis) stop() {
	if !r.mayStrike() {
		return
	}
	r.note("outages of Redis")
	link := r.brokenLink()
	r.setLinks(link, link)
	r.after(r.upTo(8*time.Second), func() {
		r.setLinks(sharedtest.Up, sharedtest.Up)
		if r.chance(0.5) {
			r.lose()
		}
	})
}

// cutOff is brief: a gateway that is cut off alone for most of a lease is taken to be dead.
func (r *redis) cutOff() {
	if r.mayStrike() {
		r.note("gateways cut off from Redis")
		r.setLinks(r.brokenLink(), sharedtest.Up)
		r.after(r.upTo(redisLease/4), func() { r.setLinks(sharedtest.Up, sharedtest.Up) })
	}
}

func (r *redis) brokenLink() sharedtest.Link {
	return pick(r.world, sharedtest.Refused, sharedtest.Hung, sharedtest.NoReplies)
}

func (r *redis) setLinks(first, second sharedtest.Link) {
	r.link = first
	r.first.Link = first
	if r.second != nil {
		r.second.Link = second
	}
}

// killSecond often takes Redis with it, so that nobody can report its last orders.
func (r *redis) killSecond() {
	if !r.mayStrike() || r.second == nil {
		return
	}
	r.note("deaths of the second gateway")
	r.second = nil
	r.secondConn.Close()
	if r.chance(0.5) {
		r.lose()
	}
}

// freezeSecond stops it for up to four leases, with orders in the socket of a venue that has stalled.
func (r *redis) freezeSecond() {
	if !r.mayStrike() || r.second == nil {
		return
	}
	r.note("freezes of the second gateway")
	r.stalled = true
	r.second.Stall()
	r.second.Queue(30)
	r.stepSecond()
	r.after(time.Second, func() {
		r.frozen = true
		if r.frozenLooksDead {
			r.secondConn.Close()
		}
	})
	r.after(2*time.Second+r.upTo(4*redisLease), func() {
		r.stalled = false
		r.frozen = false
		if r.second != nil {
			r.second.Resume()
			r.stepSecond()
		}
	})
}

// calmDown makes room for the drain, whose reload tells the core.
func (r *redis) calmDown() {
	r.second = nil
	r.secondConn.Close()
	r.limit.Max = 1000 * ample
}

func (r *redis) sent(m *message) {
	if m.isCancel() && r.limit.Types == nil && r.first.Err() != nil {
		r.counts["cancels without Redis"]++
	}
	limit := rule{Limit: r.limit, venues: r.venues}
	if slots := limit.slots(m, ""); slots > 0 {
		r.of[m] = &sharedUse{slots, never}
		r.uses = append(r.uses, r.of[m])
	}
}

func (r *redis) arrived(m *message) {
	if use := r.of[m]; use != nil {
		use.arrivedAt = r.now
		r.check()
	}
}

func (r *redis) secondSent(orders int) {
	r.counts["orders of the second gateway"] += orders
	r.trace("second", fmt.Sprint("sends ", orders))
	r.uses = append(r.uses, &sharedUse{orders, r.now})
	r.check()
}

// check counts the window that ends now, as a venue would. It takes no excuse.
func (r *redis) check() {
	if r.limit.Max >= ample {
		return
	}
	slots := 0
	for _, use := range r.uses {
		if use.arrivedAt != never && use.arrivedAt > r.now-time.Duration(r.limit.Per) {
			slots += use.slots
		}
	}
	switch {
	case slots > r.limit.Max:
		r.fail(sharedBreach, fmt.Sprintf("%d under %v", slots, r.limit))
	case slots == r.limit.Max:
		r.counts["orders that filled the limit in Redis"]++
	}
}
