package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// copied returns a site with a copy of this one's files.
func (s site) copied() site {
	other := site{s.t, s.t.TempDir(), s.venue}
	fixtest.Check(s.t, os.CopyFS(other.dir, os.DirFS(s.dir)))
	return other
}

// command runs sluice on the site's data_dir.
func (s site) command(args ...string) (string, error) {
	out, err := exec.Command(built("sluice"), append(args, "--data-dir", filepath.Join(s.dir, "data"))...).CombinedOutput()
	return string(out), err
}

func TestACopyOfARunningGatewayNeitherStartsNorReachesIt(t *testing.T) {
	t.Parallel()
	original := newSite(t, fixtest.NewVenue(t, fix.FIX44).Serve().Addr())
	alpha := original.start().client("ALPHA")
	backup := original.copied()

	refused := backup.launch()
	refused.wantExit(1)
	refused.await(`is a copy of .*, where a gateway is running`)
	if out, err := backup.command("halt"); err == nil || !strings.Contains(out, "a copy of another gateway's data_dir") {
		t.Errorf("a halt on the copy: %v: %s", err, out)
	}
	alpha.Send(fixtest.Order("not-halted"))
	alpha.Expect("11=not-halted|39=0")
	if out, err := original.command("halt"); err != nil {
		t.Errorf("a halt on the original: %v: %s", err, out)
	}
}
