package shared_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/redistest"
)

// These tests run the binary on a real Redis. The stories pin the times down; here they are only logged,
// and held to bounds that a busy machine keeps.

// trade rests n orders, and returns the strategy.
func (p *process) trade(prefix string, n int) fixtest.Client {
	c := p.logOn("QUEUE")
	c.Send(fixtest.Orders(prefix, n)...)
	c.ExpectCount(n, "35=8|39=0")
	return c
}

// cancelPromptly cancels the orders with numbers from 1 to last.
func cancelPromptly(t *testing.T, c fixtest.Client, prefix string, last int) {
	t.Helper()
	start := time.Now()
	for i := 1; i <= last; i++ {
		c.Send(fixtest.Cancel(fmt.Sprint("x", prefix, i), fmt.Sprint(prefix, i)))
	}
	took := c.Expect(fmt.Sprint("39=4|11=x", prefix, last)).At.Sub(start)
	t.Logf("the cancels took %v", took)
	if took > 2*time.Second {
		t.Error("that is too long, even for a busy machine")
	}
}

// expectRoom checks that exactly n more orders fit, by a strategy that does not wait.
func (p *process) expectRoom(prefix string, n int) {
	p.t.Helper()
	c := p.awaitReady().logOn("REJECT")
	c.Send(fixtest.Orders(prefix, n+1)...)
	var accepted, rejected []fixtest.Message
	redistest.Eventually(p.t, "all are answered", func() bool {
		accepted = c.Received("35=8|39=0")
		rejected = c.Received("35=8|39=8")
		return len(accepted)+len(rejected) == n+1
	})
	if len(accepted) != n {
		p.t.Fatalf("%d orders left, want %d; the rejects are %.500v", len(accepted), n, rejected)
	}
}

func TestRedisRestartsUnderADailyLimit(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := runTwo(t, server.URL())
	strategy := a.trade("a", 300)
	server.Do("SAVE") // what it comes back with is stale
	b.trade("b", 200)
	b.kill() // so only its journal knows
	server.Restart()
	lostAt := time.Now()
	b.start()
	cancelPromptly(t, strategy, "a", 10)
	strategy.Send(fixtest.Order("next"))
	t.Logf("the next order left after %v", a.venue.Expect("11=next").At.Sub(lostAt))
	b.expectRoom("c", 1000-511)
}

func TestAFailoverUnderADailyLimit(t *testing.T) {
	t.Parallel()
	url, master := redistest.StartSentinel(t)
	a, b := runTwo(t, url)
	strategy := a.trade("a", 300)
	master.Do("ACL", "SETUSER", "default", "-psync", "-sync")
	master.Do("CLIENT", "KILL", "TYPE", "replica")
	b.trade("b", 200)
	master.Kill()
	cancelPromptly(t, strategy, "a", 10)
	b.awaitTrouble("lost data")
	b.expectRoom("c", 1000-510)
}

func TestAGatewayRemembersOneThatDoesNotComeBack(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := runTwo(t, server.URL())
	b.trade("b", 200)
	b.shutDown()
	redistest.Eventually(t, "A has stored that B has left", func() bool {
		stored, _ := os.ReadFile(filepath.Join(filepath.Dir(a.file), "data", "shared.json"))
		return strings.Contains(string(stored), `"left":true`)
	})
	a.kill()
	server.Restart()
	a.start().expectRoom("a", 800)
	a.awaitTrouble("has not reported since Redis lost its data, and is assumed to have used 200")
}

func TestCancelsLeaveWhileRedisIsDownAndAreChargedLater(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := runTwo(t, server.URL())
	strategy := a.trade("a", 100)
	thaw := server.Freeze()
	b.awaitTrouble("cannot use Redis")
	a.awaitTrouble("cannot use Redis")
	cancelPromptly(t, strategy, "a", 30)
	thaw()
	a.awaitReady()
	b.expectRoom("b", 1000-130)
}

func TestAFileThatCannotBeReadOnlyCostsSlots(t *testing.T) {
	t.Parallel()
	url := redistest.Start(t).URL()
	trust(t, url)
	p := configure(t, url, daily, newVenue(t)).start().awaitReady()
	p.trade("a", 100)
	p.shutDown()
	fixtest.Check(t, os.WriteFile(filepath.Join(filepath.Dir(p.file), "data", "shared.json"), []byte(`{"name":"x","peers":{"y":null}}`), 0o600))
	p.start().expectRoom("b", 800)
	if !strings.Contains(p.log.String(), "under a new name") {
		t.Error("the log does not say why")
	}
}

func TestAGatewayStartsWithoutRedisAndTellsNoPassword(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Kill()
	for _, url := range []string{"redis://:hunter2@%", "redis+sentinel://:hunter2@%?master_name=main", "redis+cluster://:hunter2@%"} {
		p := configure(t, strings.Replace(url, "%", server.Addr, 1), daily, newVenue(t)).start()
		var trouble string
		p.await("the status blames Redis", func(s status.Gateway) bool {
			trouble = s.Redis
			return strings.Contains(trouble, "cannot use Redis")
		})
		p.shutDown()
		if strings.Contains(trouble+p.log.String(), "hunter2") {
			t.Errorf("%s: the password shows", url)
		}
	}
}

// SLUICE_0_1_0 names a binary of that release.
func TestARollingUpgradeFromTheFirstRelease(t *testing.T) {
	old := os.Getenv("SLUICE_0_1_0")
	if old == "" {
		t.Skip("set SLUICE_0_1_0 to run this test")
	}
	t.Parallel()
	server := redistest.Start(t)
	a, b := configure(t, server.URL(), daily, newVenue(t)).startAs(old), configure(t, server.URL(), daily, newVenue(t)).startAs(old)
	a.awaitTrouble("lost data")
	server.Do("HSET", "{sluice}:state", "trusted", 1)
	a.awaitReady().trade("a", 300)
	b.awaitReady().trade("b", 200)
	a.shutDown()

	strategy := a.start().awaitReady().trade("c", 100)
	b.expectRoom("d", 400) // nothing is counted twice, and each sees the other's slots
	a.expectRoom("e", 0)

	// The old gateway cannot say what it had used, so only cancels leave after a loss.
	server.Do("FLUSHALL")
	a.awaitTrouble("lost data")
	cancelPromptly(t, strategy, "c", 10)
	strategy.Send(fixtest.Order("waits"))
	a.awaitTrouble("release 0.1.0")
	if sent := a.venue.Received("11=waits"); len(sent) > 0 {
		t.Errorf("%s left", sent[0].Field(fix.ClOrdID))
	}
}
