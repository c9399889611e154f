package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web/api"
)

const deskConfig = `
data_dir = "data"
[listen]
fix = "127.0.0.1:0"
http = "127.0.0.1:0"
comp_id = "SLUICE"

[[venue]]
name = "exch"
address = %q
begin_string = "FIX.4.4"
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [{ max = %s, per = "1h", reserve = 0 }]
no_status_request = true
[venue.quickfix]
ReconnectInterval = 1
ResetOnLogon = true

[[strategy]]
name = "ALPHA"
venue = "exch"
password_env = "DESK_PASSWORD"
max_wait = "1h"
`

// desk is a running gateway with a venue and a strategy, and an operator's shell in its directory.
// The venue does not answer orders whose ID starts with "lost".
type desk struct {
	*testing.T
	dir     string
	gateway *gateway.Gateway
	venue   *fixtest.Venue
	alpha   fixtest.Client
}

func openDesk(t *testing.T, limit string) desk {
	t.Setenv("DESK_PASSWORD", "secret")
	d := desk{T: t, dir: t.TempDir(), venue: fixtest.NewVenue(t, fix.FIX44)}
	d.venue.Handle = func(m fixtest.Message) bool {
		return strings.HasPrefix(m.Field(fix.ClOrdID), "lost") || d.venue.Acknowledge(m)
	}
	d.venue.Serve()
	d.setLimit(limit)
	cfg, err := config.Load(filepath.Join(d.dir, "sluice.toml"))
	if err == nil {
		d.gateway, err = gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		t.Fatal(err)
	}
	d.alpha = fixtest.NewClient(t, fix.FIX44, "ALPHA")
	ran := make(chan error)
	go func() { ran <- d.gateway.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ran; err != nil {
			t.Error(err)
		}
	})
	d.alpha.LogOn(d.gateway.FIXAddr(), "554=secret")
	fixtest.Await(t, "the venue is up", func() bool { return d.gateway.Status().Venues[0].State == status.Up })
	return d
}

func (d desk) setLimit(limit string) {
	if err := os.WriteFile(filepath.Join(d.dir, "sluice.toml"), fmt.Appendf(nil, deskConfig, d.venue.Addr(), limit), 0o600); err != nil {
		d.Fatal(err)
	}
}

func (d desk) await(what string, holds func(alpha status.Strategy) bool) {
	d.Helper()
	fixtest.Await(d, what, func() bool { return holds(d.gateway.Status().Strategies[0]) })
}

// sluice runs the command without the gateway's secrets. It checks the exit status, and matches the
// patterns against standard output, or after a failure, standard error.
func (d desk) sluice(args string, exit int, patterns ...string) []byte {
	d.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sluice", strings.Fields(args)...)
	cmd.Dir = d.dir
	cmd.Env = append(os.Environ(), "DESK_PASSWORD=")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != exit {
		d.Fatalf("sluice %s: %v, want status %d\n%s%s", args, err, exit, out, &stderr)
	}
	if exit != 0 {
		out = []byte(stderr.String())
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(out) {
			d.Errorf("sluice %s: nothing matches %s in:\n%s", args, pattern, out)
		}
	}
	return out
}

func TestStatusHaltAndResume(t *testing.T) {
	d := openDesk(t, "100")
	d.alpha.Send(fixtest.Orders("A", 2)...)
	d.alpha.Expect("11=A2|39=0")
	d.sluice("status", 0, `exch +up +2 +2 .* 2 of 100/1h`, `ALPHA +exch +logged on +0 +2 +0 +2 +0`)
	d.sluice("status --url", 0, `^http://`+d.gateway.HTTPAddr()+`/#token=\w{26}\n$`)

	d.sluice("halt --strategy ALPHA", 0, "^Halted: strategy ALPHA\n$")
	d.alpha.Send(fixtest.Order("A3"))
	d.alpha.Expect("11=A3|39=8")
	d.sluice("halt --cancel", 0, "everything, strategy ALPHA")
	d.alpha.ExpectCount(2, "35=8|39=4")
	var now status.Gateway
	if err := json.Unmarshal(d.sluice("status --json", 0), &now); err != nil || !now.Halted || now.Strategies[0].Rejected[status.Halted] != 1 {
		t.Errorf("status: %+v, %v", now, err)
	}

	d.sluice("resume --venue exch", 1, "wider halt")
	d.sluice("resume", 0, "Halted: nothing")
	d.alpha.Send(fixtest.Order("A4"))
	d.alpha.Expect("11=A4|39=0")
	if got := d.venue.Received("11=A3"); len(got) > 0 {
		t.Errorf("the venue got %s during the halt", got[0])
	}
}

func TestReloadCommand(t *testing.T) {
	d := openDesk(t, "2")
	d.alpha.Send(fixtest.Orders("A", 4)...)
	d.await("two orders wait", func(s status.Strategy) bool { return s.Received == 4 && s.Queued == 2 })
	d.sluice("status", 0, `ALPHA: waiting up to .*2/1h.* is full`)

	d.setLimit("-1")
	d.sluice("reload", 2, `sluice.toml.*max`, "not contacted")
	d.sluice("reload --data-dir data", 1, `sluice.toml.*max`)
	d.sluice("status --data-dir data", 0, "2 of 2/1h", "The last reload failed.*sluice.toml.*max")

	d.setLimit("3")
	d.sluice("reload", 0, "Reloaded")
	d.alpha.Expect("11=A3|39=0")
	d.sluice("status", 0, `3 of 3/1h.* \(full\)`, `logged on +1 +3 `)
}

func TestAReloadThatStopsTheFlowSaysSo(t *testing.T) {
	d := openDesk(t, "100")
	d.alpha.Send(fixtest.Orders("A", 4)...)
	d.alpha.ExpectCount(4, "39=0")
	d.sluice("reload", 0, "^Reloaded.\n  nothing had changed\n$")
	d.setLimit(`3, per = "24h" }, { max = 100`)
	d.sluice("reload", 0, "^Reloaded.\n  venue \"exch\": limits\nNo order of ALPHA can leave: limit 3/24h of venue exch is full for 2.*\n"+
		"Not every open order of ALPHA can be cancelled: limit 3/24h of venue exch has room for 0 of 4 cancels")
}

func TestListingCancellingAndSettlingOrders(t *testing.T) {
	d := openDesk(t, "100")
	d.alpha.Send(fixtest.Order("A1"), fixtest.Order("A\x1b[2J"))
	d.alpha.ExpectCount(2, "39=0")
	d.venue.Send(fixtest.Fill("A1", "E1"))
	d.alpha.Expect("17=E1")
	d.alpha.Send(fixtest.Orders("lost", 2)...)
	d.venue.Expect("11=lost2")
	d.venue.Cut() // and the next logon resets the sequence numbers
	d.await("two orders are unknown", func(s status.Strategy) bool { return s.Unknown == 2 })

	d.sluice("orders --search VA1", 0, `^STRATEGY.* PRICE +FILLED +AGE\n.* A1 .*\n$`)
	d.sluice("orders --venue exch", 0, `ALPHA +exch +A1 +VA1 +ABC +1 +10 +open +1.50 +1 +\d+m?s\n`, `A\\u001b\[2J`, `lost1 +- .* unknown`)
	var list api.OrderList
	if err := json.Unmarshal(d.sluice("orders --unknown --most 1 --json", 0), &list); err != nil || list.Total != 2 || len(list.Orders) != 1 {
		t.Errorf("orders: %+v, %v", list, err)
	}

	d.sluice("orders cancel ALPHA A1", 0)
	d.alpha.Expect("35=8|39=4")
	d.sluice("orders cancel ALPHA A1", 1, "no open order")
	d.sluice("orders settle ALPHA lost1 --gone", 0)
	d.alpha.Expect("11=lost1|39=8")
	d.sluice("orders settle ALPHA lost2 --open", 0)
	d.sluice("orders", 0, `lost2 .* open`)
	d.sluice("orders --unknown --json", 0, `"orders": \[\]`, `"total": 0`)
}

func TestSettingSequenceNumbers(t *testing.T) {
	d := openDesk(t, "100")
	d.sluice("seq --strategy ALPHA --next-out 9", 1, "logged on")
	d.alpha.Cut()
	d.await("it is logged out", func(s status.Strategy) bool { return !s.Session.LoggedOn })
	d.sluice("seq --strategy ALPHA --next-out 40 --next-in 1", 0)
	d.sluice("status", 0, `logged out .* 40/1`)
	d.alpha.Reset()
	if got := d.alpha.LogOn(d.gateway.FIXAddr(), "554=secret").Received("35=A|34=40"); len(got) != 1 {
		t.Errorf("the Logons were %s", d.alpha.Received("35=A"))
	}
}

func TestWrongCallsChangeNothing(t *testing.T) {
	d := openDesk(t, "100")
	for args, want := range map[string]string{
		"halt ALPHA":                             "unknown command",
		"halt --strategy=":                       "--strategy is empty",
		"halt --venue exch --strategy ALPHA":     "venue strategy",
		"halt --config missing.toml":             "missing.toml",
		"halt --cert missing.pem --key none.pem": "--cert and --key",
		"seq --venue exch":                       "next-out next-in",
		"seq --next-in 5":                        "venue strategy",
		"orders settle ALPHA A1":                 "--open or --gone",
		"orders cancel A1":                       "2 arg",
	} {
		d.sluice(args, 2, want)
	}
	d.sluice("halt --strategy BETA", 1, `no strategy "BETA"`)
	d.sluice("halt --data-dir .", 1, "no gateway")
	if now := d.gateway.Status(); now.Halted || now.Venues[0].Halted || now.Strategies[0].Halted {
		t.Errorf("something is halted: %+v", now)
	}
}
