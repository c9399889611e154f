package shared_test

import (
	"math/rand/v2"
	"testing"
	"time"
)

// A strategy that rejects offers 5 orders a second at random, while others flood a limit of 50 a second.
func TestAFloodLeavesAStrategyThatRejectsItsShare(t *testing.T) {
	const bucket = `{ max = 50, refill = "50/1s", shared = "second" }`
	for name, c := range map[string]struct {
		limit    string
		flooders []int // the strategy that rejects is on gateway 0
	}{
		"its own gateway floods":    {fiftyShared, []int{0}},
		"another gateway floods":    {fiftyShared, []int{1}},
		"both flood":                {fiftyShared, []int{0, 1}},
		"both flood under a bucket": {bucket, []int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const seconds, step = 20, 20 * ms
			d := onRedis(t)
			gateways := d.open(2, c.limit)
			for _, i := range c.flooders {
				gateways[i].orderIn("FLOOD", 50*(seconds+5))
			}
			random := rand.New(rand.NewPCG(1, 2))
			offer := func(symbol string, duration time.Duration) (offered int) {
				for range duration / step {
					if random.Float64() < 5*step.Seconds() {
						gateways[0].submitAs(rejecter, "35=D|55=%s|54=1|38=10|40=2|44=1.50", symbol)
						offered++
					}
					d.wait(step)
				}
				return offered
			}
			offer("FIRST", 2*second) // it begins at a full window
			d.arrivals = nil
			offered := offer("SMALL", seconds*second)
			through := d.gotIn("SMALL")
			t.Logf("%d of %d got through, and %d in all; %d from gateway 1", through, offered, len(d.arrivals), gateways[1].got("D"))
			if through < offered*9/10 || len(d.arrivals) < 50*seconds*9/10 {
				t.Error("want 90% through, and 90% of the limit used")
			}
			for _, i := range c.flooders {
				if got := gateways[i].got("D"); got < 50*seconds/3 {
					t.Errorf("gateway %d sent only %d", i, got)
				}
			}
		})
	}
}

func TestUnderADailyLimitSharesHoldWithinAGateway(t *testing.T) {
	t.Parallel()
	d := onRedis(t)
	a, b := d.openTwo(daily)
	b.order(600) // so that a's own count says little of what is left
	offer := func(n int) {
		for range n {
			a.submitAs(rejecter, "35=D|55=SMALL|54=1|38=10|40=2|44=1.50")
			d.wait(10 * ms)
		}
	}
	offer(16)
	a.order(1000)
	a.expect(second, 16+200, 0)
	offer(190)
	if got := d.gotIn("SMALL"); got != 200 {
		t.Errorf("%d got through, want half of what the other gateway has left", got)
	}
}

func (d *desk) gotIn(symbol string) (n int) {
	for _, a := range d.arrivals {
		if a.symbol == symbol {
			n++
		}
	}
	return n
}
