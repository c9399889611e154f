package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// overload offers twice the usual limit until the venue has had so many windows' worth, and returns
// when it began and what arrived.
func overload(t *testing.T, venue *fixtest.Venue, windows int, changes ...string) (began time.Time, orders []fixtest.Message) {
	t.Helper()
	alpha := newSite(t, venue.Serve().Addr(), changes...).start().client("ALPHA")
	burst := alpha.Frames(fixtest.Orders("first", 150)...)
	began = time.Now()
	alpha.Write(burst)
	for round := 0; len(orders) < 50*windows; round++ {
		if time.Sleep(100 * time.Millisecond); time.Since(began) > 2*fixtest.Patience {
			t.Fatalf("the flow stopped after %d orders", len(orders))
		}
		alpha.Send(fixtest.Orders(fmt.Sprint("r", round, "-"), 10)...)
		orders = venue.Received("35=D")
	}
	return began, orders
}

func wantFullButNoBreach(t *testing.T, orders []fixtest.Message) {
	t.Helper()
	if peak := fixtest.Peak(orders, time.Second); peak != 50 {
		t.Errorf("the fullest window held %d orders, want 50", peak)
	}
}

// With -v, and alone on a quiet machine, this also measures how little is wasted.
func TestBacklog(t *testing.T) {
	t.Parallel()
	const windows = 10
	began, orders := overload(t, fixtest.NewVenue(t, fix.FIX44), windows+1)
	wantFullButNoBreach(t, orders)
	t.Logf("the first 50 arrived within %v; %.2f%% of the budget was used", orders[49].At.Sub(began),
		100*windows/orders[50*windows+49].At.Sub(orders[49].At).Seconds())
}

// stalling holds back what each read brings, for up to 400 ms.
type stalling struct{ net.Listener }

func (s stalling) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	return stalled{conn, rand.New(rand.NewPCG(1, 2))}, err
}

type stalled struct {
	net.Conn
	random *rand.Rand
}

func (s stalled) Read(p []byte) (int, error) {
	defer time.Sleep(time.Duration(s.random.Int64N(int64(400 * time.Millisecond))))
	return s.Conn.Read(p)
}

func stallingVenue(t *testing.T) *fixtest.Venue {
	venue := fixtest.NewVenue(t, fix.FIX44)
	venue.Listener = stalling{venue.Listener}
	return venue
}

func TestStalledReadsCauseNoBreach(t *testing.T) {
	t.Parallel()
	_, orders := overload(t, stallingVenue(t), 10)
	wantFullButNoBreach(t, orders)
}

// This shows that the test above can fail.
func TestStalledReadsBreachWhenCountedFromTheSend(t *testing.T) {
	t.Parallel()
	_, orders := overload(t, stallingVenue(t), 12, "limits =", "anchor = \"send\"\nlimits =")
	if peak := fixtest.Peak(orders, time.Second); peak <= 50 {
		t.Errorf("the fullest window held only %d orders", peak)
	}
}

func TestVenueThatSendsNoReportsDoesNotStopTheFlow(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"queue", "reject"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			venue := fixtest.NewVenue(t, fix.FIX44)
			venue.Handle = nil
			_, orders := overload(t, venue, 5, strategyKey(fmt.Sprintf("on_limit = %q", policy))...)
			wantFullButNoBreach(t, orders)
		})
	}
}
