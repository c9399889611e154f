package gateway_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/sim"
)

// order returns a NewOrderSingle. The typed messages of quickfixgo/fix44 and its kin work too.
func order(id string) *quickfix.Message {
	m := quickfix.NewMessage()
	m.Header.SetString(35, "D")
	m.Body.SetString(11, id).SetString(55, "ABC").SetString(54, "1").SetString(38, "10").SetString(40, "2").SetString(44, "1.50")
	m.Body.SetField(60, quickfix.FIXUTCTimestamp{Time: time.Now()})
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// simulated starts a simulated exchange, and returns a configuration for trading on it at two
// messages a second.
func simulated() (cfg *config.Config, cleanUp func()) {
	venue := must(sim.Serve("127.0.0.1:0", sim.ServerOptions{Clients: []sim.Client{
		{CompID: "FIRM", VenueCompID: "EXCH", Rules: sim.Rules{Version: fix.FIX44}},
	}}))
	cfg = &config.Config{
		DataDir: must(os.MkdirTemp("", "sluice")),
		Venues: []config.Venue{{
			Name: "exch", Address: venue.Addr(), BeginString: fix.FIX44, SenderCompID: "FIRM", TargetCompID: "EXCH",
			Limits: []config.Limit{{Max: 2, Per: config.Duration(time.Second)}},
		}},
		Strategies: []config.Strategy{{Name: "ALPHA", Venue: "exch", Embedded: true, MaxWait: config.Duration(time.Minute)}},
	}
	return cfg, func() {
		venue.Close()
		_ = os.RemoveAll(cfg.DataDir)
	}
}

// A strategy in the gateway's own process sends three orders under a limit of two a second.
func Example() {
	cfg, cleanUp := simulated() // or config.Load("sluice.toml")
	defer cleanUp()
	g := must(gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler)}))
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- g.Run(ctx) }()

	alpha := must(g.Attach("ALPHA"))
	if err := alpha.Ready(ctx); err != nil {
		panic(err)
	}
	fmt.Println("budget:", alpha.Budget("ABC", "").Orders)
	fmt.Printf("%+v\n", must(alpha.Send(order("a"), order("b"), order("c"))))
	for range 3 {
		report := must(alpha.Receive(ctx))
		fmt.Printf("order %s has OrdStatus %s\n", report.Get(fix.ClOrdID), report.Get(fix.OrdStatus))
	}

	stop()
	fmt.Println("stopped:", <-done)
	// Output:
	// budget: 2
	// {Sent:2 Queued:1 Rejected:0 Netted:0}
	// order a has OrdStatus 0
	// order b has OrdStatus 0
	// order c has OrdStatus 0
	// stopped: <nil>
}

// A venue wants its Logon's SendingTime and MsgSeqNum signed, in RawData(96).
func ExampleOptions_signer() {
	key, signed := []byte("from a vault"), make(chan string, 1)
	sign := func(m *fix.Message) (fix.Builder, error) {
		mac := hmac.New(sha256.New, key)
		mac.Write(m.Get(fix.SendingTime))
		mac.Write(m.Get(fix.MsgSeqNum))
		signature := hex.EncodeToString(mac.Sum(nil))
		signed <- string(m.Get(fix.MsgSeqNum))
		return fix.Builder(nil).Int(fix.RawDataLength, len(signature)).String(fix.RawData, signature), nil
	}

	cfg, cleanUp := simulated()
	defer cleanUp()
	g := must(gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler), Signers: map[string]logon.Signer{"exch": sign}}))
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		fmt.Println("signed the Logon with number", <-signed)
		stop()
	}()
	if err := g.Run(ctx); err != nil {
		panic(err)
	}
	// Output: signed the Logon with number 1
}
