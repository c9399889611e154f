package orders_test

import (
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// Each case is a run of ExecutionReports for an order that has just left, with the state after each.
func TestReportsMoveAnOrderAsFIXPrescribes(t *testing.T) {
	const pending, working, gone, over = orders.PendingNew, orders.Working, orders.Gone, orders.Over
	type step struct {
		report string
		then   orders.State
	}
	d := dialect.New(&config.Venue{BeginString: fix.FIX44}, dialect.NewIDs(time.Now))
	for name, c := range map[string]struct {
		gtc   bool
		steps []step
	}{
		"filled":                  {false, []step{{"150=A|39=A", pending}, {"150=0|39=0", working}, {"150=F|39=1", working}, {"150=F|39=2", over}}},
		"done for the day":        {false, []step{{"150=F|39=1", working}, {"150=3|39=3", gone}}},
		"cancelled":               {false, []step{{"150=0|39=0", working}, {"150=6|39=6", working}, {"150=4|39=4", over}}},
		"replaced":                {false, []step{{"150=0|39=0", working}, {"150=E|39=E", working}, {"150=5|39=0", working}}},
		"rejected after an ack":   {false, []step{{"150=0|39=0", working}, {"150=8|39=8", over}}},
		"expired":                 {true, []step{{"150=0|39=0", working}, {"150=C|39=C", over}}},
		"GTC over night":          {true, []step{{"150=F|39=1", working}, {"150=3|39=3", working}, {"150=D|39=1", working}}},
		"busted":                  {false, []step{{"150=F|39=2", over}, {"150=H|39=1|151=5", working}}},
		"busted, with none left":  {false, []step{{"150=F|39=2", over}, {"150=H|39=1|151=0", over}}},
		"acknowledged late":       {false, []step{{"150=F|39=2", over}, {"150=0|39=0", over}, {"150=A|39=A", over}, {"150=I|39=0", over}}},
		"not found":               {false, []step{{"150=0|39=0", working}, {"150=I|39=8|103=5", gone}, {"150=F|39=1", working}}},
		"GTC not found":           {true, []step{{"150=0|39=0", working}, {"150=I|39=8|103=5", working}}},
		"GTC that never arrived":  {true, []step{{"150=I|39=8|103=5", gone}}},
		"the question is refused": {false, []step{{"150=I|39=8|103=99", pending}}},
	} {
		state := orders.Queued.After(orders.Leaves)
		for _, s := range c.steps {
			var m fix.Message
			if err := m.Parse(fix.Pipes("35=8|" + s.report)); err != nil {
				t.Fatal(err)
			}
			report := d.Read(&m)
			d.Explain(&report)
			state = state.After(orders.EventOf(&report, state, c.gtc))
			if state != s.then {
				t.Errorf("%s: %s leads to state %d, want %d", name, s.report, state, s.then)
			}
		}
	}
}

func TestNoReportMovesAnOrderThatNeverLeft(t *testing.T) {
	for event := orders.Received; event <= orders.CancelUnknown; event++ {
		for _, state := range []orders.State{orders.Queued, orders.NeverSent} {
			if state.After(event) != state {
				t.Errorf("event %d moves an order out of state %d", event, state)
			}
		}
	}
}
