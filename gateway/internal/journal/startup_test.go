package journal_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/journal"
)

// BenchmarkStartUp restores a million open orders and a million finished ones: just after a
// compaction, and with the longest log that there can be before the next.
func BenchmarkStartUp(b *testing.B) {
	const million = 1_000_000
	cfg := &config.Config{
		Venues: []config.Venue{{
			Name: "exch", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "FIRM", TargetCompID: "EXCH",
			Limits: []config.Limit{{Max: 20_000, Per: config.Duration(time.Second)}},
		}},
		Strategies: []config.Strategy{{Name: "ALPHA", Venue: "exch", Embedded: true}},
	}
	check(b, cfg.Validate())
	dir, venue := b.TempDir(), new(echo)
	var now time.Duration
	restore := func() (*journal.Journal, *coretest.Rig) {
		j := open(b, dir)
		now = max(now, j.Start())
		p, err := coretest.Open(cfg, venue, core.Options{Journal: flushed{j}}, now)
		check(b, err)
		return j, p
	}
	made := 0
	fill := func(more func(*journal.Journal) bool, compact bool) {
		j, p := restore()
		p.At(now).VenueLoggedOn(0, 1)
		venue.settle(p, now)
		var m fix.Message
		for ; more(j); made++ {
			id, ordStatus := "ORDER-"+strconv.Itoa(made), "2"
			if made < million {
				ordStatus = "0"
			}
			now += 100 * time.Microsecond
			check(b, m.Parse(fix.Pipes("35=D|11="+id+"|1=ACCOUNT|55=AAPL|54=1|38=100|40=2|44=187.25|")))
			p.At(now).Submit(0, &m, 0, 0)
			p.Dispatch()
			check(b, m.Parse(fix.Pipes("35=8|11="+id+"|37=V"+id+"|150=0|39="+ordStatus+"|")))
			p.At(now).FromVenue(0, &m)
			if made%100 == 0 {
				p.Step(now)
			}
		}
		p.Step(now)
		if compact {
			check(b, j.Compact())
		}
		check(b, j.Close(now))
	}
	measure := func(b *testing.B) {
		for b.Loop() {
			j, p := restore()
			if open := p.Status().Strategies[0].Open; open != million {
				b.Fatalf("%d orders are open", open)
			}
			j.Abandon()
		}
	}
	fill(func(*journal.Journal) bool { return made < 2*million }, true)
	b.Run("compacted", measure)
	fill(func(j *journal.Journal) bool { return !j.Overgrown() }, false)
	b.Run("longest log", measure)
}
