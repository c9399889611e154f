package gateway_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/recording"
)

// messageLog stops the gateway, and returns a session's log.
func (b *bed) messageLog(name string) string {
	fixtest.Check(b.t, b.stop())
	text, err := os.ReadFile(b.path("data/messages/" + name + ".log"))
	fixtest.Check(b.t, err)
	return string(text)
}

func TestFilesArePrivateAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	for _, version := range []fix.Version{fix.FIX42, fix.FIX44} {
		t.Run(string(version), func(t *testing.T) {
			b := prepare(t, setup{version: version, limits: `{ max = 2, per = "1h", reserve = 0 }`, venue: `logon = { password_file = "password" }`})
			b.opts.Signers = map[string]logon.Signer{"exch": func(*fix.Message) (fix.Builder, error) {
				return fix.Builder(nil).String(9000, secret), nil
			}}
			b.exch.Serve()
			b.start()
			b.exch.Expect("35=A|9000=" + secret)
			stranger := fixtest.NewClient(t, version, "ALPHA")
			stranger.Start(fixtest.Dial(t, b.FIXAddr()), password+"-mistyped")
			fixtest.Await(t, "a wrong password is refused", func() bool { return !stranger.Connected() })
			wantCount(t, stranger.Peer, "35=A", 0)

			// Passwords in a request that leaves, one that waits, a malformed one, a report and an orphan.
			alpha, user := b.client("ALPHA"), "|553=me|"+password+"|925="+secret
			alpha.Send(fixtest.Order("a")+user, "35=BE|923=left|924=3"+user, fixtest.Order("queued")+user, "35=BE|923=waits|924=3"+user,
				"35=BE|923=malformed|554"+secret)
			b.exch.Expect("923=left" + user)
			alpha.Expect("35=3")
			b.exch.Send("35=8|11=nobody's"+user, fixtest.Fill("a", "f")+user)
			alpha.Expect("17=f")
			shown := fmt.Sprint(b.Status())
			if log := b.messageLog("strategy-ALPHA"); !strings.Contains(log, "="+strings.Repeat("*", len(secret))) {
				t.Errorf("nothing is masked in\n%s", log)
			}
			if strings.Contains(shown+b.log.String(), secret) {
				t.Errorf("the status or the log shows the password: %s", shown)
			}
			fixtest.Check(t, filepath.WalkDir(b.path("data"), func(path string, entry fs.DirEntry, err error) error {
				if err != nil {
					return err
				}
				if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
					t.Errorf("%s is not private: %v, %v", path, info, err)
				}
				if content, _ := os.ReadFile(path); strings.Contains(string(content), secret) {
					t.Errorf("%s holds the password", path)
				}
				return nil
			}))
		})
	}
}

func TestMessageLogsRotateAndCanBeAudited(t *testing.T) {
	const orders = 1500
	b := run(t, setup{limits: `{ max = 500, per = "100ms" }`, top: "[message_log]\nmax_mb = 1"})
	alpha := b.client("ALPHA")
	for _, order := range fixtest.Orders("a", orders) {
		alpha.Send(order + "|58=line\nbreak" + strings.Repeat("x", 1000))
	}
	alpha.ExpectCount(orders, "39=0")
	for line := range strings.Lines(b.messageLog("venue-exch")) {
		if !strings.Contains(line, "Z in 8=FIX") && !strings.Contains(line, "Z out 8=FIX") && !strings.HasSuffix(line, " by 500/100ms of venue exch\n") {
			t.Fatalf("not a whole message: %.80q", line)
		}
	}
	files, _ := filepath.Glob(b.path("data/messages/venue-exch*"))
	rec, err := recording.Load(t.Context(), files, recording.Options{})
	fixtest.Check(t, err)
	defer rec.Close()
	if !rec.Paced {
		t.Error("the files were not recognised as a venue's log")
	}
	report, err := audit.Run(t.Context(), rec, audit.Options{Limits: []config.Limit{{Max: 500, Per: config.Duration(100 * time.Millisecond)}}})
	fixtest.Check(t, err)
	if len(files) < 2 || len(report.Sessions) != 1 || report.Sessions[0].Messages != orders || report.Breaches() != 0 {
		t.Errorf("%d files give\n%v", len(files), report)
	}
}

func TestTLSOnBothLegs(t *testing.T) {
	id := fixtest.NewIdentity(t)
	table := fmt.Sprintf("tls = { cert_file = %q, key_file = %q, ca_file = %[1]q }", id.CertFile, id.KeyFile)
	b := prepare(t, setup{listen: table, venue: table})
	b.exch.Listener = tls.NewListener(b.exch.Listener, id.TLS)
	b.exch.Serve()
	alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	alpha.Start(tls.Client(fixtest.Dial(t, b.start().FIXAddr()), id.TLS), password)
	alpha.Send(fixtest.Orders("a", 5000)...)
	alpha.ExpectCount(5000, "39=0")
}

func TestOpenRefusesAndReleases(t *testing.T) {
	b := prepare(t, setup{})
	b.opts.Signers = map[string]logon.Signer{"misspelt": nil}
	if _, err := b.open(); !errors.Is(err, gateway.ErrConfig) {
		t.Errorf("a signer for no venue gave %v", err)
	}
	b.opts.Signers = nil
	first, err := b.open()
	fixtest.Check(t, err)
	if _, err := b.open(); err == nil || !strings.Contains(err.Error(), "another gateway") {
		t.Errorf("a second gateway on the directory gave %v", err)
	}
	fixtest.Check(t, first.Close())
	if _, err := os.Stat(b.path("data/http.json")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("its address was left behind: %v", err)
	}
	if err := first.Run(t.Context()); !errors.Is(err, gateway.ErrClosed) {
		t.Errorf("Run after Close gave %v", err)
	}
	b.exch.Serve()
	b.start()
}
