package gateway_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

// loseOrder sends an order that leaves the gateway, and is lost with the venue's connection.
// meanwhile runs before the gateway is back.
func (b *bed) loseOrder(c *client, id string, meanwhile func()) {
	b.exch.Deafen()
	sent := b.Status().Venues[0].Sent
	c.Send(fixtest.Order(id))
	fixtest.Await(b.t, "the order has left", func() bool { return b.Status().Venues[0].Sent > sent })
	meanwhile()
	b.exch.Cut()
}

func TestVenueOutage(t *testing.T) {
	b := run(t, setup{alpha: "notify = true\nmax_wait = \"1m\""})
	alpha := b.client("ALPHA")
	alpha.place("open")
	b.loseOrder(alpha, "lost", func() { b.exch.Frames(fixtest.Fill("open", "missed")) })
	alpha.Expect("148=venue down")
	alpha.place("waited")
	alpha.Expect("17=missed")
	if text := alpha.Expect("11=lost|39=8").Field(fix.Text); !strings.HasPrefix(text, string(status.NotReceived)) {
		t.Errorf("the reject says %q", text)
	}
	wantCount(t, b.exch.Peer, "11=lost", 0)
}

func TestOrdersAreNeverReplayedToTheVenue(t *testing.T) {
	b := prepare(t, setup{})
	b.exch.Handle = nil
	b.exch.Serve()
	alpha := b.start().client("ALPHA")
	alpha.Send(fixtest.Order("a"))
	b.exch.Expect("11=a")
	b.exch.Send("35=2|7=1|16=0")
	b.exch.Expect("35=H|11=a")
	b.awaitAlpha("has an unknown order", func(s status.Strategy) bool { return s.Unknown == 1 })
	b.exch.Send(fixtest.Fill("a", "f"))
	alpha.Expect("17=f")
	b.awaitAlpha("knows its order", func(s status.Strategy) bool { return s.Unknown == 0 && s.Open == 1 })
	wantCount(t, alpha.Peer, "39=8", 0)
	if log := b.messageLog("venue-exch"); strings.Count(log, "\x0135=D\x01") != 1 {
		t.Errorf("the order must leave once:\n%s", log)
	}
}

func TestVenueResetLeavesLostOrderUnknown(t *testing.T) {
	b := run(t, setup{engine: "ResetOnLogon = true"})
	alpha := b.client("ALPHA")
	alpha.place("open")
	b.loseOrder(alpha, "lost", func() {})
	b.exch.ExpectCount(2, "35=A|34=1|141=Y")
	b.exch.Expect("35=H|11=lost")
	b.exch.Send(fixtest.Fill("open", "next day"))
	alpha.Expect("17=next day")
	wantCount(t, alpha.Peer, "39=8", 0)
	if orders, _, err := b.Orders(status.Scope{}, true, 10); err != nil || len(orders) != 1 || orders[0].ClOrdID != "lost" {
		t.Fatalf("the unknown orders are %v, %v", orders, err)
	}
	fixtest.Check(t, b.Settle("ALPHA", "lost", false))
	alpha.Expect("11=lost|39=8")
	fixtest.Check(t, b.Cancel("ALPHA", "open"))
	alpha.Expect("39=4")
}

func TestSetSeq(t *testing.T) {
	b := run(t, setup{})
	alpha, scope := b.client("ALPHA"), status.Scope{Strategy: "ALPHA"}
	alpha.place("a")
	for _, wrong := range []status.Scope{scope, {Venue: "exch"}, {}, {Strategy: "GO"}} {
		if b.SetSeq(wrong, 1, 1) == nil {
			t.Errorf("SetSeq changed %+v, which is logged on or no FIX session", wrong)
		}
	}
	alpha.Cut()
	b.awaitAlpha("is away", func(s status.Strategy) bool { return !s.Session.LoggedOn })
	fixtest.Check(t, b.SetSeq(scope, 1, 1))
	b.restart()
	alpha.Reset()
	alpha.rejoin("")
	alpha.place("b")
	wantCount(t, alpha.Peer, "35=A|34=1", 2)
}

func TestStrategyGetsTheReportsThatItMissed(t *testing.T) {
	t.Parallel()
	for _, reset := range []bool{false, true} {
		for _, meanwhile := range []string{"nothing", "restart", "crash"} {
			t.Run(fmt.Sprintf("reset=%v/%s", reset, meanwhile), func(t *testing.T) {
				b := run(t, setup{})
				alpha := b.client("ALPHA")
				alpha.place("a")
				alpha.awaitReceiptFor("11=a|39=0")
				alpha.place("b")
				inFlight, away := fixtest.Fill("a", "in flight")+"|"+extras, fixtest.Fill("a", "away")+"|"+extras
				alpha.Deafen()
				b.exch.Send(inFlight)
				b.awaitHeard(3)
				b.awaitAlpha("was sent all", func(s status.Strategy) bool { return s.Backlog == 0 })
				alpha.Cut()
				b.awaitAlpha("is away", func(s status.Strategy) bool { return !s.Session.LoggedOn })
				b.exch.Send(away)
				b.awaitHeard(4)
				switch meanwhile {
				case "restart":
					b.restart()
				case "crash":
					b.crash()
					b.start()
				}

				flag, mark := "", "43=Y"
				if reset {
					alpha.Reset()
					flag, mark = "141=Y|", "97=Y"
				}
				alpha.rejoin(flag)
				wantBody(t, alpha.Expect("17=in flight|"+mark), inFlight)
				wantBody(t, alpha.Expect("17=away"), away)
				alpha.place("c")
				wantCount(t, alpha.Peer, "32=1", 2)
				wantCount(t, alpha.Peer, "11=a|39=0", 1)
			})
		}
	}
}

func TestStrategyThatDoesNotReadHarmsOnlyItself(t *testing.T) {
	const reports = 2500 // 80 MB: more than fills the sockets, the mailbox and what may stay unproved
	b := run(t, setup{top: "[message_log]\noff = true"})
	alpha, beta := b.client("ALPHA"), b.client("BETA")
	alpha.place("a")
	alpha.reads.Shut(t)
	for i := range reports {
		b.exch.Send(fixtest.Fill("a", fmt.Sprint(i)) + "|58=" + strings.Repeat("x", 32<<10))
	}
	b.awaitHeard(reports + 1)
	beta.place("b")
	for _, id := range []string{"first", "second"} { // it is still read, however far behind
		alpha.Send(fixtest.Order(id), fixtest.Cancel("cancel "+id, "a"))
		b.exch.Expect("11=" + id)
		b.exch.Expect("11=cancel " + id)
	}
	beta.place("c")

	alpha.Deafen()
	alpha.reads.Open()
	alpha.Cut()
	alpha.rejoin("")
	for i, m := range alpha.ExpectCount(reports, "32=1") {
		if m.Field(fix.ExecID) != fmt.Sprint(i) {
			t.Fatalf("report %d is %s", i, m.Field(fix.ExecID))
		}
	}
	alpha.Expect("11=second|39=0")
}

func TestUnwritableJournalSendsNothing(t *testing.T) {
	b := run(t, setup{})
	alpha, embedded := b.client("ALPHA"), b.attach()
	alpha.place("before")
	b.LoseJournal()
	if _, err := embedded.Send(order("embedded")); err == nil {
		t.Error("Send reported success")
	}
	alpha.Send(fixtest.Order("after"))
	if err := b.stop(); err == nil || !strings.Contains(err.Error(), "journal") {
		t.Errorf("Run returned %v", err)
	}
	b.start()
	wantCount(t, b.exch.Peer, "35=D", 1)
	alpha.rejoin("")
	alpha.Expect("11=after|39=0") // it is asked for again
}

// A test peer fails the test if a sequence number is used twice.
func TestPowerCut(t *testing.T) {
	b := run(t, setup{limits: `{ max = 100, per = "300ms" }`})
	alpha := b.client("ALPHA")
	alpha.place("kept")
	log := b.path("data/journal/00000001.log")
	flushed, err := os.Stat(log)
	fixtest.Check(t, err)
	alpha.place("forgotten")
	b.exch.Send(fixtest.Fill("kept", "f"))
	alpha.Expect("17=f")
	b.crash()
	fixtest.Check(t, os.Truncate(log, flushed.Size()))

	b.start()
	alpha.rejoin("")
	b.awaitAlpha("has resent its order", func(s status.Strategy) bool { return s.Received > 0 })
	alpha.place("new")
	alpha.Send(fixtest.Cancel("c", "forgotten"))
	alpha.Expect("11=c|39=4")
	wantCount(t, alpha.Peer, "39=8", 0)
	wantCount(t, b.exch.Peer, "35=D", 3)
	if !strings.Contains(b.log.String(), "lost its tail") {
		t.Error("there was no warning")
	}
	for _, again := range alpha.Received("17=f")[1:] {
		if !again.IsResent() {
			t.Errorf("a fill came again with no mark: %s", again)
		}
	}
}
