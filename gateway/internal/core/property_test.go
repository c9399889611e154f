package core_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/clock"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/status"
)

var worlds = flag.Int("worlds", 150, "how many random worlds TestPromises runs")

// TestPromises trades in random worlds, while a referee who sees only messages and times holds the
// core to its promises. To see one world's messages: go test -run 'TestPromises/^17$' -worlds 18
func TestPromises(t *testing.T) {
	seeds := []int{9140, 10382, 11637} // a refusal hidden behind a replace; lists that save against their elders
	for seed := range *worlds {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newWorld(t, uint64(seed)).run() })
	}
}

// world is strategies, links and venues around a core.
type world struct {
	*referee
	rand    *rand.Rand
	p       *coretest.Rig
	agenda  []worldEvent // by time
	venues  []*worldVenue
	chains  [][]*worldOrder // by strategy
	jitter  time.Duration
	serials int
}

type worldEvent struct {
	at time.Duration
	do func()
}

// worldOrder is an order through all its replaces.
type worldOrder struct {
	owner           int
	symbol, account string
	ids             []string        // as its strategy knows them
	liveAs          string          // its ID at the venue, while it rests there
	left, over      bool            // it was sent; it is finished somewhere, or never was
	cancelTried     bool            // a cancel of it has left
	forced          bool            // the gateway must cancel it
	asked           *refereeRequest // the last order or replace that passed the checks
	restsWith       int             // its quantity at the venue
	wasRefused      bool            // the venue has refused a replace of it, on a whim
}

func (o *worldOrder) terms(quantity int) string {
	return fmt.Sprintf("|1=%s|55=%s|54=1|38=%d", o.account, o.symbol, quantity)
}

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(d/time.Millisecond)+1)) * time.Millisecond
}

func worldPick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 1))}
	cfg := w.randomConfig()
	if err := cfg.Validate(); err != nil {
		t.Fatal(err)
	}
	w.referee, w.chains = newReferee(t, cfg), make([][]*worldOrder, len(cfg.Strategies))
	var err error
	if w.p, err = coretest.Open(cfg, w, core.Options{Remember: 5000, Decided: w.Decided, Reported: w.Reply}, 0); err != nil {
		t.Fatal(err)
	}
	for v := range cfg.Venues {
		w.venues = append(w.venues, &worldVenue{world: w, index: v, mute: w.oneIn(8)})
		w.p.At(0).VenueLoggedOn(v, 0)
	}
	return w
}

func (w *world) randomLimit() config.Limit {
	l := config.Limit{Max: 3 + w.rand.IntN(12), Per: config.Duration(worldPick(w, 100, 300, 1000) * int(time.Millisecond))}
	if w.oneIn(3) {
		l.Refill = config.Rate{Count: 1 + w.rand.IntN(20), Per: l.Per}
		l.Per = 0
		l.NoReserve = true
	}
	l.By = worldPick(w, "", "", config.BySymbol, config.ByAccount)
	l.Types = worldPick(w, nil, nil, nil, []fix.Type{"D", "G", "E"}, []fix.Type{"F", "G"}, []fix.Type{"D"})
	l.Reserve = worldPick(w, 0, 0, 1)
	if heavy := worldPick[fix.Type](w, "D", "G", "F"); w.oneIn(3) && (l.Types == nil || slices.Contains(l.Types, heavy)) {
		l.Weights = map[fix.Type]int{heavy: 2}
	}
	return l
}

func (w *world) randomConfig() *config.Config {
	cfg := &config.Config{Lease: config.Duration(time.Hour)}
	version, anchor, shared := worldPick(w, dictionaryVersions...), config.AnchorReply, w.randomLimit()
	shared.Shared = "firm"
	if w.jitter = worldPick[time.Duration](w, 0, 5, 400) * time.Millisecond; w.jitter == 0 && w.oneIn(2) {
		anchor = config.AnchorSend // which is exact only on a steady link
	}
	margin := worldPick(w, nil, new(config.Duration))
	for i := range 1 + w.rand.IntN(3) {
		name := fmt.Sprint("V", i)
		v := config.Venue{Name: name, Address: "127.0.0.1:1", BeginString: version, SenderCompID: "F", TargetCompID: name, Anchor: anchor, Margin: margin}
		for range 1 + w.rand.IntN(2) {
			l := w.randomLimit()
			if l.By == "" && w.oneIn(4) {
				l.Admin = 1 + w.rand.IntN(2)
				l.Max += l.Admin
			}
			v.Limits = append(v.Limits, l)
		}
		if w.oneIn(2) {
			v.Limits = append(v.Limits, shared)
		}
		cfg.Venues = append(cfg.Venues, v)
	}
	for i := range 1 + w.rand.IntN(4) {
		s := config.Strategy{
			Name: fmt.Sprint("S", i), Venue: worldPick(w, cfg.Venues...).Name, Embedded: true,
			OnLimit: worldPick(w, config.Queue, config.Queue, config.Reject), MaxQueue: worldPick(w, 5, 1000),
			MaxWait:  config.Duration(worldPick(w, 200, 2000, 9000) * int(time.Millisecond)),
			IDPrefix: worldPick(w, "", fmt.Sprint("p", i, ".")), CancelOnDisconnect: w.oneIn(2), Notify: w.oneIn(2),
			StaleReplace: worldPick(w, config.KeepStale, config.CancelStale),
			MaxOrderQty:  worldPick(w, nil, &config.Decimal{Decimal: decimal.NewFromInt(95)}),
		}
		if w.oneIn(3) {
			s.Limits = []config.Limit{w.randomLimit()}
		}
		cfg.Strategies = append(cfg.Strategies, s)
	}
	return cfg
}

func (w *world) schedule(at time.Duration, do func()) {
	i, _ := slices.BinarySearchFunc(w.agenda, at, func(e worldEvent, at time.Duration) int {
		if e.at <= at {
			return -1
		}
		return 1
	})
	w.agenda = slices.Insert(w.agenda, i, worldEvent{at, do})
}

// run trades for a while, and then lets all come to rest.
func (w *world) run() {
	const trading, calm = 6 * time.Second, time.Hour
	for range 20 + w.rand.IntN(100) {
		w.schedule(w.upTo(trading), w.act)
	}
	for w.now < calm {
		for _, v := range w.venues {
			v.offerHeartbeat()
		}
		w.p.Step(w.now)
		w.checkIdle()
		next := w.p.Wake()
		due := next != clock.Never
		if due && next <= w.now {
			w.fail("Wake asks again for the present")
		}
		if len(w.agenda) > 0 && (!due || w.agenda[0].at < next) {
			next, due = w.agenda[0].at, true
		}
		if !due {
			w.checkEnd(slices.Concat(w.chains...))
			return
		}
		if next > w.now {
			w.now = next - 1 // if anything fits by now, Wake is late
			w.checkIdle()
		}
		if w.now = next; len(w.agenda) > 0 && w.agenda[0].at == next {
			do := w.agenda[0].do
			w.agenda = w.agenda[1:]
			do()
		}
	}
	w.fail("it never comes to rest")
}

func (w *world) act() {
	s := w.rand.IntN(len(w.chains))
	scope := status.Scope{Strategy: w.cfg.Strategies[s].Name}
	switch w.rand.IntN(40) {
	case 0:
		w.log("%s disconnects", scope.Strategy)
		w.p.At(w.now).StrategyLoggedOut(s)
		w.expectCancels(s, w.cfg.Strategies[s].CancelOnDisconnect)
	case 1:
		w.log("%s is halted", scope.Strategy)
		cancelOpen := w.oneIn(2)
		w.must(w.p.At(w.now).Halt(scope, cancelOpen))
		w.halted[s] = true
		w.expectCancels(s, cancelOpen)
		w.schedule(w.now+w.upTo(time.Second), func() {
			w.must(w.p.At(w.now).Resume(scope))
			w.halted[s] = false
		})
	case 2, 3, 4:
		w.holding[w.venueOf[s]] = true // the engine has a Heartbeat to send
	case 5, 6, 7, 8, 9, 10:
		w.requote(s)
	default:
		for range worldPick(w, 1, 1, 3, 15) {
			w.trade(s)
		}
	}
}

func (w *world) expectCancels(s int, expected bool) {
	for _, o := range w.chains[s] {
		o.forced = o.forced || expected && o.left
	}
}

func (w *world) newID(s int, o *worldOrder) string {
	w.serials++
	id := fmt.Sprintf("s%d-%d", s, w.serials)
	w.orders[w.cfg.Strategies[s].IDPrefix+id] = o
	return id
}

func (w *world) newOrder(s int) *worldOrder {
	o := &worldOrder{owner: s, symbol: worldPick(w, "IBM", "IBM", "HP", "SAP"), account: worldPick(w, "P", "Q")}
	o.ids, w.chains[s] = []string{w.newID(s, o)}, append(w.chains[s], o)
	return o
}

// trade submits one request.
func (w *world) trade(s int) {
	r := &refereeRequest{owner: s, msgType: worldPick[fix.Type](w, "D", "D", "D", "D", "G", "G", "G", "F", "F", "H", "E")}
	r.quantity = 1 + w.rand.IntN(100)
	recent := w.chains[s][max(len(w.chains[s])-12, 0):]
	if other := worldPick(w, w.chains...); w.oneIn(15) { // it may well be another's
		recent = other
	}
	var text string
	switch {
	case r.msgType == "E":
		text = fmt.Sprint("|66=list", w.serials)
		for range 1 + w.rand.IntN(4) {
			o := w.newOrder(s)
			r.id, r.orders, text = o.ids[0], append(r.orders, o), text+"|11="+o.ids[0]+o.terms(r.quantity)
		}
	case r.msgType == "D" || len(recent) == 0:
		o := w.newOrder(s)
		r.msgType, r.id, r.orders, text = "D", o.ids[0], []*worldOrder{o}, "|11="+o.ids[0]+o.terms(r.quantity)
	default:
		text = w.amend(r, worldPick(w, recent...))
	}
	w.submit(r, text)
}

// requote replaces one order again and again, as a market maker does.
func (w *world) requote(s int) {
	if len(w.chains[s]) == 0 {
		return
	}
	o := w.chains[s][len(w.chains[s])-1]
	for range 8 {
		w.schedule(w.now+w.upTo(300*time.Millisecond), func() {
			r := &refereeRequest{owner: s, msgType: "G", quantity: 1 + w.rand.IntN(100)}
			w.submit(r, w.amend(r, o))
		})
	}
}

func (w *world) submit(r *refereeRequest, text string) {
	s := r.owner
	r.onLimit = w.cfg.Strategies[s].OnLimit
	if w.oneIn(10) {
		inst := w.rand.IntN(2)
		r.onLimit, text = []config.OnLimit{config.Reject, config.Queue}[inst], fmt.Sprint(text, "|1685=", inst)
	}
	m := w.parse("35=" + string(r.msgType) + text)
	w.p.At(w.now).Submit(s, m, w.submitted(r, m), 0)
	for _, o := range r.orders {
		if r.outcome == 0 && r.msgType != "F" && r.msgType != "H" {
			o.asked = r
		}
	}
}

func (w *world) amend(r *refereeRequest, o *worldOrder) string {
	named := o.ids[len(o.ids)-1]
	if w.oneIn(4) {
		named = worldPick(w, o.ids...)
	}
	terms := o.terms(r.quantity)
	if o.owner != r.owner { // to the referee it is about an order that never was
		named = w.cfg.Strategies[o.owner].IDPrefix + named
		o = &worldOrder{owner: r.owner, symbol: o.symbol, account: o.account, over: true}
		if prefix := w.cfg.Strategies[r.owner].IDPrefix; prefix != "" || w.orders[named] == nil || w.venueOf[w.orders[named].owner] != w.venueOf[r.owner] {
			named = w.newID(r.owner, o)
		}
	}
	if r.orders = []*worldOrder{o}; r.msgType == "H" {
		return "|11=" + named + terms
	}
	if r.id = w.newID(r.owner, o); r.msgType == "G" {
		o.ids = append(o.ids, r.id)
	}
	return "|11=" + r.id + "|41=" + named + terms
}

func (w *world) parse(text string) *fix.Message {
	m := new(fix.Message)
	w.must(m.Parse(fix.Pipes(text)))
	return m
}

func (w *world) Send(v int, bare []byte) int { return w.venues[v].send(w.parse(withPipes(bare))) }

func (w *world) Reply(s int, bare []byte) { w.replied(s, w.parse(withPipes(bare))) }

// worldVenue is a venue, and a link to it that keeps order but not time.
type worldVenue struct {
	*world
	index    int
	mute     bool // answers only TestRequests, and the rest when trading is long over
	seq      int
	up, down time.Duration // when the last message in each direction arrives
}

func (v *worldVenue) delay(last *time.Duration) time.Duration {
	*last = max(*last, v.now+time.Millisecond+v.upTo(worldPick(v.world, 0, 0, v.jitter)))
	return *last
}

func (v *worldVenue) offerHeartbeat() {
	if m := v.parse("35=0"); v.holding[v.index] && v.p.Offer(v.index, m, v.now) {
		v.holding[v.index] = false
		v.send(m)
	}
}

func (v *worldVenue) send(m *fix.Message) int {
	v.seq++
	seq, sent := v.seq, v.sent(v.index, m)
	v.schedule(v.delay(&v.up), func() {
		v.arrived(sent)
		v.handle(m, seq, sent)
	})
	return seq
}

// answer sends a message back. If it can only be the answer to one message, it proves that.
func (v *worldVenue) answer(text string, proves *refereeMessage) {
	const relents = 15 * time.Second
	if v.mute && v.now < relents && !strings.HasPrefix(text, "35=0") {
		v.schedule(relents, func() { v.answer(text, proves) })
		return
	}
	v.schedule(v.delay(&v.down), func() {
		v.log("from V%d: %s", v.index, text)
		v.proved(proves)
		v.p.At(v.now).FromVenue(v.index, v.parse(text))
	})
}

func (v *worldVenue) handle(m *fix.Message, seq int, sent *refereeMessage) {
	id, named := string(m.Get(fix.ClOrdID)), string(m.Get(fix.OrigClOrdID))
	const relayed = "|9000=venue" // tells the referee that the gateway did not make it
	quantity, _ := m.Int(fix.OrderQty)
	ids := relayed + "|11=" + id + "|41=" + named
	switch o := v.orders[named]; m.Type() {
	case fix.TestRequest:
		v.answer("35=0|112="+string(m.Get(fix.TestReqID)), sent)
	case fix.NewOrderSingle, fix.NewOrderList:
		if v.oneIn(30) {
			v.answer(fmt.Sprintf("35=3|45=%d|58=no", seq), sent)
			for _, o := range sent.orders {
				o.over = true
			}
			return
		}
		for _, o := range sent.orders {
			o.liveAs = v.cfg.Strategies[o.owner].IDPrefix + o.ids[0]
			o.restsWith = quantity
			v.answer("35=8"+relayed+"|11="+o.liveAs+"|37=V"+o.liveAs+"|150=0|39=0", sent)
			v.fillSometime(o)
		}
	case fix.OrderReplaceRequest, fix.OrderCancelRequest:
		switch {
		case o == nil || o.liveAs != named:
			v.checkMisnamed(o, sent)
			v.answer("35=9"+ids+"|39=8|102=1", nil)
		case strings.HasPrefix(id, "SL") && v.oneIn(10): // ignored
		case v.oneIn(10):
			o.wasRefused = o.wasRefused || m.Type() == fix.OrderReplaceRequest
			v.answer("35=9"+ids+"|39=0|102=2", sent)
		case m.Type() == fix.OrderReplaceRequest:
			o.liveAs = id
			o.restsWith = quantity
			v.answer("35=8"+ids+"|150=5|39=0", sent)
		default:
			o.liveAs, o.over = "", true
			v.answer("35=8"+ids+"|150=4|39=4", sent)
		}
	case fix.OrderStatusRequest:
		if o := v.orders[id]; o != nil && o.liveAs == id {
			v.answer("35=8"+relayed+"|11="+id+"|150=I|39=0", nil)
		}
	default:
	}
}

func (v *worldVenue) fillSometime(o *worldOrder) {
	if v.oneIn(3) {
		v.schedule(v.now+v.upTo(time.Second), func() {
			if o.liveAs != "" {
				v.answer("35=8|9000=venue|11="+o.liveAs+"|150=F|39=2", nil)
				o.liveAs, o.over = "", true
			}
		})
	}
}
