package web_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/webtest"
)

// counting is a gateway that counts the calls that take its lock, and holds them up while its gate is shut.
type counting struct {
	*webtest.Fake
	gate               fixtest.Gate
	statuses, listings atomic.Int64
}

func (c *counting) Status() status.Gateway {
	c.statuses.Add(1)
	c.gate.Pass()
	return c.Fake.Status()
}

func (c *counting) FindOrders(query status.OrderQuery) ([]status.Order, int, error) {
	c.listings.Add(1)
	c.gate.Pass()
	return c.Fake.FindOrders(query)
}

var sampled = []string{"GET /healthz", "GET /readyz", "GET /status", "GET /metrics"}

func TestReadersWithoutTheTokenDoNotAddToTheGatewaysWork(t *testing.T) {
	t.Parallel()
	g := &counting{Fake: webtest.NewFake()}
	start := time.Now()
	s := webtest.Serve(t, g, web.Options{})
	var readers sync.WaitGroup
	for reader := range 40 {
		readers.Go(func() {
			for range 3 {
				for _, request := range append(sampled, "GET /history", "GET /activity") {
					s.Ask(t, request, "")
				}
				got := s.Ask(t, fmt.Sprint("GET /orders?most=", 1+reader%4), "")
				webtest.Contains(t, got.Body, `"cl_ord_id":"A1"`, `"total":2`)
			}
		})
	}
	readers.Wait()
	statuses, listings := g.statuses.Load(), g.listings.Load()
	seconds := time.Since(start).Seconds()
	if float64(statuses) > 1+4*seconds || float64(listings) > 1+20*seconds {
		t.Errorf("in %.1f s the gateway gave %d statuses and %d listings", seconds, statuses, listings)
	}
}

func TestAStuckGatewayIsReportedAndNotCalledAgain(t *testing.T) {
	t.Parallel()
	g := &counting{Fake: webtest.NewFake()}
	s := webtest.Serve(t, g, web.Options{})
	webtest.Contains(t, s.Ask(t, "GET /healthz", "").Body, "ok")
	g.gate.Shut(t)
	before := g.statuses.Load()

	var readers sync.WaitGroup
	for most := range 40 {
		readers.Go(func() {
			if got := s.Ask(t, fmt.Sprint("GET /orders?most=", 1+most), ""); got.Code != http.StatusServiceUnavailable {
				t.Errorf("listing orders: %d %s", got.Code, got.Body)
			}
		})
	}
	fixtest.Await(t, "it counts as stuck", func() bool { return s.Ask(t, "GET /healthz", "").Code != http.StatusOK })
	for _, request := range sampled {
		got := s.Ask(t, request, "")
		webtest.Contains(t, fmt.Sprint(got.Code, " ", got.Body), "503 the gateway has not answered for")
	}
	readers.Wait()
	if statuses, listings := g.statuses.Load()-before, g.listings.Load(); statuses > 1 || listings != 1 {
		t.Errorf("%d statuses and %d listings wait for the gateway", statuses, listings)
	}

	g.gate.Open()
	fixtest.Await(t, "it is alive again", func() bool { return s.Ask(t, "GET /healthz", "").Code == http.StatusOK })
}

func TestTheTokenAndAnActionBringTheStatusUpToDate(t *testing.T) {
	t.Parallel()
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
	for n := range uint64(20) {
		g.Change(func() { g.State.Venues[0].Sent = 1000 + n })
		webtest.Contains(t, s.Ask(t, "GET /status", "", s.Bearer()).Body, fmt.Sprint(`"sent":`, 1000+n))
		g.Change(func() { g.State.Venues[0].Sent = 2000 + n })
		s.Ask(t, "POST /control/halt", "", s.Bearer())
		webtest.Contains(t, s.Ask(t, "GET /status", "").Body, fmt.Sprint(`"sent":`, 2000+n))
	}
}
