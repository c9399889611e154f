package replay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sluice/sluice/internal/browsertest"
	"github.com/sluice/sluice/internal/replay"
)

func TestReportInABrowser(t *testing.T) {
	const sender, target = "<script>document.write('run')</script>", `"><img/>`
	var log string
	for i := range 30 {
		log += fmt.Sprintf("8=FIX.4.4|9=0|35=D|34=%d|49=%s|52=20240102-09:30:0%d|56=%s|11=%d|55=<script>|54=1|38=1|40=1|10=000|\n", i+1, sender, i/10, target, i)
	}
	report, _ := play(t, load(t, log), replay.Options{Limits: limits(t, "8/1s"), Compare: limits(t, "9/1s"), Charts: true})
	path := filepath.Join(t.TempDir(), "report.html")
	file, err := os.Create(path)
	must(t, err)
	must(t, report.WriteHTML(file))
	must(t, file.Close())

	browser := browsertest.New(t)
	must(t, chromedp.Do(browser, chromedp.Navigate("file://"+path)))
	eval := func(script string) string {
		result, err := chromedp.Run(browser, chromedp.Evaluate[string]("String("+script+")"))
		must(t, err)
		return result
	}
	text := eval("document.body.innerText")
	for _, want := range []string{sender, "Rate at " + target + " against 8/1s", "0 breaches", "refused 6 messages", "9/1s", "requests waiting"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q:\n%s", want, text)
		}
	}
	for script, want := range map[string]string{
		`document.title`: "Sluice replay",
		`document.querySelectorAll("script, img, link, [src], [href]").length`:                         "0",
		`[...document.querySelectorAll("svg")].map((svg) => svg.getBoundingClientRect().height > 150)`: "true,true,true",
		`document.documentElement.scrollWidth <= innerWidth`:                                           "true",
		// The sent rate reaches the limit's line, and the offered rate rises above it.
		`(([offered, sent, limit]) => offered > limit && Math.abs(sent - limit) < 0.01)(["fill:#B9C0C9", "fill:#1F6FD0", "stroke:#C62828"].map(
			(style) => document.querySelector("path[style*='" + style + "']").getBBox()).map((box) => box.y + box.height))`: "true",
	} {
		if got := eval(script); got != want {
			t.Errorf("%s: want %s, got %s", script, want, got)
		}
	}
}
