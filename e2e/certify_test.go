package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/sim"
)

// testAccount is the files of `sluice init --profile`, in front of `sluice sim --profile`.
type testAccount struct {
	site
	sim *process
}

func openTestAccount(t *testing.T, profile string, simFlags ...string) testAccount {
	t.Parallel()
	a := testAccount{site: site{t: t, dir: t.TempDir()}}
	a.sluice("init", "--profile", profile).wantExit(0)
	a.sim = a.sluice(append([]string{"sim", "--profile", profile, "--listen", "127.0.0.1:0", "--json"}, simFlags...)...)
	a.edit(":9880", ":0", ":9881", ":0", "127.0.0.1:9878", a.sim.await(`is listening.* address=(\S+) `)[1])
	return a
}

func (a testAccount) sluice(args ...string) *process {
	cmd := exec.Command(built("sluice"), args...)
	cmd.Dir = a.dir
	cmd.Env = append(os.Environ(), "TMPDIR="+a.dir)
	return launch(a.t, cmd)
}

func (a testAccount) certify(flags ...string) *process {
	return a.sluice(append([]string{"certify", "--symbol", "BTC-USD", "--price", "100", "--quantity", "2", "--yes"}, flags...)...)
}

// edit replaces pairs of old and new text in the configuration.
func (a testAccount) edit(changes ...string) {
	path := filepath.Join(a.dir, "sluice.toml")
	text, err := os.ReadFile(path)
	fixtest.Check(a.t, err)
	fixtest.Check(a.t, os.WriteFile(path, []byte(strings.NewReplacer(changes...).Replace(string(text))), 0o600))
}

// spoil lays keys over the built-in profile.
func (a testAccount) spoil(profile, keys string) {
	fixtest.Check(a.t, os.WriteFile(filepath.Join(a.dir, "own.toml"), []byte(`based_on = "`+profile+"\"\n"+keys), 0o600))
	a.edit(`profile = "`+profile+`"`, `profile = "./own.toml"`)
}

// wantResting ends the simulated venue, which must have seen no breach.
func (a testAccount) wantResting(orders int) {
	a.t.Helper()
	a.sim.signal(syscall.SIGINT)
	a.sim.wantExit(0)
	var summary struct{ Clients []sim.ClientStats }
	fixtest.Check(a.t, json.Unmarshal([]byte(a.sim.await(`\{"clients".*`)[0]), &summary))
	if got := summary.Clients[0].Open; got != orders {
		a.t.Errorf("%d orders rest, want %d", got, orders)
	}
}

func (p *process) wantEnd(status int, patterns ...string) {
	p.t.Helper()
	p.wantExit(status)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.log.String()) {
			p.t.Errorf("the output lacks %q", pattern)
		}
	}
}

func TestCertifyPassesWithEachProfile(t *testing.T) {
	symbols := map[string]string{"kraken-spot": "BTC/USD", "binance-spot": "BTCUSDT"}
	unusual := map[string]string{"binance-spot": "status +skipped", "kraken-spot": "reconnect +NOTE .*cancels on disconnect"}
	for _, profile := range config.Profiles() {
		t.Run(profile, func(t *testing.T) {
			a := openTestAccount(t, profile)
			want := []string{"No order is left"}
			for _, step := range []string{"log on", "order", "replace", "status", "reconnect", "cancel"} {
				if !strings.HasPrefix(unusual[profile], step) {
					want = append(want, step+" +passed")
				}
			}
			a.certify("--symbol", cmp.Or(symbols[profile], "BTC-USD")).wantEnd(0, append(want, unusual[profile])...)
			a.wantResting(0)
		})
	}
}

func TestCertifyNotesAnOrderThatEndsUnreported(t *testing.T) {
	a := openTestAccount(t, "deribit")
	a.edit(`# fields = { 9001`, `fields = { 9001`)
	a.certify().wantEnd(0, "reconnect +NOTE", "cancel +passed .*a second order", "No order is left")
	a.wantResting(0)
}

func TestCertifyNamesTheKeyOfARefusedOrder(t *testing.T) {
	a := openTestAccount(t, "binance-spot")
	a.spoil("binance-spot", `session.transact_time = ["D"]`)
	a.certify().wantEnd(1, `order +FAILED +"rejected by the venue: `, `session\.transact_time`, "No order is left")
	a.wantResting(0)
}

func TestCertifyCancelsItsOrderAfterAFailure(t *testing.T) {
	a := openTestAccount(t, "binance-spot")
	a.spoil("binance-spot", `certify.replace = "35=G|11={id}|41={cl_ord_id}|55|54|38|40=2|44"`)
	a.certify().wantEnd(1, `replace +FAILED`, `certify\.replace`, "No order is left")
	a.wantResting(0)
}

func TestCertifyCancelsAnOrderThatTheVenueHasDenied(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44)
	venue.Handle = func(m fixtest.Message) bool {
		if m.Type() != fix.OrderReplaceRequest {
			return venue.Acknowledge(m)
		}
		venue.Send("35=9|37=NONE|39=8|434=2|102=1|11=" + m.Field(fix.ClOrdID) + "|41=" + m.Field(fix.OrigClOrdID))
		return true
	}
	a := testAccount{site: site{t: t, dir: t.TempDir()}}
	a.sluice("init").wantExit(0)
	a.edit(":9880", ":0", ":9881", ":0", "127.0.0.1:9878", venue.Serve().Addr())
	a.certify().wantEnd(1, `replace +FAILED`, "The order still rested, and is cancelled", "No order is left")
	venue.Expect("35=F")
}

func TestCertifyNamesTheOrderThatItCannotCancel(t *testing.T) {
	for name, cancel := range map[string]string{
		"refused":      "35=F|11={id}|41={cl_ord_id}|55|60={time}",
		"said unknown": "35=F|11={id}|41={order_id}|55",
	} {
		t.Run(name, func(t *testing.T) {
			a := openTestAccount(t, "binance-spot")
			a.spoil("binance-spot", `own.cancel = "`+cancel+`"`)
			a.certify().wantEnd(1, `cancel +FAILED +the venue refused the cancel`, `own\.cancel`, `MAY STILL REST: ClOrdID \w+, OrderID \w+`)
			a.wantResting(1)
		})
	}
}

func TestCertifyCancelsItsOrderWhenInterrupted(t *testing.T) {
	a := openTestAccount(t, "standard", "--latency", "200ms")
	p := a.certify()
	p.await("order +passed")
	p.signal(syscall.SIGINT)
	p.wantEnd(1, "interrupted", "No order is left")
	a.wantResting(0)
}

func TestCertifyTakesTurnsWithTheGateway(t *testing.T) {
	a := openTestAccount(t, "standard")
	for range 2 { // the venue refuses a Logon whose number is too low, from either
		a.certify().wantEnd(0)
		gateway := a.start()
		a.certify().wantEnd(1, "another gateway is using it")
		gateway.signal(syscall.SIGTERM)
		gateway.wantExit(0)
		if strings.Contains(gateway.log.String(), "too low") {
			t.Error("the gateway's numbers were behind")
		}
	}
}

func TestCertifyKeepsAwayFromTheGatewaysOrders(t *testing.T) {
	a := openTestAccount(t, "standard")
	fixtest.Check(t, os.WriteFile(filepath.Join(a.dir, "alpha.password"), []byte(secret), 0o600))
	gateway := a.start()
	gateway.client("ALPHA").Send("35=D|11=mine|55=ABC|54=1|38=10|40=2|44=1.50|60=20260101-00:00:00")
	fixtest.Await(t, "the order rests", func() bool {
		orders := a.sluice("orders")
		orders.wantExit(0)
		return regexp.MustCompile(`mine .* open`).MatchString(orders.log.String())
	})
	gateway.signal(syscall.SIGTERM)
	gateway.wantExit(0)
	a.certify().wantEnd(1, `has open orders \(1\)`)
	a.wantResting(1)
}

func TestCertifySendsNothingUnconfirmedOrMistyped(t *testing.T) {
	a := openTestAccount(t, "standard")
	a.certify("--yes=false").wantEnd(1, `at 127\.0\.0\.1:\d+ .*buy 2 BTC-USD at 100`, "not confirmed")
	for _, flag := range []string{"--side=long", "--price=1,5", "--quantity=0", "--new-quantity=2", "--field=38=9", "--field=x", "--venue=other"} {
		name, _, _ := strings.Cut(flag, "=")
		a.certify(flag).wantEnd(2, name)
	}
	a.wantResting(0)
	a.sim.await(`"messages":0`)
}
