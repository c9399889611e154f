package shared_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/shared/sharedtest"
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

const (
	daily       = `{ max = 1000, per = "24h", reserve = 0, shared = "day" }`
	small       = `{ max = 300, per = "24h", shared = "day" }`
	pacedDaily  = `{ max = 100, per = "1s" }, ` + daily
	fiftyShared = `{ max = 50, per = "1s", shared = "second" }`
	second      = time.Second
	claimLapses = 5 * second // after which a strategy has no share of fiftyShared
	aboutALease = lease + second
)

func (g *node) expectTrouble(text string) {
	g.desk.Helper()
	if got := fmt.Sprint(g.remote.Err()); !strings.Contains(got, text) {
		g.desk.Errorf("the trouble is %q, want %q", got, text)
	}
}

func TestAFirstStartWaitsALeaseAndNoDay(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a := d.open(1, daily)[0]
		a.order(1500)
		a.expect(10*ms, 1000, 0)
		a.expectTrouble("<nil>")
	})
}

func TestTheGatewaysRefillALostRedis(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily)
		a.order(300)
		b.order(200)
		d.wait(second)
		for round := 1; round <= 2; round++ {
			d.lose()
			a.cancel(10)
			a.order(1)
			a.expect(10*ms, 299+round, 10*round)
			a.expectTrouble("lost data")
			a.expect(lease-second, 299+round, 10*round)
			a.expect(2*second, 300+round, 10*round)
		}
		b.order(1000)
		b.expect(second, 1000-302-20, 0)
	})
}

func TestRefilledSlotsExpireWhenTheyWouldHave(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(`{ max = 100, per = "1m", reserve = 0, shared = "minute" }`)
		a.order(40)
		d.wait(20 * second)
		b.order(60)
		d.wait(10 * second)
		d.lose()
		b.order(500)
		b.expect(30*second, 60, 0)
		b.expect(second, 100, 0)
		b.expect(19*second, 100, 0)
		b.expect(second, 160, 0)
		d.expectPeak(100, time.Minute)
	})
}

func TestAGatewayThatDoesNotReportIsAssumedToHaveSentAtItsFullRate(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(pacedDaily)
		a.order(100)
		b.order(100)
		d.wait(2 * second)
		b.order(50) // which nobody sees
		d.wait(10 * ms)
		b.kill()
		d.lose()
		a.order(1000)
		d.wait(20 * second)
		// A burst of 100, and 100 a second for the half second between two readings.
		sent := a.got(fix.NewOrderSingle)
		if assumed := 1000 - sent; assumed < 200 || assumed > 251 {
			d.Errorf("B is assumed to have used %d", assumed)
		}
		a.expectTrouble("gateway B has not reported")
		a.cancel(5)
		a.expect(10*ms, sent, 5)

		// The assumption outlasts a restart and a second loss, and a newcomer learns it.
		a.kill()
		d.lose()
		a.start()
		c := d.open(1, pacedDaily)[0]
		c.order(1000)
		c.expect(second, 0, 0)

		b.start()
		c.expect(5*second, 1000-sent-5-150, 0)
	})
}

func TestAGatewayThatHadStoppedIsAssumedToHaveSentNoMore(t *testing.T) {
	for name, stop := range map[string]func(*node){
		"shut down": func(b *node) { b.shutDown(); b.desk.wait(second) },
		"long dead": func(b *node) { b.kill(); b.desk.wait(aboutALease) },
	} {
		t.Run(name, func(t *testing.T) {
			onRedisAndModel(t, func(d *desk) {
				a, b := d.openTwo(daily)
				b.order(250)
				d.wait(10 * ms)
				stop(b)
				d.lose()
				a.order(1000)
				a.expect(aboutALease, 750, 0)
			})
		})
	}
}

func TestAnOperatorCanEndAnAssumption(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily) // nothing else bounds B's rate
		b.kill()
		d.lose()
		a.order(10)
		a.expect(2*lease, 0, 0)
		d.trust()
		a.expect(second, 10, 0)
		a.expectTrouble("<nil>")
	})
}

func TestEachSymbolIsRefilledOrAssumedByItself(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		const symbols = 1200 // more than one call holds
		a, b := d.openTwo(`{ max = 5, per = "24h", by = "symbol", reserve = 0, shared = "day" }`)
		for i := range symbols {
			a.orderIn(strconv.Itoa(i), 2)
		}
		b.orderIn("0", 2)
		a.expect(second, 2*symbols, 0)
		b.shutDown()
		d.wait(second)
		d.lose()
		c := d.open(1, `{ max = 5, per = "24h", by = "symbol", reserve = 0, shared = "day" }`)[0]
		for i := range symbols {
			c.orderIn(strconv.Itoa(i), 5)
		}
		c.expect(100*ms, 3*symbols-2, 0)
	})
}

func TestWithoutRedisCancelsLeaveAtAnEqualShareAndAreChargedLater(t *testing.T) {
	for name, link := range map[string]sharedtest.Link{"refused": sharedtest.Refused, "hung": sharedtest.Hung, "no replies": sharedtest.NoReplies} {
		t.Run(name, func(t *testing.T) {
			onRedisAndModel(t, func(d *desk) {
				a, b := d.openTwo(fiftyShared + ", " + daily)
				a.order(100)
				b.order(100)
				d.wait(6 * second)
				d.setLinks(link)
				d.wait(10 * ms)
				a.cancel(60)
				b.cancel(100)
				a.order(1)
				a.expect(second, 100, 25)
				b.expect(0, 100, 25)
				a.expectTrouble("cannot use Redis")
				b.expect(4*second, 100, 100)
				d.setLinks(sharedtest.Up)
				a.expect(aboutALease, 101, 60)
				b.order(1000)
				d.wait(20 * second)
				// A call whose reply is lost wastes what it took.
				if spare := 1000 - len(d.arrivals); spare < 0 || spare > 0 && link != sharedtest.NoReplies || spare > 100 {
					d.Errorf("%d of the day's slots went unused", spare)
				}
				d.expectPeak(50, second)
			})
		})
	}
}

func TestWithoutRedisKnownUseStillBindsCancels(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily)
		a.order(700) // more than its share
		b.order(280)
		d.wait(2 * second)
		d.setLinks(sharedtest.Refused)
		a.cancel(100)
		a.expect(second, 700, 20)
	})
}

func TestCancelsAreChargedEvenIfTheGatewayRestartsBeforeRedisIsBack(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily)
		a.order(100)
		d.wait(second)
		a.remote.Link = sharedtest.Refused
		a.cancel(30)
		a.expect(second, 100, 30)
		a.kill()
		a.start()
		a.remote.Link = sharedtest.Refused
		a.cancel(20)
		a.expect(second, 100, 50)
		a.remote.Link = sharedtest.Up
		d.wait(second)
		b.order(1000)
		b.expect(second, 850, 0)
	})
}

func TestUnprovedSlotsStayTakenWhileTheirConnectionIsOpen(t *testing.T) {
	for name, meanwhile := range map[string]func(*desk){
		"healthy Redis": func(d *desk) { d.wait(8 * second) },
		"lost Redis":    func(d *desk) { d.lose(); d.wait(8 * second) },
		"long outage": func(d *desk) {
			d.setLinks(sharedtest.Refused)
			d.wait(8 * second)
			d.setLinks(sharedtest.Up)
			d.wait(8 * second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onRedisAndModel(t, func(d *desk) {
				a, b := d.openTwo(fiftyShared)
				a.stalled = true
				for range 50 {
					a.order(1)
					d.wait(2 * ms)
				}
				b.order(100)
				meanwhile(d)
				b.expect(0, 0, 0)
				a.stalled = false
				a.expect(0, 50, 0)
				b.expect(second+30*ms, 50, 0)
				d.expectPeak(50, second)
			})
		})
	}
}

func TestAnotherGatewaysUnprovedSlotsHoldUpACancelForASecondAtMost(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(fiftyShared)
		b.order(10)
		d.wait(claimLapses)
		a.stalled = true
		a.order(50)
		d.wait(10 * ms)
		b.cancel(5)
		b.order(1)
		b.expect(700*ms, 10, 0) // a proof may yet come
		b.expect(300*ms, 10, 5)
		d.wait(2 * lease)
		b.cancel(5)
		b.expect(second, 10, 10)
	})
}

func TestTheSlotsOfAClosedConnectionOrADeadGatewayComeBackAfterALease(t *testing.T) {
	for name, end := range map[string]func(*node){
		"closed": func(a *node) { a.rig.At(a.desk.now).VenueLoggedOut(0) },
		"dead":   (*node).kill,
	} {
		t.Run(name, func(t *testing.T) {
			onRedisAndModel(t, func(d *desk) {
				a, b := d.openTwo(fiftyShared)
				a.stalled = true
				a.order(50)
				d.wait(8 * second)
				end(a)
				b.order(50)
				b.expect(lease/2+second, 0, 0)
				b.expect(lease/2+100*ms, 50, 0)
			})
		})
	}
}

// freezeWithAFullSocket leaves the whole window unproved in a's socket, and b with ten open orders.
func freezeWithAFullSocket(d *desk, limits string) (a, b *node) {
	a, b = d.openTwo(limits)
	b.order(10)
	d.wait(claimLapses)
	a.stalled = true
	a.order(50)
	d.wait(10 * ms)
	a.frozen = true
	return a, b
}

func TestAFrozenGatewayKeepsItsUnprovedSlots(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := freezeWithAFullSocket(d, fiftyShared)
		d.wait(3 * time.Minute) // longer than a silent gateway is remembered
		b.order(100)
		b.expect(2*lease, 10, 0)
		b.expectTrouble("gateway A is silent but still connected")
		if d.server != nil && d.server.Client.TTL(d.Context(), "{sluice}:window:second").Val() < 24*time.Hour {
			d.Error("the window would expire while nobody asks")
		}
		a.frozen = false
		a.stalled = false
		a.expect(0, 50, 0)
		b.expect(second-ms, 10, 0)
		b.expect(50*ms, 60, 0)
		b.expect(second+50*ms, 110, 0)
		d.expectPeak(50, second)
	})
}

func TestAFrozenGatewayHoldsUpACancelForASecondAtMost(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		_, b := freezeWithAFullSocket(d, fiftyShared)
		d.wait(3 * lease)
		b.order(1)
		b.cancel(5)
		b.expect(second, 10, 5)
		d.wait(lease)
		b.cancel(5)
		b.expect(second, 10, 10)
	})
}

func TestAFrozenGatewaysLeaseRunsFromItsDeath(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := freezeWithAFullSocket(d, fiftyShared)
		d.wait(3 * lease)
		a.kill()
		d.wait(second)
		b.order(50)
		b.expect(lease-600*ms, 10, 0)
		b.expect(700*ms, 60, 0)
	})
}

func TestAGrantThatALivingGatewayNeverGotLapses(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(fiftyShared)
		a.remote.Link = sharedtest.NoReplies
		a.order(50)
		d.wait(100 * ms)
		a.remote.Link = sharedtest.Up
		a.expect(lease+2*second, 50, 0)
		b.order(50)
		b.expect(2*second, 50, 0)
	})
}

func TestARestartOfOneGatewayCostsNothing(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily)
		for i, stop := range []func(){a.shutDown, a.kill, a.kill} {
			a.order(100)
			a.expect(20*ms, 100*(i+1), 0)
			stop()
			a.start()
		}
		b.order(1000)
		b.expect(10*ms, 700, 0)
	})
}

func TestRoutineCareOfRedisCostsNothing(t *testing.T) {
	t.Parallel()
	d := onRedis(t)
	a := d.open(1, daily)[0]
	replicationID := func() string {
		_, rest, _ := strings.Cut(d.server.Do("INFO", "replication"), "master_replid:")
		return rest[:40]
	}
	awaitNewID := func(old string) {
		redistest.Eventually(t, "the replication ID changes", func() bool { return replicationID() != old })
	}
	var replica *redistest.Server
	for i, care := range []func(){
		func() { d.server.Do("BGSAVE") },
		func() { d.server.Do("SCRIPT", "FLUSH") },
		func() {
			defer awaitNewID(replicationID())
			replica = redistest.Start(t, "replicaof "+strings.Replace(d.server.Addr, ":", " ", 1))
		},
		func() {
			defer awaitNewID(replicationID())
			d.server.Do("CONFIG", "SET", "repl-backlog-ttl", 1)
			replica.Kill()
		},
	} {
		care()
		a.order(100)
		a.expect(10*ms, 100*(i+1), 0)
	}
}

func TestOrdersLeaveRoomForTheCancelsOfOtherGateways(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(small)
		b.order(20)
		d.wait(10 * ms)
		a.fills = true
		a.order(300)
		a.expect(2*second, 259, 0) // the last slot would not cover an order and its cancel
		b.cancel(20)
		b.expect(10*ms, 20, 20)
	})
}

func TestBurstsOfTwoGatewaysLeaveRoomToCancelEveryOrder(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(small)
		a.order(100)
		b.order(100)
		d.wait(2 * second)
		openAtA, openAtB := a.got(fix.NewOrderSingle), b.got(fix.NewOrderSingle)
		if openAtA+openAtB != 150 {
			d.Errorf("%d and %d orders rest, want half of the limit", openAtA, openAtB)
		}
		a.cancel(openAtA)
		b.cancel(openAtB)
		a.expect(second, openAtA, openAtA)
		b.expect(0, openAtB, openAtB)
	})
}

func TestAStoppedGatewaysReserveOutlastsALossOfRedis(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(small)
		a.order(100)
		d.wait(second)
		a.shutDown()
		d.wait(second)
		d.lose()
		b.order(300)
		b.expect(aboutALease, 50, 0)
		a.start()
		a.cancel(100)
		a.expect(2*second, 100, 100)
	})
}

func TestAGatewayThatHadStoppedMayHaveRunWhileNobodyLooked(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily)
		b.shutDown()
		d.wait(second)
		a.shutDown()
		b.start()
		b.order(250)
		d.wait(aboutALease)
		b.shutDown()
		d.lose()
		a.start()
		a.order(1000)
		a.expect(aboutALease, 0, 0)
		a.expectTrouble("gateway B has not reported")
		b.start()
		a.expect(2*second, 750, 0)
	})
}

func TestACancelsWaitIsThatForASlotAndNotForTheNextCall(t *testing.T) {
	for name, fault := range map[string]func(*desk){
		"Redis is down": func(d *desk) { d.setLinks(sharedtest.Refused) },
		"Redis is lost": func(d *desk) { d.lose() },
	} {
		t.Run(name, func(t *testing.T) {
			onRedisAndModel(t, func(d *desk) {
				a, b := d.openTwo(`{ max = 300, per = "24h", shared = "day", reserve = 10 }`)
				b.order(100)
				a.order(190)
				d.wait(second)
				b.shutDown()
				d.wait(second)
				fault(d)
				a.cancel(190)
				a.expect(2*aboutALease, 190, 10)
				if wait := a.rig.Status().Strategies[queuer].CancelWait; wait < 23*time.Hour {
					d.Errorf("a slot is said to open in %v", wait)
				}
			})
		})
	}
}

func TestAReloadTellsAtOnceThatAnotherGatewayDisagrees(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(daily)
		a.reload(small)
		a.expectTrouble(`gateway B gives shared limit "day" another size, 1000 in 24h`)
		b.reload(small)
		d.wait(second)
		a.expectTrouble("<nil>")
	})
}

func TestALongerWindowCountsNothingTwice(t *testing.T) {
	for name, change := range map[string]func(*node){
		"reload":  func(g *node) { g.reload(small) },
		"restart": func(g *node) { g.shutDown(); g.configure(small); g.start() },
	} {
		t.Run(name, func(t *testing.T) {
			onRedisAndModel(t, func(d *desk) {
				a, b := d.openTwo(`{ max = 300, per = "12h", shared = "day" }`)
				a.order(70)
				b.order(70)
				d.wait(15 * second)
				change(a)
				d.wait(second)
				change(b)
				d.wait(second)
				a.order(100)
				a.expect(second, 80, 0)
				b.cancel(70)
				b.expect(second, 70, 70)
			})
		})
	}
}

func TestALongerWindowIsFilledFromTheJournals(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(`{ max = 100, per = "1s", shared = "day" }`)
		a.order(200)
		b.order(100)
		d.wait(15 * second)
		a.reload(daily)
		a.order(1000)
		a.expect(second, 200, 0)
		a.expectTrouble("gateway B still counts a shorter window")
		b.reload(daily)
		a.expect(2*second, 900, 0)
	})
}

func TestAReloadWhileSlotsAreUnprovedLeavesNoneTaken(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(`{ max = 50, per = "1s", weights = { D = 5 }, shared = "second" }`)
		a.stalled = true
		a.order(10)
		d.wait(100 * ms)
		a.reload(fiftyShared)
		b.reload(fiftyShared)
		a.stalled = false
		d.wait(4 * second) // a's share has lapsed, but no lease would have
		b.order(50)
		b.expect(50*ms, 50, 0)
	})
}

func TestAProgramOnTheLibraryCannotReportSoOrdersWaitAWindow(t *testing.T) {
	t.Parallel()
	d := onRedis(t)
	a := d.open(1, `{ max = 100, per = "1m", reserve = 0, shared = "minute" }`)[0]
	a.order(10)
	d.wait(time.Minute + second)
	limit := redis.Limit{Name: "minute", Max: 100, Window: time.Minute}
	if n, err := d.limiter().CheckRateLimit(t.Context(), limit, 70); n != 70 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
	d.wait(second)
	d.lose()
	a.order(100)
	d.wait(aboutALease)
	a.cancel(10)
	a.expect(10*ms, 10, 10)
	a.expectTrouble("cannot say what it had used")
	a.expect(58*second, 10, 10)
	a.expect(4*second, 110, 10)
}
