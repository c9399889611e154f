package web_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web"
)

func TestEachActionReachesTheGatewayAndTheLog(t *testing.T) {
	alpha, exch := status.Scope{Strategy: "ALPHA"}, status.Scope{Venue: "exch"}
	for want, action := range map[string]web.Action{
		`halt {"" ""} false`:     web.Halt{},
		`halt {"" "ALPHA"} true`: web.Halt{Scope: alpha, Cancel: true},
		`resume {"exch" ""}`:     web.Resume{Scope: exch},
		`cancel ALPHA A1`:        web.Cancel{Strategy: "ALPHA", ClOrdID: "A1"},
		`settle ALPHA A2 true`:   web.Settle{Strategy: "ALPHA", ClOrdID: "A2", As: "open"},
		`settle ALPHA A2 false`:  web.Settle{Strategy: "ALPHA", ClOrdID: "A2", As: "gone"},
		`seq {"exch" ""} 7 0`:    web.SetSeq{Scope: exch, NextOut: 7},
		`reload`:                 web.Reload{},
	} {
		g := newFake()
		s := serve(t, g, web.Options{})
		must(t, connect(t, s.dir).Do(t.Context(), action))
		if got := g.called(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		contains(t, s.log.String(), "msg=control action="+strings.Fields(want)[0], "from=127.0.0.1:")
	}
}

func TestARefusalIsPassedOnAndLogged(t *testing.T) {
	g := newFake()
	g.refusal = errors.New("no order \x1b[2J")
	s := serve(t, g, web.Options{})
	err := connect(t, s.dir).Do(t.Context(), web.Cancel{Strategy: "ALPHA", ClOrdID: "A9"})
	if err == nil || err.Error() != `no order \u001b[2J` {
		t.Errorf("got %q", err)
	}
	contains(t, s.log.String(), "control failed", `\"cl_ord_id\":\"A9\"`, "no order")
}

func TestBadRequestsChangeNothing(t *testing.T) {
	g := newFake()
	s := serve(t, g, web.Options{})
	for _, c := range [][3]string{
		{"POST /control/resume", `{"stratgy": "ALPHA"}`, `unknown field "stratgy"`},
		{"POST /control/resume?strategy=ALPHA", ``, "not in the URL"},
		{"POST /control/resume", `strategy=ALPHA`, "invalid character"},
		{"POST /control/resume", `{} {"strategy": "ALPHA"}`, "one JSON object"},
		{"POST /control/resume", `{"strategy": "AL`, "unexpected EOF"},
		{"POST /control/halt", `{"venue": "` + strings.Repeat("x", 70<<10) + `"}`, "too large"},
		{"POST /control/settle", `{"strategy": "ALPHA", "cl_ord_id": "A2"}`, "open or gone"},
		{"POST /control/seq", `{"venue": "exch", "next_in": -1}`, "from 1"},
		{"POST /control/seq", `{"venue": "exch"}`, "from 1"},
		{"GET /orders?most=0", ``, "from 1 to 100000"},
		{"GET /orders?unknown=maybe", ``, "true or false"},
		{"GET /history?after=noon", ``, "Unix time"},
	} {
		if got := s.ask(t, c[0], c[1], s.bearer()); got.code/100 != 4 || !strings.Contains(got.body, c[2]) {
			t.Errorf("%s %.40s: %d %s", c[0], c[1], got.code, got.body)
		}
	}
	if calls := g.called(); calls != "" {
		t.Errorf("calls: %s", calls)
	}
}

func TestReadiness(t *testing.T) {
	g := newFake()
	local, remote := serve(t, g, web.Options{}), serve(t, g, web.Options{Listener: exposed{listen(t)}})
	expect := func(s site, want string) {
		t.Helper()
		if got := s.ask(t, "GET /readyz", ""); fmt.Sprint(got.code, " ", got.body) != want+"\n" {
			t.Errorf("got %d %q, want %s", got.code, got.body, want)
		}
	}
	expect(local, "503 not ready: venue backup is down")
	expect(remote, "503 not ready")
	g.change(func() { g.state.Venues[1].State = status.Up })
	expect(remote, "200 ok")
	g.change(func() { g.state.Stopping = true })
	expect(local, "503 not ready: stopping")
}

func TestMetrics(t *testing.T) {
	g := newFake()
	g.state.Strategies[1].Name = "B\xff\"\n"
	text := scrape(t, serve(t, g, web.Options{}))
	contains(t, text,
		`sluice_venue_state{state="down",venue="backup"} 1`,
		`sluice_venue_state{state="up",venue="backup"} 0`,
		`sluice_venue_limit_used_slots{limit="10/1s by symbol",venue="exch"} 3`,
		`sluice_strategy_limit_window_seconds{limit="500/1m",strategy="ALPHA",venue="exch"} 60`,
		`sluice_requests_rejected_total{cause="expired",strategy="ALPHA",venue="exch"} 4`,
		`sluice_requests_rejected_total{cause="halted",strategy="ALPHA",venue="exch"} 0`,
		`sluice_queue_wait_seconds_bucket{strategy="ALPHA",venue="exch",le="0"} 3`,
		`sluice_queue_wait_seconds_bucket{strategy="ALPHA",venue="exch",le="60"} 4`,
		`sluice_queue_wait_seconds_count{strategy="ALPHA",venue="exch"} 5`,
		`sluice_queue_wait_seconds_sum{strategy="ALPHA",venue="exch"} 120.2`,
		"sluice_strategy_halted{strategy=\"B\ufffd\\\"\\n\",venue=\"backup\"} 1",
	)
	if strings.Contains(text, "onerror") {
		t.Error("a peer's text is a label")
	}
}

func TestTheAlertRulesAndTheManualNameTheMetricsThatExist(t *testing.T) {
	names := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`sluice_\w+`).FindAllString(text, -1))))
	}
	namesIn := func(path string) []string {
		text, err := os.ReadFile(path)
		must(t, err)
		return names(string(text))
	}
	text := scrape(t, serve(t, newFake(), web.Options{}))
	served := names(strings.Join(regexp.MustCompile(`# TYPE .*`).FindAllString(text, -1), "\n"))
	if documented := namesIn("../../docs/operations.md"); !slices.Equal(documented, served) {
		t.Errorf("documented: %s\nserved: %s", documented, served)
	}
	for _, name := range namesIn("../../deploy/alerts.yml") {
		if !slices.Contains(served, name) {
			t.Errorf("an alert uses %s, which is not served", name)
		}
	}
}

// scrape returns the metrics, having checked them with Prometheus's linter.
func scrape(t *testing.T, s site) string {
	t.Helper()
	got := s.ask(t, "GET /metrics", "")
	problems, err := promlint.New(strings.NewReader(got.body)).Lint()
	if got.code != http.StatusOK || err != nil || len(problems) > 0 {
		t.Fatalf("metrics: status %d, error %v, problems %v", got.code, err, problems)
	}
	return got.body
}

func TestIdleConnectionsDelayNeitherAHaltNorTheEnd(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := serve(t, newFake(), web.Options{})
	idle := make([]net.Conn, 300)
	for i := range idle {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		must(t, err)
		defer conn.Close()
		idle[i] = conn
	}
	must(t, connect(t, s.dir).Do(t.Context(), web.Halt{}))
	must(t, idle[0].SetDeadline(time.Now().Add(5*time.Second))) // less than the server's own timeout
	if _, err := idle[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest connection was kept: %v", err)
	}
	s.stop()
}

func TestTerminalOutputHoldsNoControlCharacters(t *testing.T) {
	client := connect(t, serve(t, newFake(), web.Options{}).dir)
	now, err := client.Status(t.Context())
	must(t, err)
	list, err := client.Orders(t.Context(), status.Scope{}, false, 1)
	must(t, err)

	var text, asJSON strings.Builder
	must(t, errors.Join(web.WriteStatus(&text, now), web.WriteOrders(&text, list), web.WriteHalts(&text, now)))
	must(t, web.WriteJSON(&asJSON, list))
	contains(t, text.String(),
		"ALPHA: waiting up to 1.2s: limit 50/1s is full\n",
		"ALPHA: rejected: 4 expired, 3 risk check\n",
		"backup: last Logout: "+markup+`\u001b[2J\u009b\u202e\u000a`,
		"These are the first 1 of 2.\n",
		"Halted: strategy BETA\n",
	)
	if all := text.String() + asJSON.String(); strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("got %q", all)
	}
	var again web.OrderList
	must(t, json.Unmarshal([]byte(asJSON.String()), &again))
	if again.Orders[0] != list.Orders[0] {
		t.Errorf("JSON turned %q into %q", list.Orders[0], again.Orders[0])
	}
}
