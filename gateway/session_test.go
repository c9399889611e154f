package gateway_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

func TestVenuesNextExpectedProvesThatOrderNeverArrived(t *testing.T) {
	b := prepare(t, setup{engine: "EnableNextExpectedMsgSeqNum = true"})
	b.exch.GivesNextExpected = true
	b.exch.Serve()
	alpha := b.start().client("ALPHA")
	b.exch.Expect("35=A|789=1")
	alpha.place("open")
	b.loseOrder(alpha, "lost", func() { b.exch.Frames(fixtest.Fill("open", "missed")) })
	if text := alpha.Expect("11=lost|39=8").Field(fix.Text); !strings.HasPrefix(text, string(status.NotReceived)) {
		t.Errorf("the reject says %q", text)
	}
	alpha.Expect("17=missed")
	alpha.place("next")
	wantCount(t, b.exch.Peer, "11=lost", 0)
}

func TestQuotedSecretsReachNoStatusLogOrFile(t *testing.T) {
	const key = "key-from-the-signer"
	b := prepare(t, setup{venue: `logon = { fields = { 1 = "PORTFOLIO-7" } }`})
	b.opts.Signers = map[string]logon.Signer{"exch": func(*fix.Message) (fix.Builder, error) {
		return fix.Builder(nil).String(9000, key), nil
	}}
	b.exch.Serve()
	alpha := b.start().client("ALPHA")
	quote := "|58=" + strings.ReplaceAll(string(b.exch.Expect("35=A").Bytes()), "\x01", "^") + " and " + secret
	alpha.place("a")
	alpha.Send(fixtest.Order("b") + "|58=" + secret)
	alpha.Expect("11=b")
	b.exch.Send("35=1|112=" + key)
	b.exch.Expect("35=0|112=" + key)
	b.exch.Send("35=8|11=nobody's"+quote, fixtest.Fill("a", "f")+"|1=PORTFOLIO-7"+quote, "35=3|45=1"+quote, "35=5"+quote)
	report := alpha.Expect("17=f|1=PORTFOLIO-7")
	fixtest.Await(t, "the Logout is shown", func() bool { return strings.Contains(b.Status().Venues[0].Session.LastLogout, "9000=***") })
	shown, err := json.Marshal(b.Status())
	fixtest.Check(t, err)
	fixtest.Check(t, b.stop())

	places := map[string]string{"the report": string(report.Bytes()), "the status": string(shown), "the log": b.log.String()}
	fixtest.Check(t, filepath.WalkDir(b.path("data"), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a directory has none
		places[path] = string(content)
		return err
	}))
	for place, content := range places {
		if strings.Contains(content, key) || strings.Contains(content, secret) {
			t.Errorf("%s holds a secret", place)
		}
	}
}
