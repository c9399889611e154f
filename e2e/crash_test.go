package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

var kills = flag.Int("kills", 12, "how often TestKills kills the gateway under load")

// books follow every order from both ends of the gateway.
type books struct {
	t       *testing.T
	venue   *fixtest.Venue
	alpha   fixtest.Client
	offered []string
	arrived atomic.Int64
}

func newBooks(t *testing.T) *books {
	b := &books{t: t, venue: fixtest.NewVenue(t, fix.FIX44), alpha: fixtest.NewClient(t, fix.FIX44, "ALPHA")}
	var held sync.Map
	b.venue.Handle = func(m fixtest.Message) bool {
		id := m.Field(fix.ClOrdID)
		if m.Type() == fix.NewOrderSingle {
			held.Store(id, true)
			b.arrived.Add(1)
		} else if m.Type() == fix.OrderStatusRequest {
			state := "37=NONE|39=8|103=5"
			if _, ok := held.Load(id); ok {
				state = "37=V" + id + "|39=0"
			}
			b.venue.Send("35=8|11=" + id + "|150=I|17=0|55=ABC|54=1|151=10|14=0|6=0|" + state)
		}
		return b.venue.Acknowledge(m)
	}
	b.venue.Serve()
	return b
}

// offer sends a burst of orders, and pauses.
func (b *books) offer(name string) {
	var orders []string
	for i := range 10 {
		b.offered = append(b.offered, fmt.Sprint(name, "-", i))
		orders = append(orders, fixtest.Order(b.offered[len(b.offered)-1]))
	}
	b.alpha.Send(orders...)
	time.Sleep(time.Millisecond)
}

func countBy(tag fix.Tag, messages []fixtest.Message) map[string]int {
	counts := map[string]int{}
	for _, m := range messages {
		counts[m.Field(tag)]++
	}
	return counts
}

// balance checks that each order either reached the venue once and was acknowledged once, or was
// rejected once.
func (b *books) balance() {
	b.t.Helper()
	var acknowledged, rejected map[string]int
	for deadline := time.Now().Add(fixtest.Patience); len(acknowledged)+len(rejected) < len(b.offered) && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		acknowledged, rejected = countBy(fix.ClOrdID, b.alpha.Received("150=0")), countBy(fix.ClOrdID, b.alpha.Received("39=8"))
	}
	arrived := countBy(fix.ClOrdID, b.venue.Received("35=D"))
	for _, id := range b.offered {
		if arrived[id]+rejected[id] != 1 || acknowledged[id] != arrived[id] {
			b.t.Fatalf("order %s arrived %d times, with %d acknowledgments and %d rejects", id, arrived[id], acknowledged[id], rejected[id])
		}
	}
	b.t.Logf("of %d orders, %d reached the venue and %d were rejected", len(b.offered), len(arrived), len(rejected))
}

// The window is longer than a restart, so a gateway that forgot it would breach it. The short limit
// spreads the sends, so that kills meet them.
func TestKills(t *testing.T) {
	t.Parallel()
	b, random := newBooks(t), rand.New(rand.NewPCG(3, 4))
	site := newSite(t, b.venue.Addr(), usualLimit, `{ max = 1500, per = "2.5s" }, { max = 40, per = "5ms" }`)
	for kill := range *kills {
		gateway := site.start()
		b.alpha.LogOn(gateway.fix, password)
		before, began, round := b.arrived.Load(), time.Now(), 0
		for ; b.arrived.Load() == before; round++ {
			if b.offer(fmt.Sprint(kill, "-", round)); time.Since(began) > fixtest.Patience {
				t.Fatalf("trading did not resume after kill %d", kill)
			}
		}
		time.AfterFunc(time.Duration(random.Int64N(int64(150*time.Millisecond))), gateway.kill)
		for ; b.alpha.Connected(); round++ {
			b.offer(fmt.Sprint(kill, "-", round))
		}
		gateway.kill()
		fixtest.Await(t, "the venue sees it go", func() bool { return !b.venue.Connected() })
		orders := b.venue.Received("35=D")
		b.venue.Send(fixtest.Fill(orders[len(orders)-1].Field(fix.ClOrdID), fmt.Sprint("fill", kill)))

		if kill%3 == 2 { // and once more as it recovers
			logons, again := len(b.venue.Received("35=A")), site.launch()
			b.venue.ExpectCount(logons+1, "35=A")
			again.kill()
		}
	}
	b.alpha.LogOn(site.start().fix, password)
	b.balance()
	log, err := os.ReadFile(filepath.Join(site.dir, "data/messages/venue-exch.log"))
	fixtest.Check(t, err)
	if logged, arrived := bytes.Count(log, []byte("\x0135=D\x01")), len(b.venue.Received("35=D")); logged < arrived {
		t.Errorf("%d orders reached the venue, and its message log has %d", arrived, logged)
	}
	if fills := b.alpha.ExpectCount(*kills, "32=1"); len(fills) != *kills || len(countBy(fix.ExecID, fills)) != *kills {
		t.Errorf("the fills that came are %v", countBy(fix.ExecID, fills))
	}
	orders := b.venue.Received("35=D")
	long, short := fixtest.Peak(orders, 2500*time.Millisecond), fixtest.Peak(orders, 5*time.Millisecond)
	if t.Logf("the fullest windows held %d of 1500 and %d of 40", long, short); long > 1500 || short > 40 {
		t.Error("a limit was breached")
	}
}
