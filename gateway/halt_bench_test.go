package gateway_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"runtime/metrics"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/framing"
)

// BenchmarkHalt cancels a large book under a limit that does not bind, while a second strategy trades.
// Run it with -benchtime 1x.
func BenchmarkHalt(b *testing.B) {
	for _, open := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(open), func(b *testing.B) {
			for range b.N {
				timeHalt(b, open)
			}
		})
	}
}

func timeHalt(b *testing.B, open int) {
	ctx, stop := context.WithCancel(context.Background())
	g := must(gateway.Open(&config.Config{
		DataDir: b.TempDir(),
		Venues: []config.Venue{{
			Name: "exch", Address: serveYesVenue(), BeginString: fix.FIX44, SenderCompID: "FIRM", TargetCompID: "EXCH",
			Limits: []config.Limit{{Max: 1_000_000, Per: config.Duration(time.Second)}},
		}},
		Strategies: []config.Strategy{{Name: "LARGE", Embedded: true}, {Name: "OTHER", Embedded: true}},
	}, gateway.Options{Logger: slog.New(slog.DiscardHandler)}))
	done := make(chan error)
	go func() { done <- g.Run(ctx) }()
	defer func() {
		stop()
		if err := <-done; err != nil {
			b.Error(err)
		}
	}()
	large, other := must(g.Attach("LARGE")), must(g.Attach("OTHER"))
	_ = large.Ready(ctx)
	const inFlight = 256
	for n := range open + inFlight {
		if n < open {
			must(large.Send(order(fmt.Sprint("L", n))))
		}
		if n >= inFlight {
			must(large.Receive(ctx))
		}
	}
	go func() {
		for err := error(nil); err == nil; {
			_, err = large.Receive(ctx)
		}
	}()
	runtime.GC()
	heapBefore, cpuBefore := liveHeap(), processorTime()

	b.ResetTimer()
	start := time.Now()
	if err := g.Halt(status.Scope{Strategy: "LARGE"}, true); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(time.Since(start).Seconds()*1000, "ms-to-return")
	var slowestSend, slowestAck time.Duration
	heapPeak := heapBefore
	for n := 0; g.Status().Strategies[0].Open > 0; n++ {
		start = time.Now()
		must(other.Send(order(fmt.Sprint("O", n))))
		slowestSend = max(slowestSend, time.Since(start))
		must(other.Receive(ctx))
		slowestAck = max(slowestAck, time.Since(start))
		heapPeak = max(heapPeak, liveHeap())
		time.Sleep(time.Millisecond)
	}
	b.StopTimer()
	b.ReportMetric((processorTime() - cpuBefore).Seconds(), "cpu-s")
	b.ReportMetric(slowestSend.Seconds()*1000, "ms-slowest-send")
	b.ReportMetric(slowestAck.Seconds()*1000, "ms-slowest-ack")
	b.ReportMetric(heapBefore, "MiB-before")
	b.ReportMetric(heapPeak, "MiB-peak")
}

func liveHeap() (mebibytes float64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// serveYesVenue accepts every order and cancel. It keeps no book, so that the memory is the gateway's.
func serveYesVenue() (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		defer listener.Close()
		conn := must(listener.Accept())
		defer conn.Close()
		in, out := framing.NewReader(conn), bufio.NewWriter(conn)
		var m fix.Message
		for seq := 1; ; seq++ {
			frame, err := in.Next()
			if err != nil || m.Parse(frame) != nil {
				return
			}
			_, _ = out.Write(fix.Builder(nil).Frame(fix.FIX44, yes(&m, seq)))
			if !in.HasNext() {
				_ = out.Flush() // a failure ends the reading too
			}
		}
	}()
	return listener.Addr().String()
}

func yes(m *fix.Message, seq int) []byte {
	start := func(t fix.Type) fix.Builder {
		return fix.Builder(nil).Start(t).String(fix.SenderCompID, "EXCH").String(fix.TargetCompID, "FIRM").Int(fix.MsgSeqNum, seq).Time(fix.SendingTime, time.Now())
	}
	report := func(order []byte, state byte) []byte {
		return start(fix.ExecutionReport).Bytes(fix.OrderID, order).Int(fix.ExecID, seq).Char(fix.ExecType, state).Char(fix.OrdStatus, state).
			Echo(m, fix.ClOrdID, fix.OrigClOrdID, fix.Symbol, fix.Side, fix.OrderQty)
	}
	switch m.Type() {
	case fix.NewOrderSingle:
		return report(m.Get(fix.ClOrdID), '0')
	case fix.OrderCancelRequest:
		return report(m.Get(fix.OrigClOrdID), '4')
	case fix.TestRequest:
		return start(fix.Heartbeat).Echo(m, fix.TestReqID)
	default:
		return start(m.Type()).Echo(m, fix.EncryptMethod, fix.HeartBtInt)
	}
}
