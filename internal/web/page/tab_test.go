package page_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sluice/sluice/internal/browsertest"
	"github.com/sluice/sluice/internal/fixtest"
)

// screen is the size of a browser's window.
type screen struct {
	name          string
	width, height int64
}

var (
	desktop = screen{"desktop", 1280, 900}
	phone   = screen{"phone", 390, 844}
)

func onEachScreen(t *testing.T, test func(*testing.T, screen)) {
	for _, s := range []screen{desktop, phone} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// tab is a browser's tab.
type tab struct {
	t      *testing.T
	ctx    context.Context
	screen screen
}

func (s screen) open(t *testing.T, url string, options ...chromedp.ExecAllocatorOption) tab {
	t.Helper()
	b := tab{t, browsertest.New(t, options...), s}
	browsertest.WatchConsole(b.ctx, t)
	var device []chromedp.EmulateViewportOption
	if s == phone {
		device = append(device, chromedp.EmulateMobile, chromedp.EmulatePortrait)
	}
	b.do(chromedp.EmulateViewport(s.width, s.height, device...), chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	fixtest.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// click presses each element in turn with the mouse, having scrolled it clear of the bars.
func (b tab) click(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		b.sees(selector)
		b.eval(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "start"}), ""`, selector))
		b.do(chromedp.Click(chromedp.CSS(selector)))
	}
}

// enter replaces the text of a field.
func (b tab) enter(selector, text string) {
	b.t.Helper()
	b.sees(selector)
	b.eval(fmt.Sprintf(`document.querySelector(%q).select(), ""`, selector))
	b.do(chromedp.SendKeys(chromedp.CSS(selector), kb.Backspace+text))
}

// choose picks an option of a list.
func (b tab) choose(selector, value string) {
	b.t.Helper()
	b.sees(selector)
	b.eval(fmt.Sprintf(`{
		const list = document.querySelector(%q);
		list.value = %q;
		list.dispatchEvent(new Event("input"));
		list.value;
	}`, selector, value))
}

func (b tab) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	fixtest.Check(b.t, err)
	return result
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, chromedp.Poll[chromedp.Void](expression)); err != nil {
		b.t.Fatalf("waiting for %s: %v. The page shows:\n%s", expression, err, b.eval("document.body.innerText"))
	}
}

// sees waits until an element is visible and shows every part.
func (b tab) sees(selector string, parts ...string) {
	b.t.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	shows := element + "?.checkVisibility()"
	for _, part := range parts {
		shows += fmt.Sprintf(" && %s.innerText.includes(%q)", element, part)
	}
	b.until(shows)
}

// lists waits until the texts of the elements, joined by spaces, match a pattern from end to end.
func (b tab) lists(selector, pattern string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`/^%s$/.test([...document.querySelectorAll(%q)].map((e) => e.textContent).join(" "))`, pattern, selector))
}

// photograph leaves a picture of the page, which go test -artifacts keeps.
func (b tab) photograph(name string) {
	b.t.Helper()
	b.eval(`scrollTo(0, 0), ""`)
	b.keep(name, chromedp.FullScreenshot(100))
}

// photographScreen leaves a picture of what is on the screen.
func (b tab) photographScreen(name string) {
	b.t.Helper()
	b.keep(name, chromedp.CaptureScreenshot())
}

func (b tab) keep(name string, screenshot chromedp.Action[[]byte]) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, screenshot)
	fixtest.Check(b.t, err)
	fixtest.Check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+"-"+b.screen.name+".png"), picture, 0o600))
}

// Selectors that many tests use.
const (
	confirm       = "#confirm .primary"
	notice        = "#actions .notice" // the latest
	dismiss       = "#actions .notice button"
	strategyNames = "#strategies .more"
	orderIDs      = `#orders [data-field="cl_ord_id"]`
)

func strategy(name string) string { return fmt.Sprintf(`#strategies [data-key=%q]`, name) }

func field(name string) string { return fmt.Sprintf(` [data-field=%q]`, name) }
