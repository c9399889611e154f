package webtest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

// Trader is a strategy that keeps sending, and counts for itself.
type Trader struct {
	Sent, Accepted, Rejected, Halted atomic.Int64
	StopSending                      func()
}

// Trade attaches a strategy that sends orders at a steady rate.
func (l *Live) Trade(name string, perSecond int) *Trader {
	strategy, err := l.Gateway.Attach(name)
	fixtest.Check(l.t, err)
	ctx, cancel := context.WithCancel(l.t.Context())
	var sending, receiving sync.WaitGroup
	tr := &Trader{StopSending: func() {
		cancel()
		sending.Wait()
	}}
	l.t.Cleanup(receiving.Wait)
	l.t.Cleanup(sending.Wait)
	sending.Go(func() {
		for tick := time.Tick(time.Second / time.Duration(perSecond)); ctx.Err() == nil; <-tick {
			n := tr.Sent.Add(1)
			if _, err := strategy.Send(order(fmt.Sprint(name, n), 100*int(1+n%6))); err != nil && ctx.Err() == nil {
				l.t.Error(err)
			}
		}
	})
	receiving.Go(func() {
		for {
			report, err := strategy.Receive(l.t.Context())
			switch {
			case err != nil:
				return
			case report.Is(fix.ExecType, "0"):
				tr.Accepted.Add(1)
			case report.Is(fix.ExecType, "8"):
				tr.Rejected.Add(1)
				if strings.HasPrefix(string(report.Get(fix.Text)), string(status.Halted)) {
					tr.Halted.Add(1)
				}
			}
		}
	})
	return tr
}

func order(id string, quantity int) *quickfix.Message {
	m := quickfix.NewMessage()
	m.Header.SetString(35, "D")
	m.Body.SetString(11, id).SetString(55, "AAPL").SetString(54, "1").SetInt(38, quantity).
		SetString(40, "2").SetString(44, "100.25").SetString(60, "20260102-14:30:00")
	return m
}
