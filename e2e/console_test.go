package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

func simulator(t *testing.T) (address string) {
	return launch(t, exec.Command(built("sluice"), "sim", "--limit", "500/1s", "--listen", "127.0.0.1:0")).await(`address=(\S+) `)[1]
}

func TestSendLeavesTheStrategyItsReportsAndNumbers(t *testing.T) {
	t.Parallel()
	site := newSite(t, simulator(t), strategyKey("max_order_qty = 10")...)
	gateway := site.start()
	alpha := gateway.client("ALPHA")
	alpha.Send(fixtest.Order("rests"))
	alpha.Expect("11=rests|39=0")

	site.operate("send ALPHA 55=ABC|35=D|54=2|38=4|40=1|11=by-hand", 0, "> ", "Filled by-hand", "traded 4")
	alpha.Expect("11=rests|39=1")
	alpha.Expect("11=by-hand|39=2")
	site.operate("send ALPHA 35=D|55=ABC|54=1|38=11|40=2|44=1", 1, "max_order_qty", "was rejected")
	site.operate("send ALPHA 35=F|41=rests|55=ABC|54=1|38=10", 0, "Canceled")
	site.operate("send ALPHA 55=ABC", 2, "no MsgType")
	site.operate("send ALPHA 35=D|Symbol=ABC", 2, `"Symbol=ABC" is not TAG=VALUE`)
	site.operate("send ALPHA 35=5", 1, "is no request")
	site.operate("send NOBODY 35=D", 1, "no strategy")

	site.operate("orders show ALPHA by-hand", 0, "Order by-hand", "Filled by-hand")

	alpha.Send(fixtest.Order("after"))
	alpha.Expect("11=after|39=0")
	if disturbed := append(alpha.Received("35=2"), alpha.Received("35=5")...); len(disturbed) > 0 {
		t.Errorf("the strategy's session was disturbed: %v", disturbed)
	}
}

func TestSendKnowsAVenuesOwnRejects(t *testing.T) {
	a := openTestAccount(t, "binance-spot")
	a.start()
	a.operate("send ALPHA 35=D|11=rests|55=BTCUSDT|54=1|38=2|40=2|44=100|59=1", 0, "New rests")
	a.operate("send ALPHA 35=XAK|41=rests|55=BTCUSDT|38=3", 1, "XAR", "was rejected")
	a.operate("send ALPHA 35=XAK|41=rests|55=BTCUSDT|38=1", 0, "Replaced")
}

func TestShowTellsTheStoryAfterAKill(t *testing.T) {
	t.Parallel()
	site := newSite(t, simulator(t), append(strategyKey("id_prefix = \"P-\"\nmax_wait = \"1m\""), usualLimit, `{ max = 1, per = "300ms" }`)...)
	gateway := site.start()
	alpha := gateway.client("ALPHA")
	alpha.Send(fixtest.Order("other"), fixtest.Order("first"))
	alpha.Expect("11=first|39=0")
	alpha.Send(strings.Replace(fixtest.Order("second"), "35=D", "35=G|41=first", 1))
	alpha.Expect("11=second|150=5")
	site.operate("orders cancel ALPHA second", 0)
	alpha.Expect("41=second|39=4")
	gateway.kill()

	n := newcomer{t, site.dir, os.Getenv(binEnv)}
	story := n.run("sluice orders show ALPHA first")
	rest := story
	for _, part := range []string{
		"Order first", "Order P-first", "after ", "held by 1/300ms of venue exch", "New P-first", "New first",
		"Replace second of first", "Replace P-second of P-first", "Replaced", "Cancel SL", "of P-second", "Canceled",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", part, story)
		}
	}
	if strings.Contains(story, "other") || n.run("sluice orders show ALPHA second") != story {
		t.Errorf("the story has another order in it, or depends on the ID:\n%s", story)
	}
	site.operate("orders show ALPHA nothing", 1, `no order "nothing"`)
	if out := n.run("sluice audit data/messages/venue-exch.log --limit 1/300ms"); strings.Contains(out, "skipped") {
		t.Errorf("the notes in the log trouble an audit:\n%s", out)
	}
}

func TestReplaceADeadMachine(t *testing.T) {
	t.Parallel()
	for name, fromLog := range map[string]bool{"asking the venue": false, "from a log": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			venue := simulator(t)
			dead := newSite(t, venue, "max = 50", "max = 500")
			old := dead.start()
			alpha := old.client("ALPHA")
			alpha.Send(fixtest.Orders("a", 53)...)
			alpha.Send(fixtest.Cancel("c", "a1"), strings.Replace(fixtest.Order("b2"), "35=D", "35=G|41=a2", 1))
			alpha.Expect("11=b2|150=5")
			log := filepath.Join(dead.dir, "data/messages/venue-exch.log")
			fixtest.Await(t, "the log is complete", func() bool { return strings.Contains(read(t, log), "150=5") })
			old.kill()

			site := newSite(t, venue, "max = 50", "max = 500")
			gateway := site.launch()
			http := gateway.await(`gateway started.* fix=(\S+) http=(\S+)\n`)
			gateway.await("too low")
			n := newcomer{t, site.dir, os.Getenv(binEnv)}
			steps := codeBlocks(t, "docs/moving-in.md", "sh")
			fixtest.Await(t, "the numbers are set", func() bool { return n.command(strings.TrimSpace(steps[2])).Run() == nil })
			awaitReady(t, http[2])
			adopt := strings.TrimPrefix(strings.TrimSpace(steps[3]), "sluice ")
			if fromLog {
				adopt += " --log " + log
			}
			site.operate(strings.Replace(adopt, "--yes", "", 1), 1, "b2", "Give these 52 orders", "nothing was adopted")
			site.operate(adopt+" --prefix b", 0, "Orders given to ALPHA: 1.")
			site.operate(adopt, 0, "ALPHA holds it already", "Orders given to ALPHA: 51.")

			alpha = fixtest.NewClient(t, fix.FIX44, "ALPHA").LogOn(http[1], password)
			alpha.Send(fixtest.Cancel("own", "b2"))
			alpha.Expect("11=own|39=4")
			site.operate("halt --cancel", 0)
			site.operate("orders adopt", 0, "Open orders found: 0")
		})
	}
}
