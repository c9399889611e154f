//go:build linux

package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/store/file"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
)

var (
	sluice       = gatewayOf("sluice")
	firstRelease = gatewayOf(firstReleaseProgram)
)

func gatewayOf(program string) contender {
	return func(b *bench, r *rig, s setup) ([]string, error) {
		path, err := r.writeConfig(s)
		return []string{b.program(program), "run", "--config", path, "--log-level", "error"}, err
	}
}

//go:embed testdata/relay.cpp
var cppSource string

func buildCppRelay(dir string) error {
	compiler := exec.Command("g++", "-O2", "-std=c++14", "-w", "-x", "c++", "-", "-o", filepath.Join(dir, "relay"), "-lquickfix", "-lpthread")
	compiler.Stdin = strings.NewReader(cppSource)
	if out, err := compiler.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the QuickFIX C++ relay, which needs g++ and libquickfix-dev: %w: %s", err, out)
	}
	return nil
}

func quickfixCpp(b *bench, r *rig, _ setup) ([]string, error) {
	return append([]string{b.program("relay")}, r.engineSettings()...), nil
}

func quickfixGo(_ *bench, r *rig, _ setup) ([]string, error) {
	return append([]string{"/proc/self/exe", "quickfixgo"}, r.engineSettings()...), nil
}

// engineSettings returns the text of an acceptor's settings and of an initiator's, for either engine.
func (r *rig) engineSettings() []string {
	const common = "[DEFAULT]\nBeginString=FIX.4.4\nFileStorePath=store\nFileStoreSync=N\nUseDataDictionary=N\nSocketNodelay=Y\n" +
		"StartTime=00:00:00\nEndTime=00:00:00\nHeartBtInt=30\nReconnectInterval=1\n[SESSION]\n"
	_, listen, _ := net.SplitHostPort(r.fix)
	_, dial, _ := net.SplitHostPort(r.venues[0].address())
	return []string{
		common + "ConnectionType=acceptor\nSenderCompID=SLUICE\nTargetCompID=S0\nSocketAcceptPort=" + listen + "\n",
		common + "ConnectionType=initiator\nSenderCompID=FIRM0\nTargetCompID=EXCH\nSocketConnectHost=127.0.0.1\nSocketConnectPort=" + dial + "\n",
	}
}

// forwarder is a relay on quickfixgo as it comes.
type forwarder struct{ to quickfix.SessionID }

func (forwarder) OnCreate(quickfix.SessionID)                       {}
func (forwarder) OnLogon(quickfix.SessionID)                        {}
func (forwarder) OnLogout(quickfix.SessionID)                       {}
func (forwarder) ToAdmin(*quickfix.Message, quickfix.SessionID)     {}
func (forwarder) ToApp(*quickfix.Message, quickfix.SessionID) error { return nil }

func (forwarder) FromAdmin(*quickfix.Message, quickfix.SessionID) quickfix.MessageRejectError {
	return nil
}

func (f forwarder) FromApp(m *quickfix.Message, _ quickfix.SessionID) quickfix.MessageRejectError {
	forwarded := quickfix.NewMessage()
	m.CopyInto(forwarded)
	_ = quickfix.SendToTarget(forwarded, f.to) // the client would miss its answer
	return nil
}

func stockRelay(args []string) error {
	in, inErr := quickfix.ParseSettings(strings.NewReader(args[0]))
	out, outErr := quickfix.ParseSettings(strings.NewReader(args[1]))
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	towards := func(sender, target string) forwarder {
		return forwarder{quickfix.SessionID{BeginString: string(fix.FIX44), SenderCompID: sender, TargetCompID: target}}
	}
	acceptor, inErr := quickfix.NewAcceptor(towards("FIRM0", "EXCH"), file.NewStoreFactory(in), in, quickfix.NewNullLogFactory())
	initiator, outErr := quickfix.NewInitiator(towards("SLUICE", "S0"), file.NewStoreFactory(out), out, quickfix.NewNullLogFactory())
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := errors.Join(acceptor.Start(), initiator.Start()); err != nil {
		return err
	}
	select {}
}

func tcpCopy(_ *bench, r *rig, _ setup) ([]string, error) {
	return []string{"/proc/self/exe", "copy", r.fix, r.venues[0].address()}, nil
}

func copyBytes(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	in, inErr := listener.Accept()
	out, outErr := net.Dial("tcp", args[1])
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	// Hiding the sockets' types keeps to plain reads and writes, as a relay must.
	go func() { _, _ = io.Copy(struct{ io.Writer }{in}, struct{ io.Reader }{out}) }()
	_, _ = io.Copy(struct{ io.Writer }{out}, struct{ io.Reader }{in})
	return nil
}

// embedded is a program with a gateway inside, which sends orders one at a time and exits.
func embedded(p pace) contender {
	return func(_ *bench, r *rig, s setup) ([]string, error) {
		s.strategy = "embedded = true"
		path, err := r.writeConfig(s)
		return []string{"/proc/self/exe", "embedded", path, strconv.Itoa(p.orders), p.gap.String()}, err
	}
}

func embeddedStrategy(args []string) error {
	cfg, err := config.Load(args[0])
	if err != nil {
		return err
	}
	g, err := gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	go func() { _ = g.Run(ctx) }() // Send reports a gateway that has stopped
	strategy, err := g.Attach(cfg.Strategies[0].Name)
	if err != nil {
		return err
	}
	orders, _ := strconv.Atoi(args[1])
	gap, _ := time.ParseDuration(args[2])
	err = strategy.Ready(ctx)
	for i := 0; err == nil && i < orders; i++ {
		time.Sleep(gap)
		order := quickfix.NewMessage()
		order.Header.SetString(35, "D")
		order.Body.SetInt(11, i).SetString(1, "ACCT1").SetString(21, "1").SetString(55, "AAPL").SetString(54, "1").
			SetField(60, quickfix.FIXUTCTimestamp{Time: time.Now()}).SetInt(38, 100).SetString(40, "2").SetString(44, "101.25").
			SetInt(58, int(now()))
		if _, err = strategy.Send(order); err == nil {
			_, err = strategy.Receive(ctx)
		}
	}
	return err
}
