package page_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/webtest"
)

func link(t *testing.T, s webtest.Site) string { return webtest.Connect(t, s.Dir).Link() }

func awaitCalls(t *testing.T, g *webtest.Fake, calls ...string) {
	t.Helper()
	want := strings.Join(calls, "; ")
	fixtest.Await(t, "it has called "+want, func() bool { return g.Called() == want })
}

func TestThePageShowsTroubleAsText(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		const markup = webtest.Markup
		s := webtest.Serve(t, webtest.NewFake(), web.Options{})
		b := screen.open(t, s.URL)
		b.sees("#summary", "120", "ALPHA has waited 1.2 s: limit 50/1s is full", "1 unknown")
		b.sees("#troubles", "Venue backup is down: connection refused", "Venue exch has shown 1 live order", "Halted: strategy BETA",
			"ALPHA has 1 unknown order", "ALPHA has 1 cancel stuck", "BETA can send no order: limit 9/24h is full", "BETA has 7 reports undelivered")
		b.click(strategy("ALPHA")+" .more", "#venues summary", "#venues section:last-child summary")
		b.sees(strategy("ALPHA"), "4 expired, 3 risk check", "p50 0, p99 > 60 s", "last reject: "+markup, "Limit 500/1m", "5 of 500")
		b.sees(strategy("ALPHA"), "price_band: 5%", "max_position: 4,500.5 of 5,000 in "+markup, "no reference price for 1 symbol: MSFT")
		b.sees("#troubles", "BETA was halted by Sluice: halt_after 10/1s")
		b.sees("#venues", "fullest: "+markup, "Last Logout: "+markup, "35=8|58="+markup, "throttled us 2 times", "IBM ClOrdID X1")
		b.sees(`#venues figure [data-tone="warn"]`, "Full: 45 of 50, 5 in reserve")
		b.sees("#orders", "2 orders", markup, "0.50", "1.50", "40", "3 s", "cancelling, stuck")
		if got := b.eval(`document.title + document.querySelectorAll("main img").length`); got != "Sluice: needs attention0" {
			t.Errorf("a peer's markup took effect: %s", got)
		}
		b.photograph("trouble")

		s.Stop()
		b.sees("#verdict", "no contact")
		b.sees("#contact", "The page shows")
	})
}

func TestATroubleOfManyStrategiesTakesOneLine(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		g := webtest.NewFake()
		for _, name := range []string{"C", "D", "E"} {
			g.State.Strategies = append(g.State.Strategies, status.Strategy{Name: name, Venue: "backup", Blocked: "limit 9/24h is full"})
		}
		b := screen.open(t, webtest.Serve(t, g, web.Options{}).URL)
		b.sees("#troubles", "BETA, like 3 others, can send no order: limit 9/24h is full")
	})
}

func TestNoTroubleIsHiddenWithoutAWord(t *testing.T) {
	const cutOff = `[...document.querySelectorAll("#troubles p")].filter((line) =>
		line.getBoundingClientRect().bottom > document.querySelector("#troubles").getBoundingClientRect().bottom + 1).length`
	onEachScreen(t, func(t *testing.T, screen screen) {
		g := webtest.NewFake()
		b := screen.open(t, webtest.Serve(t, g, web.Options{}).URL)
		b.sees("#more-troubles", "more")
		b.until(`document.querySelector("#more-troubles").textContent === "Show " + ` + cutOff + ` + " more"`)
		b.photographScreen("some-troubles")
		b.click("#more-troubles")
		b.sees("#more-troubles", "Show fewer")
		b.until(cutOff + " === 0")
		b.eval(`scrollTo(0, 0), ""`)
		b.photographScreen("all-troubles")
		b.click("#more-troubles")
		g.Change(func() { g.State.Strategies = nil })
		b.until(`document.querySelector("#more-troubles").hidden && ` + cutOff + " === 0")
	})
}

func TestPlotsFollowTheWidthOfTheScreen(t *testing.T) {
	const allFit = `[...document.querySelectorAll("figure")].every((figure) => figure.querySelector("canvas").clientWidth === figure.clientWidth)`
	s := webtest.Serve(t, webtest.NewFake(), web.Options{})
	b := desktop.open(t, s.URL)
	b.click(strategyNames)
	b.sees("#strategies canvas")
	b.until(allFit)
	s.Stop() // so that no refresh draws them anew
	b.sees("#verdict", "no contact")
	b.do(chromedp.EmulateViewport(phone.width, phone.height))
	b.until("innerWidth === 390 && " + allFit)
}

func TestAFreshPageShowsWhatHappenedBeforeIt(t *testing.T) {
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
	fixtest.Await(t, "there is a sample", func() bool { return s.Ask(t, "GET /healthz", "").Code == http.StatusOK })
	g.Change(func() {
		g.State.Strategies[1].Received = 3
		g.State.Strategies[1].Rejected = map[status.Cause]uint64{status.Invalid: 3}
	})
	fixtest.Await(t, "there are three samples", func() bool { return strings.Count(s.Ask(t, "GET /history", "").Body, ",120]") >= 3 })
	b := desktop.open(t, s.URL)
	b.sees("#troubles", "BETA had 3 of its last 3 requests rejected by Sluice: 3 invalid")
	var used []int
	fixtest.Check(t, json.Unmarshal([]byte(b.eval(`JSON.stringify(document.querySelector("figure").chart.data[1].filter(Boolean))`)), &used))
	if len(used) < 3 || used[0] != 45 {
		t.Errorf("plotted %v", used)
	}
}

func TestThePagesButtons(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		g := webtest.NewFake()
		s := webtest.Serve(t, g, web.Options{})
		b := screen.open(t, link(t, s))
		b.sees("#strategies", "ALPHA")
		if got := b.eval("location.href"); got != s.URL+"/" {
			t.Errorf("the address bar keeps %s", got)
		}
		b.click("#top .halt", "#confirm .back") // thinks better of it
		b.choose(`#orders [name="only"]`, "unknown")
		b.lists(orderIDs, "A2")

		var want []string
		for _, c := range []struct {
			call   string
			clicks []string
		}{
			{`halt {"exch" ""} true`, []string{"#venues .halt", "#confirm input"}},
			{`halt {"" "ALPHA"} false`, []string{strategy("ALPHA") + " .halt"}},
			{`resume {"" "BETA"}`, []string{strategy("BETA") + " .resume"}},
			{`resume {"" ""}`, []string{"#top .resume"}},
			{`reload`, []string{"#reload"}},
			{`settle ALPHA A2 true`, []string{"#orders .open"}},
			{`settle ALPHA A2 false`, []string{"#orders .gone"}},
			{`cancel ALPHA A2`, []string{"#orders .cancel"}},
		} {
			b.click(c.clicks...)
			b.until(`[...document.querySelectorAll("button")].every((button) => button.textContent !== "Cancel")`)
			b.click(confirm)
			want = append(want, c.call)
			awaitCalls(t, g, want...)
			b.click(dismiss)
		}
	})
}

func TestEnterConfirmsAndEscapeGoesBack(t *testing.T) {
	g := webtest.NewFake()
	b := desktop.open(t, link(t, webtest.Serve(t, g, web.Options{})))
	b.click("#top .halt", "#confirm input")
	b.do(chromedp.KeyEvent(kb.Enter))
	awaitCalls(t, g, `halt {"" ""} true`)
	b.click("#top .halt")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.click("#reload")
	b.do(chromedp.KeyEvent(kb.Enter))
	awaitCalls(t, g, `halt {"" ""} true`, "reload")
}

func TestAQuestionRightAfterAnotherGetsItsOwnAnswer(t *testing.T) {
	g := webtest.NewFake()
	b := desktop.open(t, link(t, webtest.Serve(t, g, web.Options{})))
	b.click("#top .halt")
	b.eval(`new Promise((resolve) => {
		document.querySelector("#confirm").addEventListener("close", () => resolve(""));
		document.querySelector("#confirm .back").click();
		document.querySelector("#reload").click();
	})`)
	b.click(confirm)
	awaitCalls(t, g, "reload")
}

// slow is a gateway whose halts wait at a gate.
type slow struct {
	*webtest.Fake
	gate fixtest.Gate
}

func (s *slow) Halt(scope status.Scope, cancel bool) error {
	s.gate.Pass()
	return s.Fake.Halt(scope, cancel)
}

func TestEachActionShowsHowItIsGoing(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		g := &slow{Fake: webtest.NewFake()}
		s := webtest.Serve(t, g, web.Options{})
		b := screen.open(t, link(t, s))
		g.gate.Shut(t)
		b.click("#top .halt", confirm)
		b.sees(notice, "pending", "Halt everything")
		g.gate.Open()
		b.sees(notice, "done", "Halt everything")

		b.click("#orders .cancel", confirm)
		b.sees(notice, "in doubt", "Cancel order A1 of ALPHA", "last answer: "+webtest.Markup)
		b.photographScreen("notices")
		b.click(dismiss)

		alpha := &g.State.Strategies[0]
		g.Change(func() { alpha.Halted = true })
		b.click(strategy("ALPHA")+" .halt", "#confirm input", confirm)
		b.sees(notice, "in doubt", "2 orders are still open. 1 cancel is stuck")
		g.Change(func() { alpha.StuckCancels = 0 })
		b.sees(notice, "pending", "2 orders are still open.")
		g.Change(func() {
			alpha.Open = 0
			alpha.Quoting = true
			alpha.QuotesStuck = webtest.Markup
		})
		b.sees(notice, "in doubt", "The quotes of ALPHA are not cancelled: "+webtest.Markup)
		g.Change(func() { alpha.QuotesStuck = "" })
		b.sees(notice, "pending", "Quotes may still rest")
		g.Change(func() {
			alpha.Quoting = false
			g.State.Venues[0].CatchingUp = true
		})
		b.sees(notice, "pending", "power cut")
		g.Change(func() { g.State.Venues[0].CatchingUp = false })
		b.sees(notice, "in doubt", "1 live order that the gateway does not hold")
		g.Change(func() {
			g.State.Venues[0].External = nil
			g.State.Venues[0].MayHoldForgotten = true
		})
		b.sees(notice, "in doubt", "may hold orders that the gateway lost")
		g.Change(func() { g.State.Venues[0].MayHoldForgotten = false })
		b.sees(notice, "done", "No order is open")

		g.Change(func() { g.Refusal = errors.New("the journal cannot be written") })
		b.click("#top .halt", confirm)
		b.sees(notice, "refused", "the journal cannot be written")
		s.Stop()
		b.click("#top .halt", confirm)
		b.sees(notice, "in doubt", "may or may not have taken effect")
	})
}

func TestResumingSaysWhomItReleases(t *testing.T) {
	g := webtest.NewFake()
	g.State.Venues[0].Halted = true
	g.State.Venues[1].State = status.Paused
	g.State.Strategies = append(g.State.Strategies, status.Strategy{Name: "GAMMA", Venue: "backup"})
	b := phone.open(t, link(t, webtest.Serve(t, g, web.Options{})))
	b.sees("#strategies", "GAMMA")
	b.click("#top .resume")
	b.sees("#confirm", "lifts the halts on: venue exch, strategy BETA.", "releases 2 strategies: ALPHA, BETA.")
	b.photographScreen("resume")
	b.click("#confirm .back", "#venues .resume")
	b.sees("#confirm", "Resume venue exch?", "releases 1 strategy: ALPHA.")
	b.click("#confirm .back", "#venues section:last-child .resume")
	b.sees("#confirm", "ends the pause after throttling at: backup.")
}

func TestWithoutTheRightTokenThePageIsReadOnly(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		g := webtest.NewFake()
		s := webtest.Serve(t, g, web.Options{})
		b := screen.open(t, s.URL)
		b.sees("#strategies", "ALPHA")
		b.sees("#read-only", "Read-only: this page has no token")
		b.click("#top .halt", confirm, "#login .back")
		b.sees(notice, "refused", "needs the token")

		b.eval(`location.hash = "token=one%20of%20another%20gateway%E2%80%A6"`)
		b.sees("#read-only", "Read-only: the gateway refused this page's token")
		b.sees("#verdict", "needs attention")
		b.click("#top .halt", confirm)
		b.enter("#login input", "a-guess"+kb.Enter)
		b.sees("#login", "not this gateway's token")
		b.photographScreen("token")
		b.enter("#login input", " "+link(t, s)+" "+kb.Enter)
		awaitCalls(t, g, `halt {"" ""} false`)
		b.until(`document.querySelector("#read-only").hidden`)
	})
}

func TestBeyondLoopbackThePageAsksForTheTokenOnce(t *testing.T) {
	s := webtest.Serve(t, webtest.NewFake(), web.Options{Listener: webtest.Exposed{Listener: fixtest.Listen(t)}})
	b := desktop.open(t, s.URL)
	b.click("#login .back")
	b.sees("#contact", "only with the token")
	b.eval(`performance.clearResourceTimings(), ""`)
	b.until(`performance.getEntriesByType("resource").filter((entry) => entry.name.includes("status")).length >= 2`)
	b.until(`!document.querySelector("#login").open`)
	b.click("#read-only button")
	b.enter("#login input", s.Token)
	b.click("#login .primary")
	b.sees("#strategies", "ALPHA")
}

// layoutFaults lists what is cut off or sticks out, and each name that is not beside its button.
const layoutFaults = `(() => {
	const faults = [];
	const box = (element) => element.getBoundingClientRect();
	const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
	for (const element of all("button, select, input, h3, figcaption > span, td.name, #top .pill")) {
		const { left, right } = box(element);
		const isCut = element.scrollWidth > element.clientWidth + 1 && !element.matches("select, input");
		if (left < 0 || right > document.documentElement.clientWidth || isCut) faults.push("cut: " + element.outerHTML);
	}
	for (const row of all("#strategies tbody, #venues header, #orders tbody tr")) {
		const name = box(row.querySelector(".name, h3"));
		const button = box(row.querySelector(".halt, .cancel"));
		if (button.top > name.bottom || button.bottom < name.top || button.left < name.right) faults.push("apart: " + row.innerText);
	}
	return faults.join("\n");
})()`

const buttonPlaces = `JSON.stringify([...document.querySelectorAll(".halt, #reload, .cancel")].map((button) => {
	const { x, y } = button.getBoundingClientRect();
	return [x, y + (button.closest("#top") ? 0 : scrollY)];
}))`

func TestNamesAndButtonsStayTogetherAndStill(t *testing.T) {
	onEachScreen(t, func(t *testing.T, screen screen) {
		long := strings.Repeat("W", 63)
		g := webtest.NewFake()
		troubled := g.State
		troubled.Venues[0].Name = long + "v"
		troubled.Venues[0].Limits[1].Name = "100000/24h of D, G, F, q by account and symbol, shared as " + long
		troubled.Venues[0].Sent = 123_456_789
		troubled.Strategies[0].Name = long + "s"
		troubled.Strategies[0].Venue = long + "v"
		troubled.Strategies[0].Sent = 123_456_789
		troubled.Strategies[0].WaitingFor = "limit 50/1s of venue " + long + "v is full"
		calm := status.Gateway{Started: troubled.Started}
		for _, v := range troubled.Venues {
			quiet := status.Venue{Name: v.Name, State: status.Up}
			for _, l := range v.Limits {
				quiet.Limits = append(quiet.Limits, status.Limit{Name: l.Name, Max: l.Max})
			}
			calm.Venues = append(calm.Venues, quiet)
		}
		for _, s := range troubled.Strategies {
			calm.Strategies = append(calm.Strategies, status.Strategy{Name: s.Name, Venue: s.Venue})
		}

		g.State = calm
		b := screen.open(t, link(t, webtest.Serve(t, g, web.Options{})))
		b.sees("#verdict", "trading")
		b.lists(orderIDs, "A1 A2")
		before := b.eval(buttonPlaces)
		g.Change(func() { g.State = troubled })
		b.sees("#troubles", "is down", "stuck")
		b.photograph("long-names")
		if after := b.eval(buttonPlaces); after != before {
			t.Errorf("the buttons moved from\n%s to\n%s", before, after)
		}
		b.click(strategyNames)
		b.sees("#strategies canvas")
		if faults := b.eval(layoutFaults); faults != "" {
			t.Error(faults)
		}
		b.click("#strategies .halt")
		if faults := b.eval(layoutFaults); faults != "" {
			t.Error(faults)
		}
	})
}

func TestTwoHundredStrategies(t *testing.T) {
	g := webtest.NewFake()
	g.State.Strategies = nil
	for i := range 200 {
		g.State.Strategies = append(g.State.Strategies, status.Strategy{
			Name: fmt.Sprint("S", i), Venue: "exch", Open: i % 150,
			Limits: []status.Limit{{Name: "10/1s", Max: 10, Per: time.Second}},
		})
	}
	b := desktop.open(t, webtest.Serve(t, g, web.Options{}).URL)
	b.sees("#strategies", "200 strategies")
	b.click(`[data-sort="open"]`)
	b.lists(strategyNames, "S149 S148 .* S0 S150")

	// Neither new figures nor a refresh moves a row or rebuilds it, and no plot is drawn unasked.
	b.eval(`window.rebuilt = 0, new MutationObserver(() => rebuilt++).observe(document.querySelector("#strategies table"), {childList: true}), ""`)
	g.Change(func() { g.State.Strategies[0].Open = 999 })
	b.sees(strategy("S0"), "999")
	if got := b.eval(`rebuilt + " " + document.querySelectorAll("#strategies canvas").length`); got != "0 0" {
		t.Errorf("changes of rows, and plots: %s", got)
	}
	t.Log("a sort of all rows with its layout takes, in ms:", b.eval(`{
		const start = performance.now();
		document.querySelector('[data-sort="name"]').click();
		document.body.offsetHeight;
		(performance.now() - start).toFixed();
	}`))
	b.lists(strategyNames, "S0 S1 S2 .* S199")
	b.click(`[data-sort="name"]`)
	b.lists(strategyNames, "S199 S198 .* S0")
	b.enter("#strategies input", "s19")
	b.lists(strategyNames, "S199 .* S190 S19")
	b.sees("#strategies", "11 of 200 strategies")
}

func TestAnotherSitesPageGetsNothing(t *testing.T) {
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	defer other.Close()
	b := desktop.open(t, other.URL)
	got := b.eval(fmt.Sprintf(`Promise.allSettled([
		fetch("/"),
		fetch(%[1]q + "/status"),
		fetch(%[1]q + "/metrics", {mode: "no-cors"}),
		fetch(%[1]q + "/control/halt", {method: "POST", mode: "no-cors"}),
		fetch(%[1]q + "/control/halt", {method: "POST", headers: {Authorization: "Bearer " + %[2]q}}),
	]).then((results) => results.map((result) => result.status).join(" "))`, s.URL, s.Token))
	if got != "fulfilled rejected rejected rejected rejected" || g.Called() != "" {
		t.Errorf("its requests were %s, and made the calls %q", got, g.Called())
	}
}
