package core_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

// find takes the steps of a listing, and calls between after each.
func (b *bench) find(tb testing.TB, q status.OrderQuery, between func()) ([]status.Order, int) {
	listing, err := b.At(b.now).List(q)
	if err != nil {
		tb.Fatal(err)
	}
	for listing.Step() {
		between()
	}
	return listing.Orders, listing.Total
}

func benchID(n int) string { return strconv.Itoa(benchBase + 2*n) }

// Most of the orders are packed, some are not, and whole stretches of them are finished.
func TestPagesAndSearchesFindEachOpenOrderOnce(t *testing.T) {
	b := newBench(t, benchLoose, time.Second, 10)
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 6000 {
		b.open(n)
	}
	for n := range 6000 {
		if n > 500 && n < 4000 || random.IntN(3) == 0 {
			b.close(n)
		}
	}
	all, total := b.find(t, status.OrderQuery{Most: 6000}, func() {})
	if open := b.Status().Strategies[0].Open; len(all) != open || total != open {
		t.Fatalf("listed %d and counted %d of %d", len(all), total, open)
	}

	for _, text := range []string{"", "77", "1000098", "ACC", "585.33", all[9].OrderID, all[700].Symbol} {
		want := slices.DeleteFunc(slices.Clone(all), func(o status.Order) bool {
			return !strings.Contains(o.ClOrdID+" "+o.Symbol, text) && o.OrderID != text
		})
		var got []status.Order
		for q := (status.OrderQuery{Search: text, Most: 97}); ; {
			page, total := b.find(t, q, func() {})
			if total != len(want) {
				t.Fatalf("%+v counts %d, want %d", q, total, len(want))
			}
			if len(page) == 0 {
				break
			}
			got = append(got, page...)
			q.FromStrategy = page[len(page)-1].Strategy
			q.FromNumber = page[len(page)-1].Number + 1
		}
		if !slices.Equal(got, want) {
			t.Errorf("the pages for %q hold %d orders, want %d", text, len(got), len(want))
		}
	}
}

func TestAListingMissesNoOrderThatStaysOpenWhileOthersComeAndGo(t *testing.T) {
	const count = 8000
	b := newBench(t, benchLoose, time.Second, 10)
	for n := range count {
		b.open(n)
	}
	steps := 0
	listed, _ := b.find(t, status.OrderQuery{Search: "1000", Most: 2 * count}, func() {
		for n := 200 * steps; n < min(200*steps+200, count); n++ {
			if n%100 != 0 {
				b.close(count - 1 - n)
			}
		}
		b.open(count + steps)
		steps++
	})
	times := map[string]int{}
	for _, o := range listed {
		times[o.ClOrdID]++
	}
	for n := 99; n < count; n += 100 {
		if times[benchID(n)] != 1 {
			t.Errorf("in %d steps, order %d was listed %d times", steps, n, times[benchID(n)])
		}
	}
	if steps < 20 {
		t.Errorf("it took only %d steps", steps)
	}
}

func BenchmarkListing(b *testing.B) {
	const count = 1_000_000
	p := newBench(b, benchLoose, time.Second, 0)
	for n := range count {
		p.open(n)
	}
	for _, c := range []struct {
		name  string
		query status.OrderQuery
	}{
		{"first page", status.OrderQuery{Most: 26}},
		{"last page", status.OrderQuery{Most: 26, FromStrategy: p.Status().Strategies[0].Name, FromNumber: count - 30}},
		{"search for one", status.OrderQuery{Most: 26, Search: benchID(count - 1000)}},
		{"search that all match", status.OrderQuery{Most: 26, Search: "10"}},
		{"longest list", status.OrderQuery{Most: 100_000}},
	} {
		b.Run(c.name, func(b *testing.B) {
			steps := 0
			for b.Loop() {
				steps++
				if listed, _ := p.find(b, c.query, func() { steps++ }); len(listed) == 0 {
					b.Fatal("nothing was found")
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(steps), "µs/step")
		})
	}
}
