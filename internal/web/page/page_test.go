package page_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sluice/sluice/internal/browsertest"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/webtest"
)

// tab is a browser's tab. An exception on its page, or a breach of the content policy, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) tab {
	t.Helper()
	b := tab{t, browsertest.New(t)}
	ctx, cancel := context.WithCancel(b.ctx)
	console, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page's console: %s", message)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	fixtest.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// click presses each element in turn with the mouse.
func (b tab) click(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		b.do(chromedp.Click(chromedp.CSS(selector)))
	}
}

func (b tab) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	fixtest.Check(b.t, err)
	return result
}

// sees waits until an element is visible and shows every part.
func (b tab) sees(selector string, parts ...string) {
	b.t.Helper()
	const shows = `(selector, parts) => {
		const element = document.querySelector(selector);
		return element?.checkVisibility() && (parts ?? []).every((part) => element.innerText.includes(part));
	}`
	if err := chromedp.Do(b.ctx, chromedp.PollFunction[chromedp.Void](shows, chromedp.WithPollingArgs(selector, parts))); err != nil {
		b.t.Fatalf("waiting for %q in %s: %v. The page shows:\n%s", parts, selector, err, b.eval("document.Body.innerText"))
	}
}

// photograph leaves a picture of the page, which go test -artifacts keeps.
func (b tab) photograph(name string) {
	b.t.Helper()
	b.eval(`scrollTo(0, 0), ""`)
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	fixtest.Check(b.t, err)
	fixtest.Check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600))
}

const confirm = "#confirm .primary"

func TestThePageShowsTroubleAsText(t *testing.T) {
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
	b := open(t, s.URL)
	b.sees("#summary", "120", "ALPHA has waited 1.2 s: limit 50/1s is full", "1 unknown")
	b.sees("#alerts", "Venue backup is down", "Halted by name: BETA", "Unknown orders: 1")
	b.sees("#strategies", "4 expired", "3 risk check", "0, > 60 s", "7 reports undelivered")
	b.sees("#strategy-limits", "ALPHA: limit 500/1m", "5 of 500")
	b.click("#venues summary", "#list-all")
	b.sees("#venues", "50 of 50", "fullest: "+webtest.Markup, "Last Logout: "+webtest.Markup, "35=8|58="+webtest.Markup, "throttled us: 2")
	b.sees("#orders", "2 unfinished", webtest.Markup, "0.50")
	if got := b.eval(`document.title + document.querySelectorAll("main img").length`); got != "Sluice: needs attention0" {
		t.Errorf("a peer's markup took effect: %s", got)
	}
	b.photograph("trouble")

	s.Stop()
	b.sees("#verdict", "no contact")
	b.sees("#contact", "What follows is from")
}

func TestAFreshPageShowsWhatHappenedBeforeIt(t *testing.T) {
	s := webtest.Serve(t, webtest.NewFake(), web.Options{})
	fixtest.Await(t, "there are three samples", func() bool { return strings.Count(s.Ask(t, "GET /history", "").Body, ",120]") >= 3 })
	b := open(t, s.URL)
	b.sees("#venues canvas")
	var used []int
	fixtest.Check(t, json.Unmarshal([]byte(b.eval(`JSON.stringify(document.querySelector("figure").chart.data[1].filter(Boolean))`)), &used))
	if len(used) < 3 || used[0] != 50 {
		t.Errorf("plotted %v", used)
	}
}

func TestThePagesButtons(t *testing.T) {
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
	b := open(t, webtest.Connect(t, s.Dir).Link())
	b.sees("#strategies", "ALPHA")
	if got := b.eval("location.href"); got != s.URL+"/" {
		t.Errorf("the address bar keeps %s", got)
	}
	b.click("#top .halt", "#confirm button") // thinks better of it
	b.click("#list-unknown")
	b.sees("#orders", "1 unknown")

	var want []string
	for _, c := range []struct {
		call   string
		clicks []string
	}{
		{`halt {"exch" ""} true`, []string{"#venues .halt", "#confirm input"}},
		{`halt {"" "ALPHA"} false`, []string{"#strategies .halt"}},
		{`resume {"" "BETA"}`, []string{"#strategies tr:last-child .resume"}},
		{`settle ALPHA A2 true`, []string{"#orders .open"}},
		{`settle ALPHA A2 false`, []string{"#orders .gone"}},
		{`cancel ALPHA A2`, []string{"#orders .cancel"}},
	} {
		b.click(append(c.clicks, confirm)...)
		want = append(want, c.call)
		fixtest.Await(t, "it calls "+c.call, func() bool { return g.Called() == strings.Join(want, "; ") })
	}

	g.Change(func() { g.Refusal = errors.New("the journal cannot be written") })
	b.click("#top .halt", confirm)
	b.sees("#failure", "Halt everything: not confirmed", "the journal cannot be written")
}

func TestThePageAsksForTheToken(t *testing.T) {
	g := webtest.NewFake()
	enter := func(b tab, token string) {
		b.do(chromedp.SendKeys(chromedp.CSS("#login input"), token))
		b.click("#login .primary")
	}

	remote := webtest.Serve(t, g, web.Options{Listener: webtest.Exposed{Listener: fixtest.Listen(t)}})
	b := open(t, remote.URL)
	enter(b, "a-guess")
	b.sees("#login", "not this gateway's token")
	enter(b, remote.Token)
	b.sees("#strategies", "ALPHA")

	local := webtest.Serve(t, g, web.Options{})
	b.do(chromedp.Navigate(local.URL))
	b.sees("#strategies", "ALPHA")
	b.click("#top .halt", confirm)
	enter(b, local.Token)
	fixtest.Await(t, "it halts", func() bool { return g.Called() == `halt {"" ""} false` })
}

func TestAnotherSitesPageGetsNothing(t *testing.T) {
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	defer other.Close()
	b := open(t, other.URL)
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

func TestHaltingAndResumingFromThePageUnderLoad(t *testing.T) {
	l := webtest.StartLive(t)
	b := open(t, l.Client.Link())
	alpha := l.Trade("ALPHA", 120)
	l.Trade("BETA", 15)
	b.sees("#verdict", "trading")
	b.sees("#summary", "ALPHA has waited", "50/1s", "is full")
	b.sees("#strategies", "expired", "risk check")
	b.photograph("load")

	b.click("#top .halt", confirm)
	b.sees("#verdict", "halted")
	b.sees("#summary", "No request is waiting")
	b.sees(`#strategies [data-field="causes"]`, "halted")
	fixtest.Await(t, "the last orders arrive", func() bool { return l.Gateway.Status().Venues[0].Unproved == 0 })
	atHalt, rejects := len(l.Arrived()), alpha.Halted.Load()
	fixtest.Await(t, "more orders are rejected", func() bool { return alpha.Halted.Load() > rejects+200 })
	if n := len(l.Arrived()) - atHalt; n > 0 {
		t.Errorf("%d orders reached the venue during the halt", n)
	}
	b.photograph("halted")

	b.click("#top .resume", confirm)
	b.sees("#verdict", "trading")
	l.AwaitMore(60)
	if n := l.Venue.Stats()[0].Breaches; n > 0 {
		t.Errorf("%d breaches", n)
	}
}
