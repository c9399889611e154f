package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// moveInQuickFIX follows the page's steps with a client that sends no password, and has orders resting. It
// runs in the namespace, where the usual ports are free.
func moveInQuickFIX(t *testing.T) {
	t.Parallel()
	n := newcomer{t, t.TempDir(), os.Getenv(binEnv)}
	launch(t, n.command("sluice sim --client FIRM --client OTHER")).await(`address=`)
	settings := filepath.Join(n.dir, "strategy.cfg")
	writeSettings(t, settings, fix.FIX44,
		"ConnectionType=initiator\nSenderCompID=FIRM\nTargetCompID=EXCH\nSocketConnectHost=127.0.0.1\nSocketConnectPort=9878\nFileStorePath=store")
	strategy := runQuickFIX(t, settings)
	strategy.await("logon\n")
	for _, id := range []string{"a", "b", "c", "d"} {
		strategy.send(fixtest.Order(id))
		strategy.expect("11="+id, "39=0")
	}
	strategy.kill()
	sell := func() { n.run(`sluice send --config other/sluice.toml ALPHA "35=D|55=ABC|54=2|38=10|40=1"`) }
	startCounterparty(t, n)
	sell() // fills a, while nobody is connected

	steps := codeBlocks(t, "docs/moving-in.md", "sh")
	for line := range strings.Lines(strings.TrimSpace(steps[0] + steps[1])) {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case strings.HasSuffix(line, "&"):
			launch(t, n.command(strings.TrimSuffix(line, "&")))
		default:
			changes := regexp.MustCompile(`(?m)^  \w+=.*\n`).FindAllString(n.run(line), -1)
			text := read(t, settings) + strings.ReplaceAll(strings.Join(changes, ""), " ", "")
			fixtest.Check(t, os.WriteFile(settings, []byte(text), 0o600))
		}
	}

	strategy = runQuickFIX(t, settings)
	strategy.expect("11=a", "39=2")
	sell()
	strategy.expect("11=b", "39=2")
	n.run("sluice halt --cancel")
	strategy.expect("39=4", "41=c")
	strategy.expect("39=4", "41=d")
	if out := n.run("sluice orders adopt"); !strings.Contains(out, "Open orders found: 0") {
		t.Errorf("orders rest after the halt:\n%s", out)
	}
}

// startCounterparty runs another firm's gateway at the same exchange.
func startCounterparty(t *testing.T, n newcomer) {
	other := newcomer{t, filepath.Join(n.dir, "other"), n.bin}
	fixtest.Check(t, os.Mkdir(other.dir, 0o700))
	other.run("sluice init")
	other.configure(`:988[01]"`, `:0"`)
	other.configure(`"FIRM"`, `"OTHER"`)
	launch(t, other.command("sluice run")).await(`logged on" venue=`)
}
