package faultsim

import (
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/journal"
)

// sink is a venue that takes all, and keeps the last TestRequest's ID.
type sink struct {
	seq       int
	testReqID string
}

func (s *sink) Send(_ int, bare []byte) int {
	s.seq++
	s.testReqID = string(fix.Find(bare, fix.TestReqID))
	return s.seq
}

// The seeds send too little for the gateway to forget any of its history.
func TestANewLongWindowCountsWhatWasForgotten(t *testing.T) {
	dir, now, sent := scratch(t), time.Duration(0), 0
	// run restarts with the given limits, sends orders at the first one's pace, and returns the use of the last.
	run := func(orders int, limits ...config.Limit) (used int) {
		cfg := &config.Config{
			Venues:     []config.Venue{{Name: "exch", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "E", Limits: limits}},
			Strategies: []config.Strategy{{Name: "A", Venue: "exch", Embedded: true}},
		}
		must(cfg.Validate())
		j, err := journal.Open(dir)
		must(err)
		venue := new(sink)
		p, err := coretest.Open(cfg, venue, core.Options{Journal: j}, now)
		must(err)
		p.At(now).VenueLoggedOn(0, 1)
		p.Step(now)
		must(j.Flush())
		p.Step(now)
		p.At(now).FromVenue(0, parse(start(fix.Heartbeat).String(fix.TestReqID, venue.testReqID)))
		for range orders {
			sent++
			now += 1002 * ms / time.Duration(limits[0].Max)
			p.At(now).Submit(0, parse(terms(start(fix.NewOrderSingle).Int(fix.ClOrdID, sent), "X", '1', 1)), 0, 0)
			p.Step(now)
			if p.AwaitsFlush() {
				must(j.Flush())
				p.Step(now)
			}
			p.At(now).FromVenue(0, parse(start(fix.ExecutionReport).Int(fix.ClOrdID, sent).Char(fix.OrdStatus, '2')))
		}
		st := p.Status().Venues[0]
		if st.Sent != uint64(orders) {
			t.Fatalf("sent %d of %d", st.Sent, orders)
		}
		p.Step(now)
		must(j.Compact())
		must(j.Close(now))
		return st.Limits[len(limits)-1].Used
	}
	perSecond := func(n int) config.Limit { return config.Limit{Max: n, Per: config.Duration(time.Second)} }
	daily := config.Limit{Max: 1_000_000, Per: config.Duration(24 * time.Hour)}

	run(4000, perSecond(1000))
	if used := run(0, perSecond(1000), daily); used != sent {
		t.Errorf("a light flow counts as %d, want exactly %d", used, sent)
	}
	now += 2 * time.Second
	run(4400, perSecond(100)) // forgets those that went ten times as fast
	if used := run(0, perSecond(100), daily); used != sent {
		t.Errorf("%d messages count as %d", sent, used)
	}
}
