package web_test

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
	must(b.t, chromedp.Do(b.ctx, steps...))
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
	must(b.t, err)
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
		b.t.Fatalf("waiting for %q in %s: %v. The page shows:\n%s", parts, selector, err, b.eval("document.body.innerText"))
	}
}

// photograph leaves a picture of the page, which go test -artifacts keeps.
func (b tab) photograph(name string) {
	b.t.Helper()
	b.eval(`scrollTo(0, 0), ""`)
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.t, err)
	must(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o600))
}

const confirm = "#confirm .primary"

func TestThePageShowsTroubleAsText(t *testing.T) {
	g := newFake()
	s := serve(t, g, web.Options{})
	b := open(t, s.url)
	b.sees("#summary", "120", "ALPHA has waited 1.2 s: limit 50/1s is full", "1 unknown")
	b.sees("#alerts", "Venue backup is down", "Halted by name: BETA", "Unknown orders: 1")
	b.sees("#strategies", "4 expired", "3 risk check", "0, > 60 s", "7 reports undelivered")
	b.sees("#strategy-limits", "ALPHA: limit 500/1m", "5 of 500")
	b.click("#venues summary", "#list-all")
	b.sees("#venues", "50 of 50", "fullest: "+markup, "Last Logout: "+markup, "35=8|58="+markup, "throttled us: 2")
	b.sees("#orders", "2 unfinished", markup, "0.50")
	if got := b.eval(`document.title + document.querySelectorAll("main img").length`); got != "Sluice: needs attention0" {
		t.Errorf("a peer's markup took effect: %s", got)
	}
	b.photograph("trouble")

	s.stop()
	b.sees("#verdict", "no contact")
	b.sees("#contact", "What follows is from")
}

func TestAFreshPageShowsWhatHappenedBeforeIt(t *testing.T) {
	s := serve(t, newFake(), web.Options{})
	fixtest.Await(t, "there are three samples", func() bool { return strings.Count(s.ask(t, "GET /history", "").body, ",120]") >= 3 })
	b := open(t, s.url)
	b.sees("#venues canvas")
	var used []int
	must(t, json.Unmarshal([]byte(b.eval(`JSON.stringify(document.querySelector("figure").chart.data[1].filter(Boolean))`)), &used))
	if len(used) < 3 || used[0] != 50 {
		t.Errorf("plotted %v", used)
	}
}

func TestThePagesButtons(t *testing.T) {
	g := newFake()
	s := serve(t, g, web.Options{})
	b := open(t, connect(t, s.dir).Link())
	b.sees("#strategies", "ALPHA")
	if got := b.eval("location.href"); got != s.url+"/" {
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
		fixtest.Await(t, "it calls "+c.call, func() bool { return g.called() == strings.Join(want, "; ") })
	}

	g.change(func() { g.refusal = errors.New("the journal cannot be written") })
	b.click("#top .halt", confirm)
	b.sees("#failure", "Halt everything: not confirmed", "the journal cannot be written")
}

func TestThePageAsksForTheToken(t *testing.T) {
	g := newFake()
	enter := func(b tab, token string) {
		b.do(chromedp.SendKeys(chromedp.CSS("#login input"), token))
		b.click("#login .primary")
	}

	remote := serve(t, g, web.Options{Listener: exposed{listen(t)}})
	b := open(t, remote.url)
	enter(b, "a-guess")
	b.sees("#login", "not this gateway's token")
	enter(b, remote.token)
	b.sees("#strategies", "ALPHA")

	local := serve(t, g, web.Options{})
	b.do(chromedp.Navigate(local.url))
	b.sees("#strategies", "ALPHA")
	b.click("#top .halt", confirm)
	enter(b, local.token)
	fixtest.Await(t, "it halts", func() bool { return g.called() == `halt {"" ""} false` })
}

func TestAnotherSitesPageGetsNothing(t *testing.T) {
	g := newFake()
	s := serve(t, g, web.Options{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	defer other.Close()
	b := open(t, other.URL)
	got := b.eval(fmt.Sprintf(`Promise.allSettled([
		fetch("/"),
		fetch(%[1]q + "/status"),
		fetch(%[1]q + "/metrics", {mode: "no-cors"}),
		fetch(%[1]q + "/control/halt", {method: "POST", mode: "no-cors"}),
		fetch(%[1]q + "/control/halt", {method: "POST", headers: {Authorization: "Bearer " + %[2]q}}),
	]).then((results) => results.map((result) => result.status).join(" "))`, s.url, s.token))
	if got != "fulfilled rejected rejected rejected rejected" || g.called() != "" {
		t.Errorf("its requests were %s, and made the calls %q", got, g.called())
	}
}
