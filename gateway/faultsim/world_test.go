package faultsim

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

const ms = time.Millisecond

// event is something that a run of many seeds must be seen to contain.
type event string

var events = []event{
	"requests", "fills", "stalls", "garbled messages", "disconnects", "gap fills", "resets", "shutdowns", "kills", "power cuts",
	"lost commits", "compactions", "status requests", "rejects of missed requests", "force-cancelled orders", "waits for a flush",
}

// world is one run.
type world struct {
	*rand.Rand
	sabotage
	now    time.Duration
	agenda []appointment // latest first
	calm   bool
	log    func(string)

	cfg             *config.Config
	latency, jitter time.Duration
	garbling        float64
	gateway         *gateway
	venue           *venue
	strategies      []*strategy

	books
	counts  map[event]int
	failure string
}

type appointment struct {
	at time.Duration
	do func()
}

func (w *world) after(d time.Duration, do func()) {
	at := w.now + d
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at <= at })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do})
}

// every repeats a job at random intervals of up to the given length.
func (w *world) every(longest time.Duration, do func()) {
	w.after(w.upTo(longest), func() {
		do()
		w.every(longest, do)
	})
}

func (w *world) run(d time.Duration) {
	end := w.now + d
	for w.failure == "" && w.agenda[len(w.agenda)-1].at <= end {
		next := w.agenda[len(w.agenda)-1]
		w.agenda, w.now = w.agenda[:len(w.agenda)-1], next.at
		next.do()
	}
	w.now = end
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d) + 1)) }
func (w *world) chance(p float64) bool              { return w.Float64() < p }
func (w *world) wall() time.Time                    { return time.Unix(1_700_000_000, 0).Add(w.now) }

func pick[T any](w *world, from ...T) T { return from[w.IntN(len(from))] }

func (w *world) trace(who, what string) {
	if w.log != nil {
		w.log(fmt.Sprintf("%12.6f %s %s", w.now.Seconds(), who, what))
	}
}

func (w *world) note(e event) {
	w.counts[e]++
	w.trace("*", string(e))
}

func (w *world) fail(kind, detail string) {
	if w.failure == "" {
		w.failure = fmt.Sprintf("%s: %s, at %v", kind, detail, w.now)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func simulate(dir string, seed uint64, s sabotage, log func(string)) (w *world) {
	w = &world{Rand: rand.New(rand.NewPCG(seed, 0)), sabotage: s, log: log, books: newBooks(), counts: map[event]int{}}
	w.configure()
	w.venue, w.gateway = newVenue(w), &gateway{world: w, dir: filepath.Join(dir, "journal")}
	defer func() {
		if r := recover(); r != nil {
			w.fail("panic", fmt.Sprint(r, "\n", string(debug.Stack())))
		}
		if j := w.gateway.journal; j != nil {
			j.Abandon()
		}
		must(os.RemoveAll(w.gateway.dir))
	}()
	for i := range w.cfg.Strategies {
		w.strategies = append(w.strategies, newStrategy(w, i))
	}
	w.gateway.start()
	w.every(pick(w, 200*ms, 2*time.Second, 20*time.Second), w.gateway.flush)
	faults := w.faults()
	w.every(pick(w, 500*ms, 2*time.Second, 6*time.Second), func() {
		if !w.calm {
			pick(w, faults...)()
		}
	})
	w.run(5*time.Second + w.upTo(20*time.Second))
	w.calm = true
	w.trace("*", "calm")
	w.drain()
	return w
}

func (w *world) configure() {
	w.latency, w.jitter, w.garbling = pick(w, 0, ms, 30*ms), pick(w, 0, 5*ms, 100*ms), pick(w, 0, 0, 0.01)
	short := config.Limit{Max: 6 + w.IntN(25), Per: config.Duration(pick(w, 200*ms, time.Second)), Reserve: pick(w, 0, 1)}
	if w.chance(0.2) {
		short.Admin = 3
		short.Max += 4
	}
	v := config.Venue{
		Name: "exch", Address: "127.0.0.1:1", BeginString: pick(w, fix.FIX42, fix.FIX44), SenderCompID: "FIRM", TargetCompID: "EXCH",
		Limits: []config.Limit{short}, NoStatusRequest: w.chance(0.2),
	}
	if w.chance(0.4) {
		v.Limits = append(v.Limits, config.Limit{Max: 30 + w.IntN(150), Per: config.Duration(70 * time.Second)})
	}
	if w.chance(0.3) {
		v.Limits = append(v.Limits, config.Limit{
			Max: 6 + w.IntN(6), Per: config.Duration(500 * ms), By: config.BySymbol, Weights: map[fix.Type]int{fix.OrderReplaceRequest: 2},
		})
	}
	if w.anchorSend {
		v.Anchor = config.AnchorSend
	}
	w.cfg = &config.Config{Listen: config.Listen{FIX: "127.0.0.1:1"}, Venues: []config.Venue{v}}
	prefixed := w.chance(0.5)
	for _, name := range []string{"A", "B"}[:1+w.IntN(2)] {
		s := config.Strategy{
			Name: name, Venue: v.Name, PasswordEnv: "UNUSED", OnLimit: pick(w, config.Queue, config.Queue, config.Reject),
			MaxWait: config.Duration(pick(w, 300*ms, 2*time.Second, 10*time.Second)), CancelOnDisconnect: w.chance(0.25),
		}
		if prefixed && w.chance(0.8) {
			s.IDPrefix = name + "-"
		}
		w.cfg.Strategies = append(w.cfg.Strategies, s)
	}
	must(w.cfg.Validate())
	w.trace("*", fmt.Sprintf("%v %v no_status_request=%v %+v", v.BeginString, v.Limits, v.NoStatusRequest, w.cfg.Strategies))
}

// faults returns a random part of all that can go wrong, so that no fault always masks another.
func (w *world) faults() []func() {
	g := w.gateway
	all := []func(){
		func() { w.venue.wire.stall() },
		func() { pick(w, w.strategies...).wire.stall() },
		func() { w.venue.wire.cut() },
		func() { pick(w, w.strategies...).wire.cut() },
		func() { g.resetNext = true; w.venue.wire.cut() },
		func() { s := pick(w, w.strategies...); s.resetNext = true; s.wire.cut() },
		func() { g.crashSoon(shutdown) },
		func() { g.crashSoon(kill) },
		func() { g.crashSoon(powerCut) },
		func() { g.crashSoon(powerCut) },
		g.compact,
		g.operate,
	}
	w.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:2+w.IntN(len(all)-1)]
}

// drain waits for the gateway to settle, sees that it still trades, and checks the books.
func (w *world) drain() {
	w.run(3 * heartbeat)
	for waited := time.Duration(0); w.failure == ""; waited += heartbeat {
		why := w.gateway.unsettled()
		if why == "" {
			break
		}
		if waited > time.Hour {
			w.fail(stuck, why)
		}
		w.run(heartbeat)
	}
	if w.failure != "" {
		return
	}
	g := w.gateway
	must(g.at().Resume(status.Scope{}))
	w.run(75 * time.Second) // every window empties
	for _, s := range w.strategies {
		s.open()
		last := w.requests[len(w.requests)-1]
		if w.run(2 * time.Second); !last.accepted {
			w.fail(stuck, last.id+" did not reach the venue after the faults")
		}
	}
	w.run(time.Second)
	w.audit()
}
