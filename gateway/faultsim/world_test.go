package faultsim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/sim"
)

const (
	ms    = time.Millisecond
	day   = 24 * time.Hour
	never = time.Duration(math.MaxInt64)
)

// mostSteps is far more than any run needs, and ends one in which two sides keep answering each other.
const mostSteps = 300_000

// A part adds faults or a checker to a world whose configuration is drawn, and which has not begun. It
// may change w.cfg, and subscribes to the hooks that it needs.
type part struct {
	add    func(*world)
	events []event // that a run of many seeds must be seen to contain
}

var parts = []part{
	networkFaults,
	machineFaults,
	redisFaults,
	fullDisk,
	venueFaults,
	operatorActions,
	reloads,
	hostileStrategy,
	breachChecker,
	reserveChecker,
	wayOutChecker,
	shareChecker,
	wasteChecker,
	finalAudit,
}

// event is something that is counted over all seeds.
type event string

// hook is a list of subscribers.
type hook[T any] []func(T)

func (h *hook[T]) add(f func(T)) { *h = append(*h, f) }

func (h *hook[T]) fire(what T) {
	for _, f := range *h {
		f(what)
	}
}

type hooks struct {
	onOpen      hook[*core.Options] // the gateway is about to start, or restart
	onPowerCut  hook[*gateway]      // it has lost the tail of its journal
	onRequest   hook[*request]      // the core has been given a request for the first time
	onResume    hook[*gateway]      // an operator has resumed trading
	onForced    hook[*order]        // the gateway has undertaken to cancel an order
	onSending   hook[*message]      // the core hands a message to a venue's session; the ledger does not hold it yet
	onSent      hook[*message]      // now it does
	onArrival   hook[*message]      // at the venue
	onFromVenue hook[delivery]      // the core is about to be given a venue's message
	onReport    hook[*fix.Message]  // the core has made or passed on a report, for any strategy
	onCalm      hook[*world]        // the faults ended a while ago; a subscriber may run the world on
	onEnd       hook[*world]        // all has settled
}

// world is one run.
type world struct {
	*rand.Rand
	sabotage
	hooks
	seed   uint64
	room   record.Room // on the gateway's disk
	now    time.Duration
	agenda []appointment // latest first
	steps  int
	calm   bool
	log    func(string)

	cfg             *config.Config // is replaced by a reload, never changed
	hasBuckets      bool
	wasReloaded     bool
	latency, jitter time.Duration
	garbling        float64
	quota           int // the most requests that a well-behaved strategy makes, if a hostile one is there
	cancelStep      int // a small one has a halt of a few orders take the course of one of millions
	faults          []fault
	gateway         *gateway
	redis           *redis // nil in most worlds
	exchange        *sim.Venue
	venues          []*venue
	strategies      []*strategy

	books
	ledger
	counts  map[event]int
	failure string
}

type appointment struct {
	at time.Duration
	do func()
}

type fault struct {
	name   string
	strike func()
}

// simulate runs a seed: faults first, then a calm phase that must drain.
func simulate(dir string, seed uint64, s sabotage, log func(string)) (w *world) {
	w = &world{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed, sabotage: s, log: log, books: newBooks(), counts: map[event]int{}}
	w.gateway = &gateway{world: w, dir: filepath.Join(dir, "journal")}
	defer func() {
		if r := recover(); r != nil {
			w.failure = fmt.Sprint("panic: ", r, "\n", string(debug.Stack()))
		}
		if j := w.gateway.journal; j != nil {
			j.Abandon()
		}
		must(os.RemoveAll(w.gateway.dir))
	}()
	w.build()
	if w.onlyUnder != nil && !slices.ContainsFunc(w.rules, w.onlyUnder) {
		return w
	}
	w.gateway.start()
	w.every(pick(w, 200*ms, 2*time.Second, 20*time.Second), w.gateway.flush)
	w.unleashFaults()
	w.run(5*time.Second + w.upTo(20*time.Second))
	w.calm = true
	if w.failure == "" {
		w.trace("*", "calm")
		w.drain()
	}
	return w
}

func (w *world) build() {
	w.latency = pick(w, 0, ms, 30*ms)
	w.jitter = pick(w, 0, 5*ms, 100*ms)
	w.garbling = pick(w, 0, 0, 0.01)
	w.hasBuckets = w.seed%5 < 2
	w.cfg = w.drawConfig()
	w.cancelStep = int(w.seed % 3)
	if w.firstPart != nil {
		w.firstPart(w)
	}
	for _, p := range parts {
		p.add(w)
	}
	w.exchange = sim.NewVenue()
	for i := range w.cfg.Venues {
		w.venues = append(w.venues, newVenue(w, i))
	}
	for i := range w.cfg.Strategies {
		w.strategies = append(w.strategies, newStrategy(w, i))
	}
	w.adopt(w.cfg)
}

// addFault offers a fault, which a seed may or may not choose.
func (w *world) addFault(name string, strike func()) {
	w.faults = append(w.faults, fault{name, strike})
}

// unleashFaults chooses a random part of all that can go wrong, so that no fault always masks another.
func (w *world) unleashFaults() {
	w.Shuffle(len(w.faults), func(i, j int) { w.faults[i], w.faults[j] = w.faults[j], w.faults[i] })
	chosen := w.faults[:2+w.IntN(len(w.faults)-1)]
	if w.onlyFaults != nil {
		chosen = slices.DeleteFunc(w.faults, func(f fault) bool { return !slices.Contains(w.onlyFaults, f.name) })
	}
	w.every(pick(w, 500*ms, 2*time.Second, 6*time.Second), func() {
		if !w.calm && len(chosen) > 0 {
			pick(w, chosen...).strike()
		}
	})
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
		w.agenda = w.agenda[:len(w.agenda)-1]
		w.now = next.at
		next.do()
		w.steps++
		if w.steps > mostSteps {
			w.failure = fmt.Sprint("no end of events, at ", w.now)
		}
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

// finding is a kind of broken promise.
type finding string

// fail ends the run. Under a sabotage only the finding that it is meant to bring about does.
func (w *world) fail(kind finding, detail string) {
	if w.failure == "" && (w.want == "" || w.want == kind) {
		w.failure = fmt.Sprintf("%s: %s, at %v", kind, detail, w.now)
		w.traceState()
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
