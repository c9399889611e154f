package web_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/webtest"
)

func TestEachActionReachesTheGatewayAndTheLog(t *testing.T) {
	alpha, exch := status.Scope{Strategy: "ALPHA"}, status.Scope{Venue: "exch"}
	for want, action := range map[string]api.Action{
		`halt {"" ""} false`:     api.Halt{},
		`halt {"" "ALPHA"} true`: api.Halt{Scope: alpha, Cancel: true},
		`resume {"exch" ""}`:     api.Resume{Scope: exch},
		`cancel ALPHA A1`:        api.Cancel{Strategy: "ALPHA", ClOrdID: "A1"},
		`settle ALPHA A2 true`:   api.Settle{Strategy: "ALPHA", ClOrdID: "A2", As: "open"},
		`settle ALPHA A2 false`:  api.Settle{Strategy: "ALPHA", ClOrdID: "A2", As: "gone"},
		`seq {"exch" ""} 7 0`:    api.SetSeq{Scope: exch, NextOut: 7},
		`reload`:                 api.Reload{},
	} {
		g := webtest.NewFake()
		s := webtest.Serve(t, g, web.Options{})
		fixtest.Check(t, webtest.Connect(t, s.Dir).Do(t.Context(), action))
		if got := g.Called(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		webtest.Contains(t, s.Log.String(), "msg=control action="+strings.Fields(want)[0], "from=127.0.0.1:")
	}
}

func TestARefusalIsPassedOnAndLogged(t *testing.T) {
	g := webtest.NewFake()
	g.Refusal = errors.New("no order \x1b[2J")
	s := webtest.Serve(t, g, web.Options{})
	err := webtest.Connect(t, s.Dir).Do(t.Context(), api.Cancel{Strategy: "ALPHA", ClOrdID: "A9"})
	if err == nil || err.Error() != `no order \u001b[2J` {
		t.Errorf("got %q", err)
	}
	webtest.Contains(t, s.Log.String(), "control failed", `\"cl_ord_id\":\"A9\"`, "no order")
}

func TestBadRequestsChangeNothing(t *testing.T) {
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{})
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
		{"GET /orders?stuck=maybe", ``, "true or false"},
		{"GET /orders?from_number=7", ``, "from_strategy"},
		{"GET /orders?from_strategy=ALPHA&from_number=-1", ``, "number of an order"},
		{"GET /history?after=noon", ``, "Unix time"},
	} {
		if got := s.Ask(t, c[0], c[1], s.Bearer()); got.Code/100 != 4 || !strings.Contains(got.Body, c[2]) {
			t.Errorf("%s %.40s: %d %s", c[0], c[1], got.Code, got.Body)
		}
	}
	if calls := g.Called(); calls != "" {
		t.Errorf("calls: %s", calls)
	}
}

func TestReadiness(t *testing.T) {
	g := webtest.NewFake()
	local, remote := webtest.Serve(t, g, web.Options{}), webtest.Serve(t, g, web.Options{Listener: webtest.Exposed{Listener: fixtest.Listen(t)}})
	expect := func(s webtest.Site, want string) {
		t.Helper()
		fixtest.Await(t, "it answers "+want, func() bool {
			got := s.Ask(t, "GET /readyz", "")
			return fmt.Sprint(got.Code, " ", got.Body) == want+"\n"
		})
	}
	expect(local, "503 not ready: venue backup is down")
	expect(remote, "503 not ready")
	g.Change(func() { g.State.Venues[1].State = status.Up })
	expect(remote, "200 ok")
	g.Change(func() { g.State.Stopping = true })
	expect(local, "503 not ready: stopping")
}

func TestIdleConnectionsDelayNeitherAHaltNorTheEnd(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := webtest.Serve(t, webtest.NewFake(), web.Options{})
	idle := make([]net.Conn, 300)
	for i := range idle {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		fixtest.Check(t, err)
		defer conn.Close()
		idle[i] = conn
	}
	fixtest.Check(t, webtest.Connect(t, s.Dir).Do(t.Context(), api.Halt{}))
	fixtest.Check(t, idle[0].SetDeadline(time.Now().Add(5*time.Second))) // less than the server's own timeout
	if _, err := idle[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest connection was kept: %v", err)
	}
	s.Stop()
}
