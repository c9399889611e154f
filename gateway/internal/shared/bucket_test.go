package shared_test

import (
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/shared/sharedtest"
)

const bucket = `{ max = 60, refill = "10/1s", reserve = 0, shared = "bucket" }`

// expectNeverDry counts the arrivals as the venue's bucket would.
func (d *desk) expectNeverDry() {
	d.Helper()
	const most, each = 60, 100 * ms
	var fullAt time.Duration
	for _, a := range d.arrivals {
		fullAt = max(fullAt, a.at) + each
		if fullAt-a.at > most*each {
			d.Fatalf("the bucket ran dry at %v", a.at)
		}
	}
}

func TestGatewaysShareABucketInFullAndInTurns(t *testing.T) {
	t.Parallel()
	d := onRedis(t)
	a, b := d.openTwo(bucket)
	a.order(1000)
	a.expect(10*ms, 60, 0)
	b.order(1000)
	d.wait(12 * second) // b catches up on its share
	beforeA, beforeB := a.got(fix.NewOrderSingle), b.got(fix.NewOrderSingle)
	d.wait(20 * second)
	d.expectNeverDry()
	if fromA, fromB := a.got(fix.NewOrderSingle)-beforeA, b.got(fix.NewOrderSingle)-beforeB; fromA+fromB < 198 || min(fromA, fromB) < 95 {
		t.Errorf("of 200 slots A got %d and B %d", fromA, fromB)
	}
}

func TestASharedBucketNeverRunsDry(t *testing.T) {
	for name, fault := range map[string]func(a, b *node){
		"a stall": func(a, _ *node) {
			a.stalled = true
			a.desk.wait(8 * second)
			a.stalled = false
		},
		"a loss": func(a, _ *node) { a.desk.lose() },
		"a loss, and a gateway that does not report": func(a, b *node) {
			b.kill()
			a.desk.lose()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := onRedis(t)
			// It takes far longer to refill than orders wait after a loss.
			a, b := d.openTwo(`{ max = 600, refill = "10/1s", reserve = 0, shared = "bucket" }`)
			b.order(540) // which leaves the 60 of the smaller bucket
			d.wait(10 * ms)
			d.arrivals = nil
			a.order(2000)
			b.order(2000)
			d.wait(second)
			fault(a, b)
			d.wait(80 * second)
			total := len(d.arrivals)
			for i, arrived := range d.arrivals {
				if allowed := 60 + int((arrived.at-d.arrivals[0].at+10*ms)/(100*ms)); i >= allowed {
					t.Fatalf("the bucket ran dry at %v", arrived.at)
				}
			}
			if total < 750 {
				t.Errorf("only %d orders left", total)
			}
		})
	}
}

func TestWithoutRedisCancelsGetAShareOfABucket(t *testing.T) {
	t.Parallel()
	d := onRedis(t)
	a, b := d.openTwo(bucket)
	a.order(100)
	b.order(100)
	d.wait(22 * second)
	d.setLinks(sharedtest.Refused)
	a.cancel(100)
	b.cancel(100)
	a.expect(50*ms, 100, 30)
	b.expect(10*second+100*ms, 100, 80)
	d.setLinks(sharedtest.Up)
	a.order(100)
	a.expect(30*second, 200, 100)
	d.expectNeverDry()
}
