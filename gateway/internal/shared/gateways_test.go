package shared_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

var perSecond = redis.Limit{Max: 50, Window: time.Second}

func flood(gateways ...*process) {
	for _, p := range gateways {
		p.logOn("QUEUE").Send(fixtest.Orders("o", 2000)...)
	}
}

// awaitOrders waits until the venues have n orders between them, checks that no window held too
// many, and returns them in the order of arrival.
func awaitOrders(t *testing.T, n int, limit redis.Limit, gateways []*process) (orders []fixtest.Message) {
	t.Helper()
	redistest.Eventually(t, "the orders arrive", func() bool {
		orders = nil
		for _, p := range gateways {
			orders = append(orders, p.venue.Received("35=D")...)
		}
		return len(orders) >= n
	})
	if peak := fixtest.Peak(orders, limit.Window); peak > limit.Max {
		t.Fatalf("a window held %d of %d", peak, limit.Max)
	}
	slices.SortFunc(orders, func(a, b fixtest.Message) int { return a.At.Compare(b.At) })
	return orders
}

func TestThreeGatewaysFloodOneLimit(t *testing.T) {
	t.Parallel()
	const windows = 10
	gateways := runThree(t, redistest.Start(t).URL(), perSecond)
	flood(gateways...)
	n := (windows + 1) * perSecond.Max
	orders := awaitOrders(t, n, perSecond, gateways)

	// At full use, the last order arrives that many windows after the last of the first window.
	used := windows * perSecond.Window.Seconds() / orders[n-1].At.Sub(orders[perSecond.Max-1].At).Seconds()
	if t.Logf("%.2f%% of the budget was used", 100*used); used < 0.7 {
		t.Error("too little, even for a busy machine")
	}
	for i, p := range gateways {
		got := len(p.venue.Received("35=D"))
		if t.Logf("gateway %d sent %d", i, got); got < n/6 {
			t.Error("that is under half its share")
		}
	}
}

// stallable must precede Serve. It returns a function that has the venue stop reading until resume.
func stallable(t *testing.T, venue *fixtest.Venue) (stall func() (resume func())) {
	var armed atomic.Bool
	stalled, resumed := make(chan struct{}), make(chan struct{})
	venue.BeforeRead = func() {
		if armed.Swap(false) {
			close(stalled)
			select {
			case <-resumed:
			case <-t.Context().Done():
			}
		}
	}
	return func() func() {
		armed.Store(true)
		venue.Send("35=1|112=ends-the-present-read")
		<-stalled
		return func() { close(resumed) }
	}
}

func TestAVenueStopsReadingForLongerThanALease(t *testing.T) {
	t.Parallel()
	url := redistest.Start(t).URL()
	trust(t, url)
	slow := newVenue(t)
	stall := stallable(t, slow)
	gateways := []*process{run(t, url, perSecond, slow), run(t, url, perSecond, newVenue(t))}
	resume := stall()
	gateways[0].logOn("QUEUE").Send(fixtest.Orders("o", perSecond.Max)...)
	gateways[0].await("it has the whole window", func(s status.Gateway) bool { return s.Venues[0].Sent == uint64(perSecond.Max) })
	flood(gateways[1])
	time.Sleep(8 * time.Second)
	resume()
	if orders := awaitOrders(t, 2*perSecond.Max, perSecond, gateways); len(slow.Received("35=D")) != perSecond.Max || len(slow.Received("35=A")) != 1 {
		t.Errorf("the session was cut, or lost some of %d orders", len(orders))
	}
}

func TestAFrozenGatewayKeepsItsSlotsForLongerThanALease(t *testing.T) {
	t.Parallel()
	url := redistest.Start(t).URL()
	trust(t, url)
	slow := newVenue(t)
	stall := stallable(t, slow)
	frozen, other := run(t, url, perSecond, slow), run(t, url, perSecond, newVenue(t))
	awaitSubscribers(t, 2, url)
	resume := stall()
	frozen.logOn("QUEUE").Send(fixtest.Orders("o", perSecond.Max)...)
	frozen.await("it has the whole window", func(s status.Gateway) bool { return s.Venues[0].Sent == uint64(perSecond.Max) })
	fixtest.Check(t, frozen.cmd.Process.Signal(syscall.SIGSTOP))
	flood(other)
	other.awaitTrouble("silent but still connected") // by then its lease is over
	time.Sleep(2 * perSecond.Window)
	resume()
	slow.Expect("35=D")
	fixtest.Check(t, frozen.cmd.Process.Signal(syscall.SIGCONT))
	awaitOrders(t, 2*perSecond.Max, perSecond, []*process{frozen, other})
}

// awaitSubscribers waits until the server that holds the limits sees so many gateways live.
func awaitSubscribers(t *testing.T, n int, url string) {
	t.Helper()
	client, err := redis.NewClient(url, redis.Access{})
	fixtest.Check(t, err)
	defer client.Close()
	redistest.Eventually(t, "Redis sees the gateways", func() bool {
		count, _ := client.Eval(t.Context(), "return #redis.call('PUBSUB', 'CHANNELS', '{sluice}:alive:*')", []string{"{sluice}:state"}).Int()
		return count == n
	})
}

func TestAClusterSeesAGatewayAgainAfterItsConnectionIsCut(t *testing.T) {
	t.Parallel()
	url, servers := redistest.StartCluster(t)
	configure(t, url, daily, newVenue(t)).start()
	awaitSubscribers(t, 1, url)
	for _, s := range servers {
		s.Do("CLIENT", "KILL", "TYPE", "pubsub")
	}
	awaitSubscribers(t, 1, url)
}

func TestAUserWhoMayNotSubscribeTradesAndIsToldOfTheRisk(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "user old on >secret ~{sluice}:* resetchannels +@connection +eval +evalsha +info +time +@hash +expire +pexpire +unlink")
	trust(t, server.URL())
	url := "redis://old:secret@" + server.Addr
	p := run(t, url, perSecond, newVenue(t))
	p.logOn("QUEUE").Send(fixtest.Order("o"))
	p.venue.Expect("35=D")
	const rights = "&{sluice}:* +subscribe +pubsub|numsub"
	redistest.Eventually(t, "the log names the rights", func() bool { return strings.Contains(p.log.String(), rights) })

	server.Do("ACL", "SETUSER", "old", "&{sluice}:*", "+subscribe", "+pubsub|numsub")
	other := run(t, url, perSecond, newVenue(t))
	awaitSubscribers(t, 2, server.URL())
	fixtest.Check(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	other.awaitTrouble("silent but still connected")
}

// The dead gateway's orders reach its venue over a window after they left, so that to count them
// from the grant would be a breach.
func TestAKilledGatewaysSlotsComeBackAfterItsLease(t *testing.T) {
	t.Parallel()
	url := redistest.Start(t).URL()
	trust(t, url)
	slow := newVenue(t)
	stall := stallable(t, slow)
	victim := run(t, url, perSecond, slow)
	gateways := []*process{victim, run(t, url, perSecond, newVenue(t)), run(t, url, perSecond, newVenue(t))}
	resume := stall()

	flood(victim)
	victim.await("it has the whole window", func(s status.Gateway) bool { return s.Venues[0].Sent == uint64(perSecond.Max) })
	victim.kill()
	time.AfterFunc(perSecond.Window+200*time.Millisecond, resume)
	flood(gateways[1:]...)
	slow.Expect("35=D")
	awaitOrders(t, 3*perSecond.Max, perSecond, gateways)
}

func TestRedisRestartsEmpty(t *testing.T) {
	t.Parallel()
	server, limit := redistest.Start(t), redis.Limit{Max: 50, Window: 2 * time.Second}
	gateways := runThree(t, server.URL(), limit)
	flood(gateways...)
	awaitOrders(t, limit.Max, limit, gateways)
	server.Restart()
	gateways[0].awaitTrouble("lost data")
	awaitOrders(t, 3*limit.Max, limit, gateways)
}

// The window outlasts the failover, and the replica never hears of the orders in it.
func TestSentinelFailsOverAndLosesWrites(t *testing.T) {
	t.Parallel()
	url, master := redistest.StartSentinel(t)
	limit := redis.Limit{Max: 50, Window: 6 * time.Second}
	gateways := runThree(t, url, limit)
	master.Do("ACL", "SETUSER", "default", "-psync", "-sync")
	master.Do("CLIENT", "KILL", "TYPE", "replica")
	flood(gateways...)
	awaitOrders(t, limit.Max, limit, gateways)
	master.Kill()
	awaitOrders(t, 2*limit.Max, limit, gateways)
	awaitSubscribers(t, len(gateways), url)
}

func TestOnlyWhatTheLimitCountsStopsWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	trust(t, server.URL())
	p := run(t, server.URL(), perSecond, newVenue(t))
	queue, reject := p.logOn("QUEUE"), p.logOn("REJECT")
	reject.Send(fixtest.Order("live"))
	reject.Expect("11=live|39=0")

	for id, fail := range []func(){func() { server.Freeze() }, server.Kill} {
		fail()
		suffix := string(rune('a' + id))
		queue.Send(fixtest.Order("waits" + suffix))
		reject.Send(fixtest.Order("refused"+suffix), "35=H|11=live|55=ABC|54=1")
		p.venue.Expect("35=H")
		if text := reject.Expect("11=refused" + suffix + "|39=8").Field(fix.Text); !strings.Contains(text, "cannot use Redis") {
			t.Errorf("rejected with %q", text)
		}
		p.awaitTrouble("cannot use Redis")
	}
	if orders := p.venue.Received("35=D"); len(orders) != 1 {
		t.Fatalf("the venue got %v", orders)
	}
	server.Restart()
	queue.ExpectCount(2, "39=0")
}

func TestBothGatewaysAreToldOfADisagreement(t *testing.T) {
	t.Parallel()
	url := redistest.Start(t).URL()
	trust(t, url)
	first := run(t, url, perSecond, newVenue(t))
	second := run(t, url, redis.Limit{Max: 60, Window: time.Second}, newVenue(t))
	flood(first)
	first.venue.Expect("35=D")
	flood(second)
	second.awaitTrouble("here it is 60 per 1s with a lease of 3s, elsewhere 50 per 1s")
	first.awaitTrouble("here it is 50 per 1s with a lease of 3s, elsewhere 60 per 1s")
	if orders := second.venue.Received("35=D"); len(orders) > 0 {
		t.Errorf("the second sent %d", len(orders))
	}
}
