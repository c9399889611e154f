package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// unitRestarts applies the sample unit's settings to a process that has ended, as systemd.service(5)
// describes them.
func unitRestarts(t *testing.T, p *process) bool {
	t.Helper()
	unit, err := os.ReadFile("../deploy/sluice.service")
	fixtest.Check(t, err)
	if !strings.Contains(string(unit), "\nRestart=on-failure\n") {
		t.Fatal("this test knows only Restart=on-failure")
	}
	prevented := strings.Fields(string(regexp.MustCompile(`\nRestartPreventExitStatus=(.*)`).FindSubmatch(unit)[1]))
	end := p.ProcessState.Sys().(syscall.WaitStatus)
	if end.Signaled() {
		clean := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE}
		return !slices.Contains(clean, end.Signal())
	}
	return end.ExitStatus() != 0 && !slices.Contains(prevented, fmt.Sprint(end.ExitStatus()))
}

// buildWithFaults builds the command with testdata/faults.go added.
func buildWithFaults(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	overlay := filepath.Join(dir, "overlay.json")
	fixtest.Check(t, os.WriteFile(overlay, []byte(`{"Replace": {"../cmd/sluice/faults.go": "testdata/faults.go"}}`), 0o600))
	if out, err := exec.Command("go", "build", "-overlay", overlay, "-o", dir, "../cmd/sluice").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "sluice")
}

func TestTheUnitRestartsAGatewayThatCrashed(t *testing.T) {
	t.Parallel()
	faulty := buildWithFaults(t)
	site := newSite(t, fixtest.NewVenue(t, fix.FIX44).Serve().Addr())
	for _, c := range []struct {
		program, fault string
		signal         syscall.Signal
		output         string
	}{
		{faulty, "panic", syscall.SIGUSR1, "panic: a fault"},
		{faulty, "unlock", syscall.SIGUSR1, "fatal error: sync: unlock of unlocked mutex"},
		{faulty, "recursion", syscall.SIGUSR1, "fatal error: stack overflow"},
		{built("sluice"), "", syscall.SIGSEGV, "SIGSEGV: segmentation violation"},
	} {
		cmd := exec.Command("sh", "-c", `ulimit -c "$(ulimit -H -c)" && exec "$0" run`, c.program)
		cmd.Dir = site.dir
		cmd.Env = append(os.Environ(), "ALPHA_PASSWORD="+secret, "FAULT="+c.fault, "GOTRACEBACK=")
		gateway := launch(t, cmd)
		gateway.await("gateway started")
		gateway.signal(c.signal)
		gateway.await(c.output)
		<-gateway.exited
		if !unitRestarts(t, gateway) {
			t.Errorf("after %q, %s is not restarted", c.output, gateway.ProcessState)
		}
		if cores, _ := filepath.Glob(filepath.Join(site.dir, "core*")); cores != nil {
			t.Errorf("after %q, the passwords are in %s", c.output, cores)
		}
	}
}

func TestTheUnitDoesNotRestartAWrongConfiguration(t *testing.T) {
	t.Parallel()
	gateway := newSite(t, "127.0.0.1:1", "max = 50", "most = 50").launch()
	gateway.wantExit(2)
	if unitRestarts(t, gateway) {
		t.Error("it is restarted")
	}
}
