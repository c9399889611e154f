package e2e

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/http"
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

const (
	secret   = "correct-horse"
	password = "554=" + secret
	// binEnv names the directory of built programs, for a test that runs itself again.
	binEnv     = "SLUICE_E2E_BIN"
	usualLimit = `{ max = 50, per = "1s" }`
)

//go:embed testdata/sluice.toml
var usualConfig string

func built(program string) string { return filepath.Join(os.Getenv(binEnv), program) }

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	if os.Getenv(binEnv) == "" {
		dir, err := os.MkdirTemp("", "sluice-e2e")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		if out, err := exec.Command("go", "build", "-o", dir, "../cmd/sluice").CombinedOutput(); err != nil {
			fmt.Printf("%v\n%s", err, out)
			return 1
		}
		_ = os.Setenv(binEnv, dir)
	}
	return fixtest.RunWide(m)
}

// site is a directory with a configuration, in which the gateway can run again and again.
type site struct {
	t          *testing.T
	dir, venue string
}

func newSite(t *testing.T, venue string, changes ...string) site {
	s := site{t, t.TempDir(), venue}
	s.configure(changes...)
	return s
}

// configure writes the usual configuration with free ports, and with pairs of old and new text.
func (s site) configure(changes ...string) {
	changes = append(changes, ":9880", ":0", ":9881", ":0", "127.0.0.1:9878", s.venue)
	fixtest.Check(s.t, os.WriteFile(filepath.Join(s.dir, "sluice.toml"), []byte(strings.NewReplacer(changes...).Replace(usualConfig)), 0o600))
}

// strategyKey is a change that adds lines after the strategy's.
func strategyKey(lines string) []string {
	return []string{`"ALPHA_PASSWORD"`, `"ALPHA_PASSWORD"` + "\n" + lines}
}

// process is a running program, which is killed when the test ends.
type process struct {
	*exec.Cmd
	t         *testing.T
	log       *fixtest.Log
	exited    chan struct{}
	fix, http string
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	p := &process{Cmd: cmd, t: t, log: fixtest.NewLog(t), exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p.log, p.log
	fixtest.Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // status reads the outcome
		close(p.exited)
	}()
	t.Cleanup(p.kill)
	return p
}

// launch starts the gateway, behind a wrapper command if one is given.
func (s site) launch(wrapper ...string) *process {
	args := append(wrapper, built("sluice"), "run", "--config", "sluice.toml") //nolint:gocritic // wrapper is ours
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "ALPHA_PASSWORD="+secret)
	return launch(s.t, cmd)
}

// start launches the gateway, and waits until orders can leave.
func (s site) start(wrapper ...string) *process {
	s.t.Helper()
	p := s.launch(wrapper...)
	addresses := p.await(`gateway started.* fix=(\S+) http=(\S+)\n`)
	p.fix, p.http = addresses[1], addresses[2]
	awaitReady(s.t, p.http)
	return p
}

func awaitReady(t *testing.T, address string) {
	t.Helper()
	fixtest.Await(t, "the gateway is ready", func() bool {
		response, err := http.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// await waits for output that matches a pattern, and returns the match and its groups.
func (p *process) await(pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	fixtest.Await(p.t, "the output has "+pattern, func() bool {
		match = re.FindStringSubmatch(p.log.String())
		return match != nil
	})
	return match
}

func (p *process) client(name string) fixtest.Client {
	p.t.Helper()
	return fixtest.NewClient(p.t, fix.FIX44, name).LogOn(p.fix, password)
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.exited
}

func (p *process) signal(s syscall.Signal) { fixtest.Check(p.t, p.Process.Signal(s)) }

func (p *process) wantExit(status int) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), fixtest.Patience)
	defer cancel()
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.t.Fatal("the process does not end")
	}
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Errorf("the exit status is %d, want %d", got, status)
	}
}

func (p *process) awaitMetric(line string) {
	p.t.Helper()
	fixtest.Await(p.t, "the metrics have "+line, func() bool {
		response, err := http.Get("http://" + p.http + "/metrics")
		fixtest.Check(p.t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return strings.Contains(string(text), "\n"+line+"\n")
	})
}
