package e2e

import (
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// operate runs an operator's command to its end, and demands an exit status and parts of its output.
func (s site) operate(args string, status int, parts ...string) {
	s.t.Helper()
	cmd := exec.Command(built("sluice"), strings.Fields(args)...)
	cmd.Dir = s.dir
	p := launch(s.t, cmd)
	p.wantExit(status)
	for _, part := range parts {
		if !strings.Contains(p.log.String(), part) {
			s.t.Errorf("sluice %s does not say %q", args, part)
		}
	}
}

func (p *process) metrics() string {
	response, err := http.Get("http://" + p.http + "/metrics")
	fixtest.Check(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	fixtest.Check(p.t, err)
	return string(text)
}

func TestHaltFailsWhileTheVenueRefusesCancels(t *testing.T) {
	t.Parallel()
	var relents atomic.Bool
	venue := fixtest.NewVenue(t, fix.FIX44)
	venue.Handle = func(m fixtest.Message) bool {
		of := m.Field(fix.OrigClOrdID)
		if m.Type() != fix.OrderCancelRequest || of == "a1" || relents.Load() {
			return venue.Acknowledge(m)
		}
		venue.Send("35=9|11=" + m.Field(fix.ClOrdID) + "|41=" + of + "|37=V" + of + "|39=0|434=1|102=99|58=No cancels in the auction")
		return true
	}
	site := newSite(t, venue.Serve().Addr())
	gateway := site.start()
	alpha := gateway.client("ALPHA")
	alpha.Send(fixtest.Orders("a", 3)...)
	alpha.ExpectCount(3, "39=0")

	const answer = ": its cancel is stuck; the venue's last answer: No cancels in the auction"
	start := time.Now()
	site.operate("halt --cancel", 1, "Halted: everything", "no progress for 10s", "Orders still open: 2", "ALPHA a2"+answer, "ALPHA a3"+answer)
	if took := time.Since(start); took < 10*time.Second {
		t.Errorf("it gave up after %s", took)
	}
	site.operate("status", 0, "ALPHA: stuck cancels: 2", "the last with: No cancels in the auction")
	site.operate("orders --stuck --search a3", 0, "ALPHA a3"+answer)
	if want := `sluice_cancels_stuck{strategy="ALPHA",venue="exch"} 2`; !strings.Contains(gateway.metrics(), want) {
		t.Errorf("the metrics lack %s", want)
	}
	site.operate("halt --cancel --no-wait", 0, "Halted: everything")

	relents.Store(true)
	alpha.ExpectCount(3, "35=8|39=4") // the gateway has kept trying
	site.operate("halt --cancel", 0, "No order is open.")
}

func TestHaltCancelsQuotesOrSaysThatTheyStay(t *testing.T) {
	t.Parallel()
	var refuses atomic.Bool
	venue := fixtest.NewVenue(t, fix.FIX44)
	venue.Handle = func(m fixtest.Message) bool {
		const quoteID = 117
		switch answer := "35=AI|55=ABC|117=" + m.Field(quoteID); {
		case m.Type() == "S":
			venue.Send(answer + "|297=0")
		case m.Type() != "Z":
			return venue.Acknowledge(m)
		case refuses.Load():
			venue.Send(answer + "|297=5|58=No cancels in the auction")
		default:
			venue.Send(answer + "|297=4")
		}
		return true
	}
	site := newSite(t, venue.Serve().Addr())
	gateway := site.start()
	alpha := gateway.client("ALPHA")
	alpha.Send("35=S|117=q1|55=ABC|132=1")
	alpha.Expect("117=q1|297=0")
	site.operate("halt --cancel", 0, "No order is open.")
	alpha.Expect("35=AI|297=4")

	refuses.Store(true)
	site.operate("resume", 0)
	alpha.Send("35=S|117=q2|55=ABC|132=1")
	alpha.Expect("117=q2|297=0")
	site.operate("halt --cancel", 1, "ALPHA may still have quotes", "No cancels in the auction", "sluice orders settle ALPHA quotes --gone")
	site.operate("status", 0, "ALPHA: its quotes are not cancelled")
	gateway.awaitMetric(`sluice_quotes_stuck{strategy="ALPHA",venue="exch"} 1`)
	site.operate("orders settle ALPHA quotes --gone", 0)
	site.operate("halt --cancel", 0, "No order is open.")
}

func TestHaltWaitsForASlotThatOpensWithinAMinute(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	site := newSite(t, venue.Addr(), usualLimit, `{ max = 2, per = "13s", reserve = 0 }`)
	alpha := site.start().client("ALPHA")
	alpha.Send(fixtest.Orders("a", 2)...)
	alpha.ExpectCount(2, "39=0")
	site.operate("halt --strategy ALPHA --cancel", 0, "No order is open.")
	if cancels := venue.Received("35=F"); len(cancels) != 2 {
		t.Errorf("it returned when the venue had %v", cancels)
	}
}

func TestHaltFailsIfTheVenueHasShownAnOrderThatTheGatewayDoesNotHold(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	site := newSite(t, venue.Addr())
	alpha := site.start().client("ALPHA")
	venue.Send(fixtest.Fill("earlier", "E1"))
	alpha.Send(fixtest.Order("a"))
	alpha.Expect("11=a|39=0")
	site.operate("halt --cancel", 1, "does not hold", "earlier", "Vearlier")
	alpha.Expect("35=8|39=4")

	site.operate("orders settle ALPHA earlier --gone", 0)
	site.operate("halt --cancel", 0, "No order is open.")
}
