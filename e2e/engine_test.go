package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
)

func TestOpenRefusesAReplacedEngineUnlessAllowed(t *testing.T) {
	t.Parallel()
	const engine = "github.com/quickfixgo/quickfix"
	site := newSite(t, fixtest.Listen(t).Addr().String())
	output := func(cmd *exec.Cmd) string {
		t.Helper()
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join("..", name))
		fixtest.Check(t, err)
		fixtest.Check(t, os.WriteFile(filepath.Join(site.dir, name), text, 0o600))
	}
	modFile := filepath.Join(site.dir, "go.mod")
	source := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", engine))
	output(exec.Command("go", "mod", "edit", "-replace", engine+"="+source, modFile))
	output(exec.Command("go", "build", "-modfile", modFile, "-o", site.dir, "./testdata/embedder"))

	embedder := exec.Command(filepath.Join(site.dir, "embedder"))
	embedder.Dir = site.dir
	embedder.Env = append(os.Environ(), "ALPHA_PASSWORD="+secret)
	got := output(embedder)
	for _, want := range []string{"allowed false: this program links the FIX engine " + source, "AllowUntestedEngine", "allowed true: <nil>"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}
