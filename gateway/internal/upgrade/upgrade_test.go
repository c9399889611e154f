package upgrade_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/fixtest"
)

type nowhere struct{}

func (nowhere) Send(int, []byte) int { return 1 }

// The stored directory in gateway/compat is small. This one has what only a long run leaves behind: IDs
// of other days, and messages that the history no longer lists.
func TestALongRunOfVersion1IsKept(t *testing.T) {
	const now, done, lastOfOrder = 100 * time.Hour, 4, 8
	j := coretest.NewJournal()
	var w record.Writer
	j.Table("pacer").Put(0, w.Bool(false))
	j.Table("venue/X").Put(0, w.Bool(true).Int(7).Bool(false).Bool(false).Int(0).Int(0).
		Int(int64(90*time.Hour)).Int(int64(99*time.Hour)).Int(50).Int(int64(time.Second)))
	j.Table("sent/X").Put(5000, w.Int(int64(now)).String("A").String("D").String("IBM").String("").Int(0))
	j.Table("proofs/X").Put(5001, w.Int(int64(now)).Int(7).Int(5001))
	j.Table("strategy/X/A") // it was never halted, and so has no record
	j.Table("past").Put(70, w.String("X/A").Int(11).String("yesterday").Int(1).Int(done|lastOfOrder|80<<4))
	j.Table("past").Put(71, w.String("X/A").Int(11).String("today").Int(2).Int(done|lastOfOrder|99<<4))

	cfg := &config.Config{
		Venues: []config.Venue{{
			Name: "X", Address: "127.0.0.1:1", BeginString: fix.FIX44, SenderCompID: "F", TargetCompID: "X",
			Limits: []config.Limit{{Max: 100_000, Per: config.Duration(24 * time.Hour)}},
		}},
		Strategies: []config.Strategy{{Name: "A", Embedded: true}},
	}
	fixtest.Check(t, cfg.Validate())
	for _, run := range []string{"the upgrade", "the run after it"} {
		j = j.Reopen(false)
		var reply string
		var outcome orders.Outcome
		rig, err := coretest.Open(cfg, nowhere{}, core.Options{
			Journal:  j,
			Reported: func(_ int, bare []byte) { reply = string(fix.Find(bare, fix.Text)) },
			Decided:  func(_ int, d core.Decision) { outcome = d.Outcome },
		}, now)
		fixtest.Check(t, err)
		rig.Step(now)
		if v := rig.Status().Venues[0]; !v.Halted || v.Limits[0].Used != 5001 {
			t.Errorf("%s: the venue is %+v", run, v)
		}
		j = j.Reopen(false) // so that the next run knows nothing of the requests below
		// A request that gets as far as the halt has passed the other checks.
		for message, want := range map[string]string{"11=today": "duplicate", "11=yesterday": "halted", "97=Y|11=new": "halted"} {
			var m fix.Message
			fixtest.Check(t, m.Parse(fix.Pipes("35=D|"+message)))
			rig.Submit(0, &m, 0, 0)
			if outcome != orders.OutcomeRejected || !strings.HasPrefix(reply, want) {
				t.Errorf("%s: %s is %s with %q, want %s", run, message, outcome, reply, want)
			}
		}
	}
}
