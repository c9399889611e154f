package recording

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/internal/recording/table"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

const generatorPrefix = "gen:"

var generators = map[string]func(*trader){
	generatorPrefix + "opening-burst": (*trader).openingBurst,
	generatorPrefix + "market-maker":  (*trader).marketMaker,
	generatorPrefix + "mass-exit":     (*trader).massExit,
}

// Generators names the built-in flows, which [Load] takes in place of files.
func Generators() []string { return slices.Sorted(maps.Keys(generators)) }

func (l *loader) generate(name string) error {
	strategy := strings.ToUpper(strings.TrimPrefix(name, generatorPrefix))
	d, err := l.directions.get([]byte(strategy), nil, otherLog)
	if err != nil {
		return err
	}
	t := &trader{loader: l, direction: d, random: rand.New(rand.NewPCG(l.Options.Seed, xxhash.Sum64String(name))), now: opening}
	generators[name](t)
	l.zones |= timestamp.AsWritten
	return t.err
}

// Each generator plays one minute from the opening.
const (
	opening = Time(9*time.Hour + 30*time.Minute)
	closing = opening + Time(time.Minute)
)

var symbols = [...]string{"ALFA", "BRVO", "CHRL", "DLTA", "ECHO"}

// trader invents the messages of one strategy. It draws only whole numbers, so that a seed gives
// the same flow on every processor.
type trader struct {
	loader    *loader
	direction *direction
	random    *rand.Rand
	now       Time
	ids       int
	open      [][]byte // the latest ID of each open order
	err       error
}

// openingBurst sends 120 orders in some 60 ms, and then ever fewer orders and cancels.
func (t *trader) openingBurst() {
	for range 120 {
		t.place()
		t.pause(500 * time.Microsecond)
	}
	for t.now < closing {
		if len(t.open) > 0 && t.random.IntN(3) == 0 {
			t.cancel(t.random.IntN(len(t.open)))
		} else {
			t.place()
		}
		t.pause(25*time.Millisecond + t.now.Sub(opening)/200)
	}
}

// marketMaker quotes both sides of each symbol, and replaces both quotes when its price moves. For
// one second in every fifteen, prices move five times as often.
func (t *trader) marketMaker() {
	var cents [len(symbols)]int
	for i := range symbols {
		cents[i] = 10_000
		t.open = append(t.open,
			t.send(newOrder, table.Row{Symbol: []byte(symbols[i]), Side: table.Buy, Quantity: []byte("100"), Price: price(cents[i] - 5)}),
			t.send(newOrder, table.Row{Symbol: []byte(symbols[i]), Side: table.Sell, Quantity: []byte("100"), Price: price(cents[i] + 5)}))
	}
	t.pause(time.Second)
	for t.now < closing {
		i := t.random.IntN(len(symbols))
		cents[i] += 2*t.random.IntN(2) - 1
		t.open[2*i] = t.send(replace, table.Row{OrigID: t.open[2*i], Price: price(cents[i] - 5)})
		t.open[2*i+1] = t.send(replace, table.Row{OrigID: t.open[2*i+1], Price: price(cents[i] + 5)})
		if (t.now-opening)/timestamp.Second%15 == 10 {
			t.pause(15 * time.Millisecond)
		} else {
			t.pause(75 * time.Millisecond)
		}
	}
}

// massExit places 20 orders a second, and after 15 s cancels them all at once. The orders go on
// coming for the rest of the minute.
func (t *trader) massExit() {
	placeUntil := func(end Time) {
		for t.now < end {
			t.place()
			t.pause(50 * time.Millisecond)
		}
	}
	placeUntil(opening + 15*timestamp.Second)
	for len(t.open) > 0 {
		t.cancel(0)
		t.pause(100 * time.Microsecond)
	}
	placeUntil(closing)
}

// pause lets a time pass that averages mean.
func (t *trader) pause(mean time.Duration) {
	t.now = t.now.Add(time.Duration(t.random.Int64N(2*mean.Microseconds()+1)) * time.Microsecond)
}

// place sends an order that rests away from the market.
func (t *trader) place() {
	r := table.Row{Symbol: []byte(symbols[t.random.IntN(len(symbols))]), Quantity: []byte(strconv.Itoa(100 * (1 + t.random.IntN(10))))}
	away := 100 + t.random.IntN(100)
	if t.random.IntN(2) == 0 {
		r.Side = table.Buy
		r.Price = price(10_000 - away)
	} else {
		r.Side = table.Sell
		r.Price = price(10_000 + away)
	}
	t.open = append(t.open, t.send(newOrder, r))
}

func (t *trader) cancel(i int) {
	t.send(cancel, table.Row{OrigID: t.open[i]})
	t.open = slices.Delete(t.open, i, i+1)
}

// send gives r the next ID, and returns that.
func (t *trader) send(msgType *messageType, r table.Row) []byte {
	t.ids++
	r.ID = []byte(strconv.Itoa(t.ids))
	if t.err == nil {
		t.err = t.loader.addRow(t.direction, &record{time: t.now, msgType: msgType, kind: request}, &r)
	}
	return r.ID
}

func price(cents int) []byte { return []byte(decimal.New(int64(cents), -2).String()) }
