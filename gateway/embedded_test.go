package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/fixtest"
)

func (b *bed) attach() *gateway.Strategy {
	b.t.Helper()
	s, err := b.Attach("GO")
	fixtest.Check(b.t, err)
	return s
}

func send(t *testing.T, s *gateway.Strategy, want gateway.Result, messages ...quickfix.Messagable) {
	t.Helper()
	if got, err := s.Send(messages...); got != want || err != nil {
		t.Fatalf("Send gave %+v, %v, want %+v", got, err, want)
	}
}

func receive(t *testing.T, s *gateway.Strategy, fields string) gateway.Report {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), fixtest.Patience)
	defer cancel()
	report, err := s.Receive(ctx)
	if fixtest.Check(t, err); !(fixtest.Message{Message: report.Message}).Has(fields) {
		t.Fatalf("got %s, want %s", report, fields)
	}
	return report
}

func TestEmbeddedBatch(t *testing.T) {
	b := run(t, setup{limits: `{ max = 2, per = "1h", reserve = 0 }`})
	s := b.attach()
	if budget := s.Budget("", ""); budget.Orders != 2 {
		t.Errorf("the budget is %+v", budget)
	}
	parties := quickfix.NewRepeatingGroup(453, quickfix.GroupTemplate{quickfix.GroupElement(448), quickfix.GroupElement(452)})
	parties.Add().SetString(448, "B").SetInt(452, 1)
	parties.Add().SetString(448, "A").SetInt(452, 3)
	grouped, cancel := order("a"), order("x")
	grouped.Body.SetGroup(parties)
	cancel.Header.SetString(35, "F")
	cancel.Body.SetString(41, "d")
	send(t, s, gateway.Result{Sent: 2, Queued: 1, Rejected: 1, Netted: 2}, grouped, order("b"), order("c"), order("d"), order("a"), cancel)
	if m := b.exch.Expect("11=a"); !strings.Contains(m.String(), "|453=2|448=B|452=1|448=A|452=3|") {
		t.Errorf("the venue got %s", m)
	}
	if budget := s.Budget("", ""); budget.Orders != 0 || budget.Wait <= 0 {
		t.Errorf("the budget is %+v", budget)
	}
	receive(t, s, "35=j|379=a")
	receive(t, s, "11=x|39=4")
	receive(t, s, "11=a|39=0")
	receive(t, s, "11=b|39=0")

	b.exch.Send(fixtest.Fill("a", "f") + "|" + extras)
	if _, err := receive(t, s, "17=f").QuickFIX(); err == nil {
		t.Error("a data field that holds SOH was read as further fields")
	}

	s.Close()
	if _, err := s.Send(order("e")); !errors.Is(err, gateway.ErrDetached) {
		t.Errorf("Send after Close gave %v", err)
	}
	if _, err := s.Receive(t.Context()); !errors.Is(err, gateway.ErrDetached) {
		t.Errorf("Receive after Close gave %v", err)
	}
	if report := receive(t, b.attach(), "11=c|39=8"); report.IsResent() {
		t.Errorf("got %s", report)
	}
}

func TestEmbeddedMisuse(t *testing.T) {
	b := run(t, setup{})
	s, logout := b.attach(), quickfix.NewMessage()
	logout.Header.SetString(35, "5")
	for _, name := range []string{"GO", "ALPHA", "nobody"} {
		if _, err := b.Attach(name); err == nil {
			t.Errorf("%s was attached", name)
		}
	}
	huge := order("huge")
	huge.Body.SetString(58, strings.Repeat("x", 1<<20))
	for _, bad := range []quickfix.Messagable{nil, (*quickfix.Message)(nil), quickfix.NewMessage(), logout, huge} {
		if _, err := s.Send(order("a"), bad); err == nil || !strings.Contains(err.Error(), "message 2") {
			t.Errorf("got %v", err)
		}
	}
	send(t, s, gateway.Result{Sent: 1}, order("a"))
	fixtest.Check(t, b.stop())
	if _, err := s.Send(order("b")); !errors.Is(err, gateway.ErrClosed) {
		t.Errorf("Send on a stopped gateway gave %v", err)
	}
}

func TestEmbeddedReportsOutlastCrash(t *testing.T) {
	b := run(t, setup{})
	s := b.attach()
	send(t, s, gateway.Result{Sent: 2}, order("handled"), order("in hand"))
	receive(t, s, "11=handled")
	receive(t, s, "11=in hand")
	send(t, s, gateway.Result{Sent: 1}, order("unread"))
	b.exch.Expect("11=unread")
	b.crash()
	s = b.start().attach()
	receive(t, s, "11=in hand|97=Y")
	receive(t, s, "11=unread")
}

func TestEmbeddedStrategyHearsOfShutdown(t *testing.T) {
	b := run(t, setup{limits: `{ max = 1, per = "1h" }`})
	s := b.attach()
	send(t, s, gateway.Result{Sent: 1, Queued: 1}, order("a"), order("b"))
	receive(t, s, "11=a|39=0")
	go func() { _ = b.stop() }()
	receive(t, s, "11=b|39=8")
	if _, err := s.Receive(t.Context()); !errors.Is(err, gateway.ErrDetached) {
		t.Errorf("got %v", err)
	}
}

func TestEmbeddedConcurrentUse(t *testing.T) {
	const workers, each = 4, 500
	b := run(t, setup{})
	s := b.attach()
	ctx, cancel := context.WithTimeout(t.Context(), fixtest.Patience)
	defer cancel()
	var wg sync.WaitGroup
	var seen sync.Map
	for worker := range workers {
		wg.Go(func() {
			for i := range each {
				_, sendErr := s.Send(order(fmt.Sprint(worker, "-", i)))
				report, err := s.Receive(ctx)
				if err := errors.Join(sendErr, err); err != nil {
					t.Error(err)
					return
				}
				if _, twice := seen.LoadOrStore(string(report.Get(fix.ClOrdID)), true); twice {
					t.Errorf("%s came twice", report)
				}
				b.Status()
			}
		})
	}
	wg.Wait()
}
