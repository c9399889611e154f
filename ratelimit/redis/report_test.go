package redis_test

import (
	"testing"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

// member returns a function that makes a report in the present epoch.
func (b *bed) member(name string) func(redis.Report) redis.Receipt {
	l := b.limiter()
	epoch := must(l.Report(b.Context(), &redis.Report{Member: name})).Epoch
	return func(r redis.Report) redis.Receipt {
		r.Member = name
		r.Epoch = epoch
		return must(l.Report(b.Context(), &r))
	}
}

func (b *bed) expectFree(n int, report func(redis.Report) redis.Receipt) {
	b.Helper()
	g := report(redis.Report{Requests: []redis.Request{hold(orders, orders.Max)}}).Grants[0]
	if g.N != n || g.Err != nil {
		b.Fatalf("at %v: %d are free, %v; want %d", b.now, g.N, g.Err, n)
	}
	report(redis.Report{Settlements: []redis.Settlement{{Lease: g.Lease, Returned: g.N}}})
}

func TestReportedUseCountsOnceAndFromItsOwnTime(t *testing.T) {
	b := newBed(t)
	report := b.member("a")
	use := redis.Report{Serial: 1, Uses: []redis.Use{{Limit: orders, Batches: []redis.Batch{{Slots: 3, Age: 100 * ms}, {Slots: 4, Age: 600 * ms}, {Slots: 9, Age: time.Hour}}}}}
	report(use)
	report(use)
	b.expectFree(3, report)
	b.now = 399 * ms
	b.expectFree(3, report)
	b.now = 405 * ms
	b.expectFree(7, report)
	b.now = 905 * ms
	b.expectFree(10, report)
}

func TestAReportForALostEpochOnlyReads(t *testing.T) {
	b := newBed(t)
	report := b.member("a")
	b.server.Do("FLUSHALL")
	b.now += ms
	receipt := report(redis.Report{
		Holds: []redis.Hold{{Limit: orders, Batch: redis.Batch{Slots: 5}}}, Requests: []redis.Request{request(orders, 1)},
	})
	if len(receipt.Leases)+len(receipt.Grants) > 0 || receipt.EpochAge != 0 {
		t.Errorf("got %+v", receipt)
	}
	b.expectFree(10, b.member("a"))
}

func TestTheBestNoteOfEachMemberStands(t *testing.T) {
	b := newBed(t)
	first, second := b.member("a"), b.member("b")
	expect := func(want string) {
		t.Helper()
		var got string
		for _, n := range first(redis.Report{Read: true}).Notes {
			got += n.Text
		}
		if got != want {
			t.Errorf("read %q, want %q", got, want)
		}
	}
	post := func(by func(redis.Report) redis.Receipt, text string, age time.Duration) {
		by(redis.Report{Notes: []redis.Note{{Member: "b", Text: text, Age: age, Keep: time.Minute}}})
	}
	post(first, "old", 2*time.Second)
	post(first, "newer", time.Second)
	post(first, "older", 3*time.Second)
	expect("newer")
	post(second, "own", 0)
	b.now += time.Second
	post(first, "hearsay", 0)
	expect("own")
	b.now += time.Minute
	expect("")
}
