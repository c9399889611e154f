package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

func TestLoweringNextInIsAReset(t *testing.T) {
	b := prepare(t, setup{})
	b.exch.Handle = nil
	b.exch.Serve()
	alpha := b.start().client("ALPHA")
	alpha.Send(fixtest.Order("held"))
	b.exch.Expect("11=held")
	b.crash()
	b.exch.Cut()
	b.exch.Reset()
	g, err := b.open()
	fixtest.Check(t, err)
	fixtest.Check(t, g.SetSeq(status.Scope{Venue: "exch"}, 0, 1))
	fixtest.Check(t, g.Close())
	b.start().awaitAlpha("has an unknown order", func(s status.Strategy) bool { return s.Unknown == 1 })
}

func TestALogoutIsNoReceipt(t *testing.T) {
	b := run(t, setup{})
	alpha := b.client("ALPHA")
	alpha.place("a")
	alpha.Deafen()
	b.exch.Send(fixtest.Fill("a", "unread"))
	b.awaitHeard(2)
	alpha.Send("35=5")
	b.awaitAlpha("is away", func(s status.Strategy) bool { return !s.Session.LoggedOn })
	alpha.Cut()
	alpha.Reset()
	alpha.rejoin("141=Y|")
	alpha.Expect("17=unread|97=Y")
}

// The test venue answers every Logon, also the one that answers its own.
func TestAVenuesResetInMidSessionIsAnswered(t *testing.T) {
	b := prepare(t, setup{venue: `logon = { password_file = "password" }`})
	b.exch.Serve()
	alpha := b.start().client("ALPHA")
	for _, id := range []string{"a", "b"} {
		b.exch.Reset()
		b.exch.Send("35=A|98=0|108=30|141=Y")
		b.exch.Expect("35=A|34=1|141=Y|108=30|" + password)
		alpha.place(id)
		alpha.Send(fixtest.Cancel(id+"-c", id))
		alpha.Expect("39=4|41=" + id)
	}
	if strings.Contains(b.log.String(), "logged out") {
		t.Error("the session did not last")
	}
}

func TestAnOrderAgesBehindAGap(t *testing.T) {
	const maxWait = 200 * time.Millisecond
	b := run(t, setup{alpha: `max_wait = "` + maxWait.String() + `"`})
	alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	alpha.Handle = func(m fixtest.Message) bool { return m.Has("35=2") }
	alpha.LogOn(b.FIXAddr(), password)
	missing := alpha.Frames("35=0")
	alpha.Send(fixtest.Order("stale"))
	alpha.Expect("35=2")
	time.Sleep(2 * maxWait)
	alpha.Write(missing)
	if text := alpha.Expect("11=stale|39=8").Field(fix.Text); !strings.HasPrefix(text, string(status.Expired)) {
		t.Errorf("the reject says %q", text)
	}
	wantCount(t, b.exch.Peer, "35=D", 0)
}

func TestAVenueThatIgnoresTestRequestsIsReported(t *testing.T) {
	b := prepare(t, setup{})
	b.exch.Handle = func(m fixtest.Message) bool {
		return m.Has("35=1") && !strings.Contains(b.log.String(), "does not answer TestRequests")
	}
	b.exch.Serve()
	b.start() // which it can only do after the warning
}

func TestASweepOutlastsARestart(t *testing.T) {
	b := run(t, setup{engine: "ResetOnLogon = true"})
	alpha := b.client("ALPHA")
	alpha.place("a")
	alpha.place("b")
	b.exch.Cut()
	b.exch.Expect("35=H|11=a") // and is not answered, so that b is not reached
	b.engine = ""
	b.restart()
	b.exch.Expect("35=H|11=a")
	b.exch.Send("35=8|11=a|150=I|39=4")
	b.exch.Expect("35=H|11=b")
}

func TestRequestsThatAStrategySkipsAreAnswered(t *testing.T) {
	b := run(t, setup{})
	alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	alpha.Handle = func(m fixtest.Message) bool { return m.Has("35=2") }
	alpha.LogOn(b.FIXAddr(), password)
	alpha.Send(fixtest.Order("a"))
	alpha.Expect("11=a|39=0")
	alpha.Frames(fixtest.Order("lost"))
	alpha.Send(fixtest.Order("b"), fixtest.Cancel("c", "a"))
	alpha.Expect("35=2")
	alpha.Send("35=4|36=1000")
	alpha.Expect("35=8|11=b|39=8")
	b.exch.Expect("35=F|41=a")
	wantCount(t, b.exch.Peer, "11=b", 0)
}
