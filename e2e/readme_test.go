package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// checkout is the root of the repository.
const checkout = ".."

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	fixtest.Check(t, err)
	return string(text)
}

// codeBlocks returns a page's fenced blocks in a language, of which there must be some.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, checkout, page), -1) {
		blocks = append(blocks, match[1])
	}
	if blocks == nil {
		t.Fatalf("%s has no block of %s", page, language)
	}
	return blocks
}

// newcomer types commands in an empty directory. Those for the go tool run in the checkout.
type newcomer struct {
	t        *testing.T
	dir, bin string
}

func (n newcomer) command(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", "exec "+line)
	cmd.Dir, cmd.Env = n.dir, append(os.Environ(), "GOBIN="+n.bin, "PATH="+n.bin+":"+os.Getenv("PATH"))
	if strings.HasPrefix(line, "go ") {
		cmd.Dir = checkout
	}
	return cmd
}

func (n newcomer) run(line string) string {
	n.t.Helper()
	return succeed(n.t, n.command(line))
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// configure replaces each match of a pattern in the file that init wrote.
func (n newcomer) configure(pattern, with string) {
	text := regexp.MustCompile(pattern).ReplaceAllString(read(n.t, n.dir, "sluice.toml"), with)
	fixtest.Check(n.t, os.WriteFile(filepath.Join(n.dir, "sluice.toml"), []byte(text), 0o600))
}

// simulate starts the exchange. It moves that and the gateway to free ports, since the usual ones may be taken.
func (n newcomer) simulate(line string) *process {
	p := launch(n.t, n.command(line+" --listen 127.0.0.1:0"))
	n.configure(`(?m)^address = ".*"`, fmt.Sprintf("address = %q", p.await(`address=(\S+) `)[1]))
	n.configure(`:988[01]"`, `:0"`)
	return p
}

// trade starts the gateway, has an order acknowledged, and stops it. It returns the report.
func (n newcomer) trade(line, id string) fixtest.Message {
	p := launch(n.t, n.command(line))
	address := p.await(`gateway started.* fix=(\S+) `)[1]
	p.await(`logged on" venue=`)
	login := "141=Y|554=" + strings.TrimSpace(read(n.t, n.dir, "alpha.password"))
	client := fixtest.NewClient(n.t, fix.FIX44, "ALPHA").LogOn(address, login)
	client.Send(fixtest.Order(id))
	report := client.Expect("35=8|39=0|11=" + id)
	p.signal(syscall.SIGINT)
	p.wantExit(0)
	return report
}

func TestCommandsOfTheReadme(t *testing.T) {
	t.Parallel()
	n := newcomer{t, t.TempDir(), t.TempDir()}
	var answers string
	for line := range strings.Lines(strings.Join(codeBlocks(t, "README.md", "sh"), "")) {
		line, comment, _ := strings.Cut(line, "#")
		switch line = strings.TrimSpace(line); {
		case line == "" || strings.HasPrefix(line, "go test"):
		case strings.HasPrefix(line, "sluice sim"):
			venue := regexp.MustCompile(`(?m)^address = (".*")`).FindStringSubmatch(read(t, n.dir, "sluice.toml"))[1]
			if !strings.Contains(n.run("sluice sim --help"), "default "+venue) {
				t.Errorf("the exchange does not listen on %s", venue)
			}
			n.simulate(strings.TrimSuffix(line, "&"))
		case strings.HasPrefix(line, "sluice run"):
			for _, address := range regexp.MustCompile(`[\d.]+:\d+`).FindAllString(comment, -1) {
				if !strings.Contains(read(t, checkout, "config/sample.toml"), address) {
					t.Errorf("the gateway does not listen on %s", address)
				}
			}
			launch(t, n.command(strings.TrimSuffix(line, "&")))
		case strings.HasPrefix(line, "sluice send"):
			answers = n.run(line)
		default:
			n.run(line)
		}
	}
	if !strings.Contains(answers, "Filled") || !strings.Contains(answers, "traded 10 at 1.50") {
		t.Errorf("the README does not end with a fill:\n%s", answers)
	}
}

func TestTheGatewayOutlivesTheSimulator(t *testing.T) {
	t.Parallel()
	n := newcomer{t, t.TempDir(), os.Getenv(binEnv)}
	n.run("sluice init")
	var reports []fixtest.Message
	for _, id := range []string{"before", "after"} {
		venue := n.simulate("sluice sim")
		reports = append(reports, n.trade("sluice run", id))
		venue.kill()
	}
	for _, tag := range []fix.Tag{fix.OrderID, fix.ExecID} {
		if id := reports[0].Field(tag); id == reports[1].Field(tag) {
			t.Errorf("both reports have %d=%s", tag, id)
		}
	}
}

// TestAnotherModule builds the docs' programs outside the checkout, and looks in their output for
// what their comments promise.
func TestAnotherModule(t *testing.T) {
	t.Parallel()
	const module = "github.com/sluice/sluice"
	n := newcomer{t, t.TempDir(), os.Getenv(binEnv)}
	n.run("sluice init")
	n.configure(`\z`, "embedded = true\n")
	n.simulate("sluice sim")

	embedder := codeBlocks(t, "docs/embedding.md", "go")[0]
	limiter := fmt.Sprintf(`package main
		import ("fmt"; "time"; "%s/ratelimit")
		func main() {
			var ts time.Duration
			%s
			fmt.Println(accepted, err)
		}`, module, codeBlocks(t, "README.md", "go")[0])
	// With the checkout's own requirements, nothing needs to be fetched.
	files := map[string]string{"go.mod": read(t, checkout, "go.mod"), "go.sum": read(t, checkout, "go.sum"), "embedder.go": embedder, "limiter.go": limiter}
	for name, text := range files {
		fixtest.Check(t, os.WriteFile(filepath.Join(n.dir, name), []byte(text), 0o600))
	}
	goTool := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir = n.dir
		return succeed(t, cmd)
	}
	root, err := filepath.Abs(checkout)
	fixtest.Check(t, err)
	goTool("mod", "edit", "-module=example.com/desk", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)

	if out := goTool("run", "limiter.go"); out != "50 <nil>\n" {
		t.Errorf("the limiter gives %q", out)
	}
	out, promises := goTool("run", "embedder.go"), regexp.MustCompile(`fmt\.Print.* // (.*\n)`).FindAllStringSubmatch(embedder, -1)
	if promises == nil {
		t.Error("the program promises no output")
	}
	for _, promise := range promises {
		if !strings.Contains(out, promise[1]) {
			t.Errorf("want %q in\n%s", promise[1], out)
		}
	}
}
