package shared_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/shared/sharedtest"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

const (
	ms    = time.Millisecond
	lease = 5 * time.Second
)

// desk is gateways that share one Redis in virtual time. Each is a real core on a real journal.
type desk struct {
	*testing.T
	now      time.Duration
	gateways []*node
	arrivals []arrival // at all venues together

	server  *redistest.Server // nil on the model
	connect func() (server sharedtest.Server, hangUp func())
	lose    func()
	trust   func()
}

type arrival struct {
	at      time.Duration
	from    *node
	msgType fix.Type
	symbol  string
}

// onRedisAndModel runs a story on both, which keeps the model true.
func onRedisAndModel(t *testing.T, story func(*desk)) {
	t.Parallel()
	t.Run("redis", func(t *testing.T) { story(onRedis(t)) })
	t.Run("model", func(t *testing.T) {
		d := &desk{T: t}
		model := sharedtest.NewModel(lease, d.clock)
		d.connect = func() (sharedtest.Server, func()) {
			c := model.Connect()
			return c, c.Close
		}
		d.lose = model.Lose
		d.trust = model.Trust
		story(d)
	})
}

func onRedis(t *testing.T) *desk {
	d := &desk{T: t, server: redistest.Start(t)}
	d.connect = d.subscribe
	d.lose = func() { d.server.Do("FLUSHALL") }
	d.trust = func() { d.server.Do("HSET", "{sluice}:state", "trusted", 1) }
	return d
}

// subscribe does what a gateway's presence does, but waits until Redis has seen each step.
func (d *desk) subscribe() (sharedtest.Server, func()) {
	l := d.limiter()
	await := func(subscribers int64) {
		redistest.Eventually(d, "Redis counts the subscribers", func() bool {
			return d.server.Client.PubSubNumSub(context.Background(), l.Channel()).Val()[l.Channel()] == subscribers
		})
	}
	subscription := d.server.Client.Subscribe(context.Background(), l.Channel())
	await(1)
	return l, func() {
		fixtest.Check(d, subscription.Close())
		await(0)
	}
}

func (d *desk) clock() time.Duration { return d.now }

func (d *desk) limiter() *redis.Limiter {
	const today = 57 * 365 * 24 * time.Hour
	l, err := redis.New(d.server.Client, redis.Options{Lease: lease, Clock: func() time.Duration { return today + d.now }})
	fixtest.Check(d, err)
	return l
}

// open starts gateways with the same limits, and waits until they can trade.
func (d *desk) open(n int, limits string) []*node {
	for range n {
		g := &node{desk: d, dir: d.TempDir(), memory: sharedtest.NewMemory(string(rune('A' + len(d.gateways))))}
		g.configure(limits)
		d.gateways = append(d.gateways, g)
		g.start()
		d.Cleanup(g.kill)
	}
	d.wait(lease + time.Second)
	return d.gateways[len(d.gateways)-n:]
}

func (d *desk) openTwo(limits string) (a, b *node) {
	both := d.open(2, limits)
	return both[0], both[1]
}

func (d *desk) setLinks(link sharedtest.Link) {
	for _, g := range d.gateways {
		g.remote.Link = link
	}
}

func (d *desk) wait(duration time.Duration) {
	for end := d.now + duration; ; {
		next := end + 1
		for _, g := range d.gateways {
			if g.rig != nil && !g.frozen {
				g.step()
				next = min(next, g.rig.Wake(), g.remote.Wake())
			}
		}
		if next > end {
			d.now = end
			return
		}
		d.now = max(d.now, next)
	}
}

// expectPeak checks the most messages that the venues got together in any window.
func (d *desk) expectPeak(want int, per time.Duration) {
	d.Helper()
	peak := 0
	for first, last := 0, 0; last < len(d.arrivals); last++ {
		for d.arrivals[last].at-d.arrivals[first].at >= per {
			first++
		}
		peak = max(peak, last-first+1)
	}
	if peak != want {
		d.Errorf("the fullest window of %v held %d, want %d", per, peak, want)
	}
}

// node is one gateway, and its venue.
type node struct {
	desk      *desk
	dir       string
	cfg       *config.Config
	memory    sharedtest.Memory
	stoppedAt time.Duration

	journal *journal.Journal
	remote  *sharedtest.Remote
	rig     *coretest.Rig // nil while it is stopped
	hangUp  func()
	frozen  bool // it takes no step, and its connections stay open

	ids     int
	open    []string // orders that the venue has acknowledged, and that have not been cancelled
	seq     int
	socket  []*fix.Message
	stalled bool // the venue does not read
	fills   bool // the venue fills each order at once
}

func (g *node) configure(limits string) {
	const text = `
		venue = [{ name = "exch", address = "127.0.0.1:1", begin_string = "FIX.4.4", sender_comp_id = "FIRM", target_comp_id = "EXCH", limits = [%s] }]
		strategy = [{ name = "S", venue = "exch", embedded = true, max_wait = "1h" }, { name = "R", venue = "exch", embedded = true, on_limit = "reject" }]`
	file := filepath.Join(g.dir, "sluice.toml")
	fixtest.Check(g.desk, os.WriteFile(file, fmt.Appendf(nil, text, limits), 0o600))
	var err error
	g.cfg, err = config.Load(file)
	fixtest.Check(g.desk, err)
}

func (g *node) reload(limits string) {
	g.configure(limits)
	if err := g.rig.At(g.desk.now).Reconfigure(g.cfg); err != nil {
		g.desk.Fatal(err)
	}
}

func (g *node) start() {
	d := g.desk
	var err error
	g.journal, err = journal.Open(filepath.Join(g.dir, "journal"))
	fixtest.Check(d, err)
	server, hangUp := d.connect()
	g.hangUp = hangUp
	g.remote = sharedtest.NewRemote(server, g.memory, d.now-g.stoppedAt, lease, d.clock)
	g.remote.Latency = ms
	g.rig, err = coretest.Open(g.cfg, g, core.Options{Journal: flushing{g.journal}, Remote: g.remote}, d.now)
	fixtest.Check(d, err)
	g.rig.Cut = func(_ int, why string) { d.Errorf("at %v the session is cut: %s", d.now, why) }
	g.seq++
	g.rig.At(d.now).VenueLoggedOn(0, 0)
}

// flushing is a journal that need not wait for the disk, since no test here cuts the power.
type flushing struct{ *journal.Journal }

func (f flushing) Progress() (appended, flushed uint64) {
	appended, _ = f.Journal.Progress()
	return appended, appended
}

// kill tells Redis nothing.
func (g *node) kill() {
	if g.rig != nil {
		g.memory = g.remote.Memory()
		g.stoppedAt = g.desk.now
		fixtest.Check(g.desk, g.journal.Close(g.desk.now))
		g.rig = nil
		g.hangUp()
	}
}

func (g *node) shutDown() {
	g.remote.Leave()
	g.kill()
}

func (g *node) step() {
	now := g.desk.now
	g.rig.Step(now)
	for more := true; more; more = len(g.socket) > 0 && !g.stalled {
		for len(g.socket) > 0 && !g.stalled {
			g.answer(g.socket[0])
			g.socket = g.socket[1:]
		}
		g.rig.Step(now)
		g.remote.Step(func(venue int, grants []throttle.Grant) {
			g.rig.Granted(venue, grants)
			g.rig.Step(now)
		})
	}
}

func (g *node) Send(_ int, bare []byte) int {
	g.socket = append(g.socket, g.parse(slices.Clone(bare)))
	g.seq++
	return g.seq
}

func (g *node) parse(bare []byte) *fix.Message {
	m := new(fix.Message)
	fixtest.Check(g.desk, m.Parse(bare))
	return m
}

func (g *node) answer(m *fix.Message) {
	id := string(m.Get(fix.ClOrdID))
	reply := "35=8|11=" + id + "|37=V" + id + "|17=" + id + "|150=0|39=0"
	switch {
	case m.Type() == fix.TestRequest:
		reply = "35=0|112=" + string(m.Get(fix.TestReqID))
	case m.Type() == fix.OrderCancelRequest:
		reply = "35=8|11=" + id + "|41=" + string(m.Get(fix.OrigClOrdID)) + "|150=4|39=4"
	case m.Type() == fix.NewOrderSingle && g.fills:
		reply = "35=8|11=" + id + "|37=V" + id + "|17=" + id + "|150=F|39=2|32=10|31=1.50|14=10|151=0"
	case m.Type() == fix.NewOrderSingle:
		g.open = append(g.open, id)
	}
	if !m.Type().IsSession() {
		g.desk.arrivals = append(g.desk.arrivals, arrival{g.desk.now, g, m.Type(), string(m.Get(fix.Symbol))})
	}
	g.rig.At(g.desk.now).FromVenue(0, g.parse(fix.Pipes(reply)))
}

// The strategies of each gateway.
const (
	queuer = iota
	rejecter
)

func (g *node) submit(format string, args ...any) { g.submitAs(queuer, format, args...) }

func (g *node) submitAs(strategy int, format string, args ...any) {
	g.ids++
	g.rig.At(g.desk.now).Submit(strategy, g.parse(fix.Pipes(fmt.Sprintf(format, args...)+fmt.Sprint("|11=", g.ids))), 0, 0)
}

func (g *node) order(n int) { g.orderIn("ABC", n) }

func (g *node) orderIn(symbol string, n int) {
	for range n {
		g.submit("35=D|55=%s|54=1|38=10|40=2|44=1.50", symbol)
	}
}

func (g *node) cancel(n int) {
	for _, id := range g.open[:n] {
		g.submit("35=F|41=%s|55=ABC|54=1", id)
	}
	g.open = g.open[n:]
}

func (g *node) got(t fix.Type) (n int) {
	for _, a := range g.desk.arrivals {
		if a.from == g && a.msgType == t {
			n++
		}
	}
	return n
}

// expect waits, and then checks all that the venue has got so far.
func (g *node) expect(after time.Duration, orders, cancels int) {
	g.desk.Helper()
	g.desk.wait(after)
	if gotOrders, gotCancels := g.got(fix.NewOrderSingle), g.got(fix.OrderCancelRequest); gotOrders != orders || gotCancels != cancels {
		g.desk.Fatalf("at %v the venue has %d orders and %d cancels, want %d and %d; trouble: %v", g.desk.now, gotOrders, gotCancels, orders, cancels, g.remote.Err())
	}
}
