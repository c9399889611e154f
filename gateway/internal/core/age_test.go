package core_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/internal/fixtest"
)

// wrist is a strategy's clock.
type wrist struct {
	offset, grain time.Duration
}

func (w wrist) at(now time.Duration) time.Time {
	return time.Unix(1_800_000_000, 0).Add(now + w.offset).Truncate(w.grain)
}

func (w wrist) stamp(now time.Duration) string {
	return "|52=" + w.at(now).UTC().Format("20060102-15:04:05.000")
}

// rightClock gives the gateway the time of day of a wrist with no offset.
func rightClock(_ *config.Config, opts *core.Options) { opts.Wall = wrist{grain: 1}.at }

func TestAgeCountsFromTheStrategysSend(t *testing.T) {
	const latency, orders = 3 * time.Millisecond, 40
	for name, c := range map[string]struct {
		clock        wrist
		frozen, step time.Duration
		expired      int
	}{
		"a true clock":                {clock: wrist{0, time.Millisecond}},
		"a clock that is behind":      {clock: wrist{-90 * time.Second, time.Millisecond}},
		"a clock in whole seconds":    {clock: wrist{90 * time.Second, time.Second}},
		"a step forward":              {clock: wrist{0, time.Millisecond}, step: time.Minute},
		"a step back":                 {clock: wrist{0, time.Millisecond}, step: -time.Minute, expired: 1},
		"a frozen gateway":            {clock: wrist{0, time.Millisecond}, frozen: 8 * time.Second, expired: orders},
		"the same, with a coarse one": {clock: wrist{-90 * time.Second, time.Second}, frozen: 8 * time.Second, expired: orders},
	} {
		f := newFloor(t, ample, config.SyncInterval, rightClock)
		f.wait(time.Minute + 123*time.Millisecond)
		f.StrategyLoggedOn(0, 1, c.clock.at(f.now-latency), 17*time.Microsecond)
		c.clock.offset += c.step
		f.wait(c.frozen)
		answered := ""
		answer := func() {
			f.FromVenue(0, f.parse("35=0|112="+f.venue.lastTestReqID()))
			if id := f.strategies[0].lastTestReqID(); id != answered {
				answered = id
				f.wait(2 * latency)
				f.from(0, "35=0"+c.clock.stamp(f.now-latency)+"|112="+id)
			}
		}
		for n := range orders {
			f.wait(37 * time.Millisecond)
			f.from(0, fmt.Sprint("35=D", c.clock.stamp(f.now-latency-c.frozen), "|11=", n))
			if c.frozen == 0 { // or the answer is behind them all in the socket
				answer()
			}
		}
		answer()
		f.from(0, "35=D"+c.clock.stamp(f.now-latency)+"|11=fresh")
		answer()
		f.flush()
		expired, sent := f.strategies[0].count("58=expired"), f.venue.count("35=D")
		if expired != c.expired || sent != orders+1-c.expired {
			t.Errorf("%s: %d expired and %d were sent, want %d expired", name, expired, sent, c.expired)
		}
	}
}

func TestACoarseClockCostsNoOrder(t *testing.T) {
	clock := wrist{grain: time.Second}
	f := newFloor(t, ample, config.SyncInterval, rightClock, func(cfg *config.Config, _ *core.Options) {
		cfg.Strategies[0].MaxWait = config.Duration(100 * time.Millisecond)
	})
	f.StrategyLoggedOn(0, 1, clock.at(f.now), 17*time.Microsecond)
	f.wait(900 * time.Millisecond)
	f.from(0, "35=D"+clock.stamp(f.now)+"|11=a")
	if f.venue.count("35=D") != 1 {
		t.Error("an order expired for the grain of its clock")
	}
}

// trip is a strategy that logs on and sends orders at a steady pace, through a link and into a gateway that may each
// be held up once.
type trip struct {
	clock       wrist
	maxWait     time.Duration
	onLimit     config.OnLimit
	latency     time.Duration // of the link, each way
	isPipelined bool          // it does not wait for the Logon's answer
	isMute      bool          // it answers no TestRequest
	orders      int
	gap         time.Duration // between them

	from, until time.Duration // after the Logon was sent: when nothing is read
	isFrozen    bool          // it is the gateway that is held up, so the kernel stamps the last of the backlog
	step        time.Duration // of the clock, as the hold-up begins
	trickle     time.Duration // between two messages that the link delivers
	lateLogon   time.Duration // how much longer the Logon takes
	slowAnswer  time.Duration // how long it takes to answer its first TestRequest
}

// letter is a message on its way from the strategy.
type letter struct {
	sentAt time.Duration
	text   string
}

const tripStart = time.Minute + 123*time.Millisecond

func (tr trip) isHeldUp(at time.Duration) bool {
	return tripStart+tr.from <= at && at < tripStart+tr.until
}

func (tr trip) readAt(l letter) time.Duration {
	at := l.sentAt + tr.latency
	if l.text == "35=A" {
		at += tr.lateLogon
	}
	if tr.isHeldUp(at) {
		return tripStart + tr.until
	}
	return at
}

func (tr trip) clockAt(at time.Duration) wrist {
	w := tr.clock
	if at >= tripStart+tr.from {
		w.offset += tr.step
	}
	return w
}

// run returns how old each order was that reached the venue, and how many were rejected.
func (tr trip) run(t *testing.T) (ages []time.Duration, rejected int) {
	f := newFloor(t, ample, config.SyncInterval, rightClock, func(cfg *config.Config, _ *core.Options) {
		cfg.Strategies[0].MaxWait = config.Duration(tr.maxWait)
		cfg.Strategies[0].OnLimit = tr.onLimit
	})
	f.wait(tripStart)
	mail := []letter{{tripStart, "35=A"}}
	firstAt := tripStart + time.Millisecond
	if !tr.isPipelined {
		firstAt = tr.readAt(mail[0]) + tr.latency + time.Millisecond
	}
	for n := range tr.orders {
		mail = append(mail, letter{firstAt + time.Duration(n)*tr.gap, fmt.Sprint("35=D|11=", n)})
	}
	asked, last := "", 0
	answerIn := tr.latency + time.Millisecond + tr.slowAnswer
	var linkFreeAt time.Duration
	end := max(tr.readAt(mail[tr.orders]), tripStart+tr.until) + tr.maxWait + time.Second
	for f.now < end {
		next := min(max(f.Wake(), f.now), end)
		if tr.isFrozen && tr.isHeldUp(next) {
			next = tripStart + tr.until
		}
		if len(mail) > 0 {
			next = min(next, max(tr.readAt(mail[0]), linkFreeAt))
		}
		f.wait(next - f.now)
		if f.now >= linkFreeAt && len(mail) > 0 && tr.readAt(mail[0]) <= f.now {
			mail = tr.read(f, mail)
			linkFreeAt = f.now + tr.trickle
		}
		f.flush()
		f.FromVenue(0, f.parse("35=0|112="+f.venue.lastTestReqID()))
		f.flush()
		for _, m := range f.venue.released {
			var n int
			if _, err := fmt.Sscanf(m, "35=D|11=%d", &n); err == nil {
				if n < last {
					t.Errorf("%+v: order %d left after order %d", tr, n, last)
				}
				last = n
				ages = append(ages, f.now-firstAt-time.Duration(n)*tr.gap)
			}
		}
		f.venue.released = slices.DeleteFunc(f.venue.released, func(m string) bool { return strings.HasPrefix(m, "35=D") })
		if id := f.strategies[0].lastTestReqID(); id != asked && !tr.isMute {
			asked = id
			mail = append(mail, letter{f.now + answerIn, "35=0|112=" + id})
			answerIn = tr.latency + time.Millisecond
			slices.SortStableFunc(mail, func(a, b letter) int { return cmp.Compare(a.sentAt, b.sentAt) })
		}
	}
	return ages, f.strategies[0].count("39=8")
}

// read gives the gateway all that has reached it, as one read, and returns the rest.
func (tr trip) read(f *floor, mail []letter) []letter {
	n := 1
	for tr.trickle == 0 && n < len(mail) && tr.readAt(mail[n]) <= f.now {
		n++
	}
	for _, l := range mail[:n] {
		held := 17 * time.Microsecond
		if tr.isFrozen {
			held += f.now - mail[n-1].sentAt - tr.latency
		}
		clock := tr.clockAt(l.sentAt)
		if l.text == "35=A" {
			f.StrategyLoggedOn(0, 1, clock.at(l.sentAt), held)
		} else {
			f.FromStrategy(0, f.parse(l.text+clock.stamp(l.sentAt)), held)
		}
		f.Dispatch()
	}
	return mail[n:]
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomTrip(r *rand.Rand) trip {
	const ms = time.Millisecond
	return trip{
		clock:       wrist{oneOf(r, 0, 0, 500*ms, 3*time.Second, 90*time.Second, -500*ms, -3*time.Second, -90*time.Second), oneOf(r, ms, time.Second)},
		maxWait:     oneOf(r, 200*ms, 2*time.Second),
		onLimit:     oneOf(r, config.Queue, config.Reject),
		latency:     oneOf(r, 0, ms, 5*ms),
		isPipelined: r.IntN(2) == 0,
		orders:      oneOf(r, 1, 5, 60),
		gap:         oneOf(r, 0, 7*ms, 210*ms),
	}
}

// No hold-up is about as long as the clock is ahead or steps, since the two would then hide each other.
func TestNoStaleOrderLeavesAfterAHoldUp(t *testing.T) {
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		tr := randomTrip(r)
		tr.from = oneOf(r, 0, 0, 300*time.Millisecond, 2*time.Second)
		tr.until = tr.from + oneOf(r, 6500*time.Millisecond, 8*time.Second)
		tr.isFrozen = r.IntN(2) == 0
		tr.step = oneOf(r, 0, 0, time.Second, time.Minute)
		if !tr.isFrozen {
			tr.trickle = oneOf(r, 0, 3*time.Millisecond)
		}
		ages, rejected := tr.run(t)
		limit := tr.maxWait + 2*tr.clock.grain + 50*time.Millisecond
		if oldest := slices.Max(append(ages, 0)); oldest > limit || len(ages)+rejected != tr.orders {
			t.Errorf("seed %d, %+v: %d were sent, one of them %v old, and %d rejected", seed, tr, len(ages), oldest, rejected)
		}
	}
}

func TestAClockThatIsOffCostsNoOrder(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		tr := randomTrip(r)
		tr.from = oneOf(r, 0, 300*time.Millisecond)
		tr.step = oneOf(r, 0, time.Minute)
		if ages, rejected := tr.run(t); len(ages) != tr.orders {
			t.Errorf("seed %d, %+v: %d were rejected, and the rest were %v old", seed, tr, rejected, ages)
		}
	}
}

func TestWhenAnOrderWaitsForTheClocksToBeCompared(t *testing.T) {
	const ms, maxWait = time.Millisecond, 2 * time.Second
	right, fast, slow := wrist{0, ms}, wrist{90 * time.Second, ms}, wrist{-90 * time.Second, ms}
	for name, c := range map[string]struct {
		trip   trip
		sent   int
		oldest time.Duration
	}{
		"not from a right clock":                    {trip{clock: right, isPipelined: true, isMute: true, until: 2 * ms, orders: 3}, 3, ms},
		"not from one whose Logon was late":         {trip{clock: right, isMute: true, lateLogon: 3 * time.Second, orders: 3}, 3, 0},
		"from a fast clock":                         {trip{clock: fast, isPipelined: true, until: 2 * ms, orders: 3}, 3, 2 * ms},
		"from one that is slow to answer":           {trip{clock: fast, slowAnswer: 3 * time.Second, orders: 30, gap: 200 * ms}, 30, 501 * ms},
		"from one that never answers":               {trip{clock: fast, isMute: true, orders: 3}, 3, 501 * ms},
		"from a slow one that never answers":        {trip{clock: slow, isMute: true, orders: 3}, 3, 501 * ms},
		"not on a link that is merely far":          {trip{clock: right, latency: 900 * ms, orders: 60, gap: 200 * ms}, 60, 900 * ms},
		"on it, behind the Logon":                   {trip{clock: right, latency: 450 * ms, isPipelined: true, orders: 3}, 3, 1350 * ms},
		"on a link that is slower than max_wait":    {trip{clock: right, latency: 3 * time.Second, orders: 60, gap: 200 * ms}, 0, 0},
		"on that link, behind the Logon":            {trip{clock: right, latency: 3 * time.Second, isPipelined: true, orders: 60, gap: 200 * ms}, 0, 0},
		"on that link, from a fast clock":           {trip{clock: fast, latency: 3 * time.Second, orders: 60, gap: 200 * ms}, 0, 0},
		"in a backlog that trickles in":             {trip{clock: fast, isPipelined: true, until: 4 * time.Second, trickle: 5 * ms, orders: 40}, 0, 0},
		"in a backlog behind a Logon that was late": {trip{clock: fast, lateLogon: 1500 * ms, from: 1501 * ms, until: 4700 * ms, orders: 40, gap: 10 * ms}, 0, 0},
	} {
		c.trip.maxWait = maxWait
		ages, rejected := c.trip.run(t)
		if oldest := slices.Max(append(ages, 0)); len(ages) != c.sent || oldest != c.oldest || rejected != c.trip.orders-c.sent {
			t.Errorf("%s: %d were sent, the oldest after %v, and %d rejected; want %d and %v", name, len(ages), oldest, rejected, c.sent, c.oldest)
		}
	}
}

func TestClocksAreComparedAgainIfAGapFillSwallowsTheAnswer(t *testing.T) {
	clock := wrist{-5 * time.Second, time.Millisecond}
	f := newFloor(t, ample, config.SyncInterval, rightClock)
	f.wait(time.Millisecond)
	f.StrategyLoggedOn(0, 1, clock.at(f.now), 0)
	f.flush()
	f.wait(time.Millisecond)
	f.from(0, "35=4"+clock.stamp(f.now)+"|123=Y|36=9")
	f.from(0, "35=D"+clock.stamp(f.now)+"|11=a")
	if asked := f.strategies[0].count("35=1"); asked != 2 {
		t.Fatalf("%d TestRequests, want 2", asked)
	}
	f.from(0, "35=0"+clock.stamp(f.now)+"|112="+f.strategies[0].lastTestReqID())
	f.flush()
	if f.venue.count("11=a") != 1 {
		t.Errorf("the venue has %q", f.venue.released)
	}
}

func TestACancelDoesNotWaitForTheClocksToBeCompared(t *testing.T) {
	clock := wrist{grain: time.Millisecond}
	f := newFloor(t, ample, config.SyncInterval, rightClock)
	f.wait(time.Millisecond)
	f.StrategyLoggedOn(0, 1, clock.at(f.now), 0)
	f.from(0, "35=D"+clock.stamp(f.now)+"|11=a")
	clock.offset = time.Minute
	f.from(0, "35=D"+clock.stamp(f.now)+"|11=b")
	f.from(0, "35=F"+clock.stamp(f.now)+"|11=c|41=a")
	f.from(1, "35=D|11=other")
	if f.venue.count("11=b") != 0 || f.venue.count("11=c") != 1 || f.venue.count("11=other") != 1 {
		t.Errorf("the venue has %q", f.venue.released)
	}
}

func TestAnOperatorsOrderDoesNotWaitForTheStrategysClock(t *testing.T) {
	for _, isGone := range []bool{false, true} {
		w := wrist{grain: time.Millisecond}
		f := newFloor(t, ample, config.SyncInterval, rightClock)
		f.StrategyLoggedOn(0, 1, w.at(f.now), 0)
		f.wait(10 * time.Second)
		f.from(0, "35=0"+w.stamp(f.now-5*time.Second))
		f.from(0, "35=D"+w.stamp(f.now)+"|11=doubted")
		if isGone {
			f.StrategyLoggedOut(0)
		}
		_, err := f.SendAs("A", f.parse("35=D|11=flat|55=IBM|54=2|38=1|40=1"))
		fixtest.Check(t, err)
		f.flush()
		if f.venue.count("11=flat") != 1 || f.venue.count("11=doubted") != 0 {
			t.Errorf("strategy gone: %v; the venue has %q", isGone, f.venue.released)
		}
	}
}
