package gateway_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	webclient "github.com/sluice/sluice/internal/web/client"
)

const gamma = "[[strategy]]\nname = \"GAMMA\"\nno_password = true\n"

// reload writes the file again, and demands a list of changes.
func (b *bed) reload(changes ...string) {
	b.t.Helper()
	b.write()
	fixtest.Check(b.t, b.Reload())
	if got := b.Status().ReloadChanges; !slices.Equal(got, changes) {
		b.t.Errorf("the changes are %q, want %q", got, changes)
	}
}

func (b *bed) lists(name string) bool {
	return slices.ContainsFunc(b.Status().Strategies, func(s status.Strategy) bool { return s.Name == name })
}

func TestReloadAddsAndRemovesStrategies(t *testing.T) {
	b := run(t, setup{alpha: "\n"})
	beta := b.client("BETA")
	b.alpha = gamma // between the others, which keep their places
	b.reload(`strategy "GAMMA": added`)
	added := fixtest.NewClient(t, fix.FIX44, "GAMMA").LogOn(b.FIXAddr(), "553=anyone")
	added.Send(fixtest.Order("g"))
	added.Expect("11=g|39=0")
	beta.place("b1")

	b.alpha = "\n"
	b.write()
	if err := b.Reload(); err == nil || !strings.Contains(err.Error(), "open orders (1)") || !b.lists("GAMMA") {
		t.Fatalf("removing a strategy that has an order gives %v", err)
	}
	added.Cut()
	fixtest.Check(t, b.Cancel("GAMMA", "g"))
	fixtest.Await(t, "the order has ended", func() bool {
		_, open, _ := b.Orders(status.Scope{Strategy: "GAMMA"}, false, 1)
		return open == 0
	})
	b.reload(`strategy "GAMMA": removed`)
	beta.place("b2")
	if b.lists("GAMMA") || len(beta.Received("35=5"))+len(b.exch.Received("35=5")) > 0 {
		t.Error("the strategy is still listed, or another session was logged out")
	}

	// A later run, which starts without it, still has its numbers, its report and its IDs.
	b.restart()
	b.alpha = gamma
	b.reload(`strategy "GAMMA": added`)
	added.LogOn(b.FIXAddr(), "553=anyone")
	added.Expect("41=g|39=4")
	added.Send(fixtest.Order("g"), fixtest.Order("h"))
	added.Expect("11=h|39=0")
	wantCount(t, b.exch.Peer, "35=D|11=g", 1)

	fixtest.Check(t, b.Halt(status.Scope{Strategy: "GAMMA"}, true))
	added.Expect("41=h|39=4")
	b.alpha = "\n"
	b.reload(`strategy "GAMMA": removed`)
	added.Expect("35=5")
	b.alpha = gamma
	b.reload(`strategy "GAMMA": added`)
	added.Cut()
	added.LogOn(b.FIXAddr(), "553=anyone")
	added.Send(fixtest.Order("i"))
	added.Expect("11=i|39=8") // its halt has stayed too
}

func TestReloadReadsPasswordsAgain(t *testing.T) {
	b := run(t, setup{venue: `logon.password_file = "password"`})
	alpha := b.client("ALPHA")
	b.reload()
	fixtest.Check(t, os.WriteFile(b.path("password"), []byte("battery-staple\n"), 0o600))
	b.reload(
		`venue "exch": a new password or secret, from its next logon`,
		`strategy "ALPHA": a new password, from its next logon`,
		`strategy "BETA": a new password, from its next logon`,
	)
	alpha.place("a")
	fixtest.NewClient(t, fix.FIX44, "BETA").Start(fixtest.Dial(t, b.FIXAddr()), password)
	fixtest.Await(t, "the old password is refused", func() bool { return b.Status().Strategies[1].Session.RefusedLogons == 1 })
	fixtest.NewClient(t, fix.FIX44, "BETA").LogOn(b.FIXAddr(), "554=battery-staple")
	b.exch.Cut()
	b.exch.Expect("35=A|554=battery-staple")

	fixtest.Check(t, os.Remove(b.path("password")))
	if err := b.Reload(); err == nil || strings.Contains(b.log.String(), "battery-staple") {
		t.Errorf("a reload without the password gives %v, or the log has it", err)
	}
}

func TestReloadReadsCertificatesAgain(t *testing.T) {
	first, second := fixtest.NewIdentity(t), fixtest.NewIdentity(t)
	b := prepare(t, setup{})
	b.listen = fmt.Sprintf("tls = { cert_file = %q, key_file = %q }", first.CertFile, first.KeyFile)
	b.exch.Serve()
	b.start()
	operator, err := webclient.Connect(b.path("data"))
	fixtest.Check(t, err)

	fixtest.Check(t, os.Rename(second.CertFile, first.CertFile))
	fixtest.Check(t, os.Rename(second.KeyFile, first.KeyFile))
	b.reload("listen.tls: new certificates")
	for _, address := range []string{b.FIXAddr(), b.HTTPAddr()} {
		trust := second.TLS.Clone()
		trust.ServerName = "127.0.0.1"
		fixtest.Check(t, tls.Client(fixtest.Dial(t, address), trust).Handshake())
	}
	_, err = operator.Status(t.Context())
	fixtest.Check(t, err)
}
