//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/ratelimit"
)

// A maker has ten quotes, and replaces each 20 times a second, under a limit of 50 a second.
const (
	quoteCount   = 10
	requoteEvery = 50 * time.Millisecond
	quotingTime  = 20 * time.Second
	venueLimit   = `max = 50, per = "1s"`
	evenPace     = `limits = [{ max = 2, refill = "47/1s" }]`
)

// quoteBook is a venue that takes a replace only under the order's present ID, and keeps when each came.
type quoteBook struct {
	mu       sync.Mutex
	ids      [quoteCount]string
	prices   [quoteCount][]arrival
	messages []time.Duration // when each came
	refused  int
}

func (q *quoteBook) answer(v *venue, m *fix.Message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = append(q.messages, v.readAt)
	n, isQuote := m.Int(fix.Symbol)
	if m.Type() == fix.OrderReplaceRequest && !m.Is(fix.OrigClOrdID, q.ids[n]) {
		q.refused++
		v.send(v.start(fix.OrderCancelReject).Echo(m, fix.ClOrdID, fix.OrigClOrdID).Char(fix.OrdStatus, '0'))
		return
	}
	if isQuote {
		sent, _ := m.Int(fix.Text)
		q.ids[n] = string(m.Get(fix.ClOrdID))
		q.prices[n] = append(q.prices[n], arrival{time.Duration(sent), v.readAt})
	}
	execType := byte('0')
	if m.Type() == fix.OrderReplaceRequest {
		execType = '5'
	}
	v.send(v.start(fix.ExecutionReport).Echo(m, fix.ClOrdID, fix.OrigClOrdID, fix.Symbol).Int(fix.ExecID, v.seq).
		Char(fix.ExecType, execType).Char(fix.OrdStatus, '0'))
}

// quoting is what came of one run.
type quoting struct {
	quoteBook
	asked            [quoteCount][]time.Duration // when the maker sent each price
	offered, through int                         // of a second strategy
}

// ages returns, in milliseconds, the age of each replace's price as it arrives, and that of each resting
// price at every millisecond.
func (q *quoting) ages() (arriving, resting series) {
	for _, prices := range q.prices {
		for i := 1; i < len(prices); i++ {
			arriving = append(arriving, float64(prices[i].at-prices[i].sent)/1e6)
			for at := prices[i-1].at; at < prices[i].at; at += time.Millisecond {
				resting = append(resting, float64(at-prices[i-1].sent)/1e6)
			}
		}
	}
	return arriving, resting
}

// outdated counts the replaces that arrived well after the maker had sent a newer one.
func (q *quoting) outdated() (n int) {
	const crossing = 10 * time.Millisecond // two messages may pass each other on their way
	for quote, prices := range q.prices {
		for _, p := range prices[1:] {
			for _, newer := range q.asked[quote] {
				if newer > p.sent && newer+crossing < p.at {
					n++
					break
				}
			}
		}
	}
	return n
}

// scheduled is a client's connection, which also does the client's sending while it waits to read.
type scheduled struct {
	polledSocket
	client *client
	step   func() (wait time.Duration) // gathers what is due, and says when to call it again
	next   time.Time
	end    time.Time
}

func (s *scheduled) Read(p []byte) (int, error) {
	const lastAnswers = 200 * time.Millisecond
	for {
		for s.next.Before(s.end) && !time.Now().Before(s.next) {
			s.client.restamp()
			s.next = s.next.Add(s.step())
		}
		wake := s.next
		if !wake.Before(s.end) {
			wake = s.end.Add(lastAnswers)
		}
		if err := errors.Join(s.client.flush(), s.SetReadDeadline(wake)); err != nil {
			return 0, err
		}
		n, err := s.Conn.Read(p)
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return n, err
		case !s.next.Before(s.end):
			return 0, errTimeUp
		}
	}
}

var errTimeUp = errors.New("the time is up")

// runFor has a client send by a schedule, and passes on what it receives.
func (c *client) runFor(step func() time.Duration, received func(*fix.Message)) error {
	start := time.Now()
	c.conn = &scheduled{c.conn.(polledSocket), c, step, start, start.Add(quotingTime)}
	for {
		m, err := c.next()
		if errors.Is(err, errTimeUp) {
			return nil
		}
		if err != nil {
			return err
		}
		received(m)
	}
}

// quote gathers an order for a quote or, if that has an ID, a replace. Its Text is when its price was set.
func (c *client) quote(n int, origID string, priced time.Duration) (id string) {
	c.orders++
	id = "q" + strconv.Itoa(c.orders)
	t := fix.OrderReplaceRequest
	if origID == "" {
		t = fix.NewOrderSingle
	}
	c.send(c.start(t).String(fix.ClOrdID, id).String(fix.OrigClOrdID, origID).Int(fix.Symbol, n).Char(fix.Side, '1').
		Int(fix.OrderQty, 100).Char(fix.OrdType, '2').Int(fix.Price, 100+c.orders%50).Int(fix.Text, int(priced)))
	return id
}

// price returns the schedule of a maker that passes each new price to send.
func (q *quoting) price(send func(quote int, at time.Duration)) func() time.Duration {
	turn := 0
	return func() time.Duration {
		quote, now := turn%quoteCount, now()
		turn++
		q.asked[quote] = append(q.asked[quote], now)
		send(quote, now)
		return requoteEvery / quoteCount
	}
}

// runMaker names each order by the last ID that the venue has confirmed.
func (q *quoting) runMaker(c *client) error {
	var confirmed [quoteCount]string
	return c.runFor(q.price(func(n int, at time.Duration) {
		if id := c.quote(n, confirmed[n], at); confirmed[n] == "" {
			confirmed[n] = id
		}
	}), func(m *fix.Message) {
		if n, ok := m.Int(fix.Symbol); ok && m.Char(fix.ExecType) == '5' {
			confirmed[n] = string(m.Get(fix.ClOrdID))
		}
	})
}

// runTaker offers five orders a second, at random.
func (q *quoting) runTaker(c *client) error {
	random := rand.New(rand.NewPCG(1, 0))
	return c.runFor(func() time.Duration {
		c.order()
		q.offered++
		return time.Duration(random.ExpFloat64() * float64(time.Second/5))
	}, func(m *fix.Message) {
		if m.Char(fix.OrdStatus) == '0' {
			q.through++
		}
	})
}

// throughSluice gives the maker the given keys.
func (q *quoting) throughSluice(b *bench, keys string, withTaker bool) error {
	s := setup{clients: 2, limit: venueLimit, answer: q.answer, first: keys, others: `on_limit = "reject"`}
	return b.with(sluice, s, func(r *rig) error {
		var takerErr error
		var taking sync.WaitGroup
		if withTaker {
			taking.Go(func() { takerErr = q.runTaker(r.clients[1]) })
		}
		err := q.runMaker(r.clients[0])
		taking.Wait()
		return errors.Join(err, takerErr)
	})
}

// throughPlainQueue sends the prices in turn, under an exact window, and drops those that have waited 2 s.
func (q *quoting) throughPlainQueue() error {
	v, err := newVenue(false, nil, q.answer)
	if err != nil {
		return err
	}
	defer v.close()
	c := newClient("S0")
	window, err := ratelimit.New(perSecond, time.Second)
	if err := errors.Join(err, c.logOn(v.address(), false)); err != nil {
		return err
	}
	defer c.conn.Close()
	type price struct {
		quote int
		at    time.Duration
	}
	var queue []price
	var ids [quoteCount]string
	return c.runFor(q.price(func(n int, now time.Duration) {
		for queue = append(queue, price{n, now}); len(queue) > 0; queue = queue[1:] {
			first := queue[0]
			if now-first.at > 2*time.Second {
				continue
			}
			if accepted, _ := window.CheckRateLimit(1, now); accepted == 0 {
				return
			}
			ids[first.quote] = c.quote(first.quote, ids[first.quote], first.at)
		}
	}), func(*fix.Message) {})
}

// quotes runs its contenders at the same time, since they mostly sleep.
func (b *bench) quotes() error {
	var plain, bursty, paced, contested quoting
	var errs [4]error
	var running sync.WaitGroup
	running.Go(func() { errs[0] = plain.throughPlainQueue() })
	running.Go(func() { errs[1] = bursty.throughSluice(b, "", false) })
	running.Go(func() { errs[2] = paced.throughSluice(b, evenPace, false) })
	running.Go(func() { errs[3] = contested.throughSluice(b, "", true) })
	running.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	plain.show("plain queue", nil, nil)
	bursty.show("sluice run", new(atMost(50)), nil)
	paced.show("sluice run, even pace", new(atMost(50)), new(atMost(150)))

	contested.mu.Lock()
	defer contested.mu.Unlock()
	showJudged(fmt.Sprintf("a second strategy that rejects: through, of %d", contested.offered),
		100*float64(contested.through)/float64(contested.offered), "%", atLeast(90))
	showJudged("  budget used", contested.budgetUsed(), "%", atLeast(90))
	return nil
}

// budgetUsed counts the messages that came while the maker quoted.
func (q *quoting) budgetUsed() float64 {
	within := 0
	for _, at := range q.messages {
		if at < q.messages[0]+quotingTime {
			within++
		}
	}
	return 100 * float64(within) / (perSecond * quotingTime.Seconds())
}

// show judges the figures that have a target. A contender with none for the arriving price has none at all.
func (q *quoting) show(name string, arrivingTarget, restingTarget *target) {
	q.mu.Lock()
	defer q.mu.Unlock()
	line := func(what string, figure float64, unit string, t *target) {
		if t == nil {
			show(what, figure, unit, "")
		} else {
			showJudged(what, figure, unit, *t)
		}
	}
	var none *target
	if arrivingTarget != nil {
		none = new(atMost(0))
	}
	arriving, resting := q.ages()
	line(name+": age of a price as it arrives, p50", arriving.median(), "ms", arrivingTarget)
	line("  of the price that rests, p50", resting.median(), "ms", restingTarget)
	line("  p99", resting.quantile(0.99), "ms", nil)
	line(fmt.Sprintf("  replaces that a newer one had outdated, of %d", len(arriving)), float64(q.outdated()), "", none)
	line("  replaces that the venue refused", float64(q.refused), "", none)
	line("  budget used", q.budgetUsed(), "%", nil)
}
