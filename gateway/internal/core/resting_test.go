package core_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// Enough orders that most are packed away, which must make no difference.
func TestLongRestingOrdersStayKnown(t *testing.T) {
	const count = 2000
	b := newBench(t, config.Limit{Max: 1_000_000, Per: config.Duration(time.Second)}, time.Second, 10)
	for n := range count {
		b.open(n)
	}
	b.submit(b.order.with(2 * 7))
	if b.outcomes[orders.OutcomeRejected] != 1 {
		t.Errorf("the ID of a resting order was taken again: %v", b.outcomes)
	}
	for n := 0; n < count; n += 2 {
		b.close(n)
	}

	listed, total, err := b.Orders(status.Scope{}, false, 300)
	if err != nil || total != count/2 || len(listed) != 300 {
		t.Fatalf("listed %d of %d: %v", len(listed), total, err)
	}
	for i, o := range listed {
		if want := strconv.Itoa(benchBase + 2*(2*i+1)); o.ClOrdID != want || o.State != "open" || o.Quantity != "100" || o.OrderID == "" {
			t.Fatalf("order %d is %+v, want %s", i, o, want)
		}
	}

	before := b.seq
	if err := b.At(b.now).Halt(status.Scope{}, true); err != nil {
		t.Fatal(err)
	}
	for b.Wake() <= b.now {
		b.Step(b.now)
	}
	if b.seq-before != count/2 {
		t.Errorf("a halt sent %d cancels for %d open orders", b.seq-before, count/2)
	}
}
