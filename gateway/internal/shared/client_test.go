package shared_test

import (
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/shared"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

// client waits for the answer to each ask. Its lease outlasts any test.
type client struct {
	*shared.Client
	t       *testing.T
	answers chan []throttle.Grant
}

func open(t *testing.T, url string) *client {
	t.Helper()
	c := &client{t: t, answers: make(chan []throttle.Grant, 1)}
	var err error
	c.Client, err = shared.Open(&config.Config{Redis: url, Lease: config.Duration(time.Hour)}, slog.New(slog.DiscardHandler),
		func(_ int, grants []throttle.Grant) { c.answers <- grants })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// openTrusted ends the first quarantine as the manual tells an operator to.
func openTrusted(t *testing.T) (*client, *redistest.Server) {
	t.Parallel()
	server := redistest.Start(t)
	c := open(t, server.URL())
	redistest.Eventually(t, "the quarantine shows", func() bool { return errors.Is(c.Err(), redis.ErrQuarantine) })
	server.Do("HSET", "{sluice}:state", "trusted", 1)
	redistest.Eventually(t, "the quarantine is over", func() bool { return c.Err() == nil })
	return c, server
}

func (c *client) ask(venue int, w throttle.RemoteWindow, want int) throttle.Grant {
	c.Ask(venue, []throttle.Ask{{Window: w, Want: want, Least: 1}})
	return (<-c.answers)[0]
}

func (c *client) expect(n, venue int, w throttle.RemoteWindow, want int) {
	c.t.Helper()
	if g := c.ask(venue, w, want); g.N != n || g.Err != nil {
		c.t.Fatalf("got %+v, want %d", g, n)
	}
}

// In this window a proved slot is free again by the next call.
var instant = throttle.RemoteWindow{Name: "account", Max: 10, Per: time.Microsecond, Span: time.Microsecond}

func TestSettlementsReachTheRightLeasesBeforeTheNextAsk(t *testing.T) {
	c, _ := openTrusted(t)
	c.expect(3, 0, instant, 3)
	c.expect(2, 1, instant, 2)
	c.expect(5, 0, instant, 5)

	c.Settle(0, throttle.Settlement{Window: instant, Unused: 6}) // all of one lease and part of another
	c.expect(6, 0, instant, 6)
	c.Settle(0, throttle.Settlement{Window: instant, Proved: 100}) // which is 8, and none of venue 1's
	c.expect(0, 0, instant, 1)                                     // they count from this very call
	c.expect(8, 0, instant, 10)
}

func TestEachSymbolHasAWindowHoweverMany(t *testing.T) {
	c, _ := openTrusted(t)
	asks := make([]throttle.Ask, 2500)
	for i := range asks {
		asks[i] = throttle.Ask{Window: instant, Want: 10, Least: 1, Keep: i % 7}
		asks[i].Window.Key = strconv.Itoa(i)
	}
	for range 2 {
		c.Ask(0, asks)
		for i, g := range <-c.answers {
			if g.N != 10-i%7 {
				t.Fatalf("symbol %d: got %+v", i, g)
			}
			c.Settle(0, throttle.Settlement{Window: asks[i].Window, Unused: g.N})
		}
	}
}

func TestAHungServerIsReportedAndItsSettlementsAreKept(t *testing.T) {
	c, server := openTrusted(t)
	c.expect(10, 0, instant, 10)
	thaw := server.Freeze()
	other := instant
	other.Name = "other"
	if g := c.ask(0, other, 1); g.N != 0 || g.Err == nil || c.Err() == nil {
		t.Fatalf("got %+v, with status %v", g, c.Err())
	}
	c.Settle(0, throttle.Settlement{Window: instant, Unused: 4})
	c.ask(0, other, 1)
	thaw()
	redistest.Eventually(t, "Redis answers", func() bool { return c.Err() == nil })
	c.expect(4, 0, instant, 10)
}

func TestCloseDeliversTheLastSettlements(t *testing.T) {
	c, server := openTrusted(t)
	c.expect(10, 0, instant, 10)
	c.Settle(0, throttle.Settlement{Window: instant, Unused: 10})
	c.Close()
	open(t, server.URL()).expect(10, 0, instant, 10)
}

func TestOpenNeedsNoServerAndTellsNoPassword(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	for _, url := range []string{"redis://:secret@%", "redis+sentinel://:secret@%?master_name=main", "redis+cluster://:secret@%"} {
		c := open(t, strings.Replace(url, "%", server.Addr, 1))
		if g := c.ask(0, instant, 1); g.N != 0 || g.Err == nil || strings.Contains(g.Err.Error()+c.Err().Error(), "secret") {
			t.Errorf("%s: got %+v, with status %v", url, g, c.Err())
		}
		t.Log(c.Err())
	}
}
