package page_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/browsertest"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web/webtest"
)

const latency = 20 * time.Millisecond

// start opens the page of a real gateway with a distant venue. A phone reaches it over TLS.
func (s screen) start(t *testing.T, opts webtest.LiveOptions) (*webtest.Live, tab) {
	opts.Latency = latency
	opts.TLS = s == phone
	l := webtest.StartLive(t, opts)
	if opts.TLS {
		b := s.open(t, l.Client.Link(), browsertest.Trust(l.Certificate))
		b.until(`location.protocol === "https:"`)
		return l, b
	}
	return l, s.open(t, l.Client.Link())
}

func TestTheStrategiesInTroubleAreNamedAmongThirty(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		var names []string
		for i := range 28 {
			names = append(names, fmt.Sprintf("S%02d", i+1))
		}
		l, b := screen.start(t, webtest.LiveOptions{Strategies: names})
		strategies := make(map[string]fixtest.Client)
		for _, name := range names[:27] {
			strategies[name] = l.LogOn(name)
			strategies[name].Send(fixtest.Order(name + "-1"))
		}
		b.sees("#summary"+field("open"), "27")
		b.sees("#verdict", "trading")
		b.sees("#troubles", "Nothing")

		for _, order := range fixtest.Orders("big", 9) {
			strategies["S07"].Send(strings.Replace(order, "38=10", "38=900", 1))
		}
		for _, order := range fixtest.Orders("odd", 4) {
			strategies["S12"].Send(strings.Replace(order, "|44=1.50", "", 1))
		}
		strategies["S19"].Cut()
		fixtest.NewClient(t, fix.FIX44, "S28").Start(l.Dial(), "554=guess")
		b.sees("#troubles", "S07 had 9 of its last", "by Sluice: 9 risk check", "S12 had 4 of its last", "by the venue: ",
			"S19 is disconnected: connection lost", "S28 is refused logons: wrong or missing password")
		b.sees("#verdict", "needs attention")
		b.sees(strategy("S12")+field("venueRejected"), "4")
		b.sees("#summary"+field("venueRejected"), "4 in all")

		b.photograph("thirty")
		b.click(`#strategies [type="checkbox"]`)
		b.lists(strategyNames, "S07 S12 S19 S28")
		b.enter("#strategies input", "password")
		b.lists(strategyNames, "S28")

		strategies["S19"].Start(l.Dial(), webtest.Password)
		b.until(`!/S19/.test(document.querySelector("#troubles").innerText)`)
	})
}

func TestFindingAndCancellingAmongManyOrders(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		l, b := screen.start(t, webtest.LiveOptions{Limit: "max = 50, reserve = 5", Strategies: []string{"FIRST", "SECOND"}})
		first := l.LogOn("FIRST")
		second := l.LogOn("SECOND")
		first.Send(fixtest.Orders("F", 214)...)
		second.Send(fixtest.Orders("S", 30)...)
		first.ExpectCount(214, "39=0")
		second.ExpectCount(30, "39=0")

		b.sees("#orders", "244 orders, page 1", "ABC", "1.50")
		b.lists(orderIDs, "F1 .* F25")
		for page := 1; page < 9; page++ {
			b.click("#orders .next")
			b.lists(orderIDs, fmt.Sprintf("F%d .*", 25*page+1))
		}
		b.lists(orderIDs, "F201 .* F214 S1 .* S11")
		fixtest.Check(t, l.Gateway.Cancel("FIRST", "F1"))
		b.sees("#orders", "243 orders, page 9")
		b.lists(orderIDs, "F201 .* S11")
		b.click("#orders .previous")
		b.lists(orderIDs, "F176 .* F200")
		b.choose(`#orders [name="strategy"]`, "SECOND")
		b.sees("#orders", "30 orders, page 1")
		b.choose(`#orders [name="strategy"]`, "")

		b.enter("#orders input", "S2")
		b.lists(orderIDs, "S2 S20 .* S29")
		b.click("#orders .cancel")
		b.sees("#confirm", "Cancel order S2 of SECOND?", "Keep the order")
		b.click(confirm)
		b.sees(notice, "done", "no longer open")
		b.lists(orderIDs, "S20 .* S29")
		b.photographScreen("orders")
		b.enter("#orders input", "")

		b.click("#top .halt", "#confirm input")
		b.do(chromedp.KeyEvent(kb.Enter))
		b.sees(notice, "done", "No order is open")
		b.lists(orderIDs, "")
		b.sees(strategy("SECOND")+field("sent"), "60")
		if counted := l.Venue.Stats()[0]; counted.Open > 0 || counted.Breaches > 0 {
			t.Errorf("the venue counted %+v", counted)
		}
	})
}

func TestReloadingFromThePage(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		l, b := screen.start(t, webtest.LiveOptions{})
		l.SetLimit("max = 0")
		b.click("#reload", confirm)
		b.sees(notice, "refused", "sluice.toml:13", "max")
		b.sees("#troubles", "The last reload failed", "sluice.toml:13")
		b.photographScreen("reload")

		l.SetLimit("most = 20")
		if l.Gateway.Reload() == nil { // as SIGHUP does
			t.Fatal("a wrong key was taken")
		}
		b.sees("#troubles", "The last reload failed", "most")

		l.SetLimit("max = 20")
		b.click("#reload", confirm)
		b.sees(notice, "done")
		b.sees("#venues", "Limit 20/1s")
		b.sees("#troubles", "Nothing")
	})
}

func TestHaltingAndResumingFromThePageUnderLoad(t *testing.T) {
	l, b := desktop.start(t, webtest.LiveOptions{})
	alpha := l.Trade("ALPHA", 120)
	l.Trade("BETA", 15)
	b.sees("#summary", "ALPHA has waited", "50/1s", "is full")
	// Rates are checked here, where they last: a busy browser can miss one that passes.
	const aboveZero = `(0\.[1-9]|[1-9][.,0-9]*)\/s`
	b.lists("#summary"+field("sentRate"), aboveZero)
	b.sees(`#venues figure [data-tone="warn"]`, "Full: ")

	b.click("#top .halt", confirm)
	b.sees("#verdict", "halted")
	b.sees("#summary", "No request is waiting")
	b.lists(strategy("ALPHA")+field("rejectedRate"), aboveZero)
	b.click(strategy("ALPHA") + " .more")
	b.lists(strategy("ALPHA")+field("details"), `[^]*Rejected by Sluice: .*\d halted[^]*`)
	fixtest.Await(t, "the last orders arrive", func() bool { return l.Gateway.Status().Venues[0].Unproved == 0 })
	atHalt := len(l.Arrived())
	rejects := alpha.Halted.Load()
	fixtest.Await(t, "more orders are rejected", func() bool { return alpha.Halted.Load() > rejects+200 })
	if n := len(l.Arrived()) - atHalt; n > 0 {
		t.Errorf("%d orders reached the venue during the halt", n)
	}

	b.click("#top .resume")
	b.sees("#confirm", "releases 2 strategies: ALPHA, BETA.")
	b.click(confirm)
	b.until(`!/halted/i.test(document.querySelector("#troubles").innerText)`)
	l.AwaitMore(60)
	if n := l.Venue.Stats()[0].Breaches; n > 0 {
		t.Errorf("%d breaches", n)
	}
}
