package replay_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/sluice/sluice/internal/browsertest"
	"github.com/sluice/sluice/internal/replay"
	"github.com/sluice/sluice/internal/replay/report"
)

// tab shows a report. An exception on its page, or a breach of the content policy, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, found *report.Report, before ...chromedp.Action[chromedp.Void]) tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(path, []byte(written(t, found.WriteHTML)), 0o600))
	b := tab{t, browsertest.New(t)}
	browsertest.WatchConsole(b.ctx, t)
	// The reader's own zone must not move the clock times.
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kolkata"})
	must(t, err)
	b.do(append(before, chromedp.Navigate("file://"+path))...)
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	must(b.t, err)
	return result
}

// awaits waits until the script's value matches the pattern.
func (b tab) awaits(script, pattern string) {
	b.t.Helper()
	poll := chromedp.Poll[chromedp.Void](fmt.Sprintf("new RegExp(%q).test(%s)", "^"+pattern+"$", script), chromedp.WithPollingTimeout(20*time.Second))
	if err := chromedp.Do(b.ctx, poll); err != nil {
		b.t.Fatalf("%s: want %s, got %s (%v)", script, pattern, b.eval(script), err)
	}
}

// onChart returns the point that lies a share of the way across the first chart.
func (b tab) onChart(share float64) (x, y float64) {
	b.t.Helper()
	b.eval(`document.querySelector("figure").scrollIntoView({ block: "center" })`)
	_, err := fmt.Sscanf(b.eval(fmt.Sprintf(`(({ x, y, width }) => [x + %f * width, y + 40])(document.querySelector(".u-over").getBoundingClientRect())`, share)), "%f,%f", &x, &y)
	must(b.t, err)
	return x, y
}

const (
	shown = `document.querySelector("#shown").textContent`
	// values are those under the pointer, for each chart.
	values = `[...document.querySelectorAll(":not(#close-up) > .uplot .u-legend")].map((legend) => [...legend.querySelectorAll(".u-value")].map((v) => v.textContent).join(" ")).join("; ")`
	// widestSent is the most pixels in one row of the first chart that have the colour of what was sent.
	widestSent = `((canvas) => {
		const row = canvas.getContext("2d").getImageData(0, canvas.height - 32, canvas.width, 1).data;
		return row.filter((red, i) => i % 4 === 0 && row[i + 3] > 100 && row[i + 2] > red + 80).length;
	})(document.querySelector("canvas"))`
	// unreadable lists what is cut off, tiny or, for a chart, squeezed or narrow.
	unreadable = `[...document.querySelectorAll("h1, p, td, figcaption, canvas, .u-legend, nav button")].filter((e) => {
		const { left, right, width } = e.getBoundingClientRect();
		const page = document.documentElement.clientWidth;
		return e.checkVisibility() && (left < 0 || right > page + 0.5 || e.scrollWidth > width + 1 && e.clientWidth > 0 ||
			parseFloat(getComputedStyle(e).fontSize) < 11 ||
			e.tagName === "CANVAS" && (Math.abs(e.width / devicePixelRatio - width) > 1 || width < 0.85 * page));
	}).map((e) => e.tagName + " " + e.textContent)`
)

func TestChartsZoomAndShowTheValuesUnderThePointer(t *testing.T) {
	found, _ := play(t, load(t, anHour()), replay.Options{Limits: limits(t, "10/1s"), Charts: true})
	b := open(t, found)
	const wholeRun = "09:30:00.000 to 10:30:00.050"
	b.awaits(shown, wholeRun)
	b.awaits(widestSent+" < 60", "true")

	b.do(chromedp.Click(chromedp.CSS("#moments .strong button")))
	b.awaits(shown, "09:47:09.000 to 09:47:14.000")
	b.awaits(widestSent+" > 300", "true")
	point := func(share float64) {
		x, y := b.onChart(share)
		b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	}
	point(0.1)
	b.awaits(values, `09:47:09.\d+ 0 0 10; \S+ 0 0 0; \S+ 0 0; \S+ 0`)
	point(0.36)
	b.awaits(values, `09:47:10.[78]\d+ 91 10 10; \S+ 2 0 0; \S+ 0 0; \S+ 79`)
	point(0.7)
	b.awaits(values, `09:47:12.[45]\d+ 0 0 10; \S+ 0 69 0; \S+ 0 0; \S+ 0`)

	from, y := b.onChart(0.25)
	to, _ := b.onChart(0.55)
	b.do(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, from, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, to, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, to, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
	b.awaits(shown, `09:47:10.2\d+ to 09:47:11.7\d+`)
	b.do(chromedp.MouseClickXY(to, y, chromedp.ClickCount(2)))
	b.awaits(shown, wholeRun)
	b.do(chromedp.Click(chromedp.CSS("#closer")), chromedp.Click(chromedp.CSS("#later")))
	b.awaits(shown, "10:00:00.025 to 10:30:00.050")
}

// crowded has every table, and long names.
func crowded(t *testing.T) *report.Report {
	found, _ := play(t, load(t, ""), replay.Options{Config: loadConfig(t, twoVenues), Compare: limits(t, "90/1s"), FindLimit: time.Second, Charts: true})
	found.Inputs = []string{strings.Repeat("long", 40) + ".log"}
	found.Strategies[0].Name = strings.Repeat("LONG", 30)
	found.Strategies[0].Expired = 1_234_567
	return found
}

func TestOnAPhone(t *testing.T) {
	b := open(t, crowded(t), chromedp.EmulateViewport(390, 844, chromedp.EmulateScale(2), chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.awaits(`[innerWidth, document.documentElement.scrollWidth]`, "390,390")
	b.awaits(unreadable, "")
	b.awaits(`getComputedStyle(document.querySelector("#outcomes td:nth-child(5)"), "::before").content`, `"expired"`)
	b.do(chromedp.TapXY(b.onChart(0.5)))
	b.awaits(values, `09:30:(29|3).*`)
}

func TestOnPaper(t *testing.T) {
	b := open(t, crowded(t))
	b.eval(`addEventListener("beforeprint", () => { window.printed = document.querySelector("canvas").width })`)
	_, err := chromedp.Run(b.ctx, chromedp.PrintToPDF())
	must(t, err)
	b.awaits(`[printed, document.querySelector("canvas").width > 900]`, "680,true")

	const a4WithinMargins = 688
	_, err = chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	must(t, err)
	b.do(chromedp.EmulateViewport(a4WithinMargins, 1000))
	b.eval(`dispatchEvent(new Event("beforeprint"))`)
	b.awaits(unreadable, "")
	b.awaits(`["#outcomes thead", "#close-up canvas", "nav button"].map((part) => document.querySelector(part).checkVisibility())`, "true,true,false")
}

func TestThePageStandsAloneAndShowsNamesAsText(t *testing.T) {
	const sender, target, file = "<script>document.write('run')</script>", `</script>"><img/>`, "<!--<b>.log"
	var log string
	for i := range 30 {
		log += fmt.Sprintf("8=FIX.4.4|9=0|35=D|34=%d|49=%s|52=20240102-09:30:0%d|56=%s|11=%d|55=<script>|54=1|38=1|40=1|10=000|\n", i+1, sender, i/10, target, i)
	}
	found, _ := play(t, load(t, log), replay.Options{Limits: limits(t, "8/1s"), Charts: true})
	found.Inputs = []string{file}
	b := open(t, found)
	text := b.eval("document.body.innerText")
	for _, want := range []string{sender, "Rate against 8/1s of venue " + target, "Replay of " + file, "Netted: an order and its cancel"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q:\n%s", want, text)
		}
	}
	b.awaits(`["script", "canvas", "img, link, [src], [href]"].map((kind) => document.querySelectorAll(kind).length)`, "2,5,0")
}
