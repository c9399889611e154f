package virtual_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/virtual"
	"github.com/sluice/sluice/sim"
)

// ladder is the strategy under test. It bids for 10 ABC at each of some prices, and returns once all its
// bids rest. It would run unchanged on a live gateway.
func ladder(ctx context.Context, s *gateway.Strategy, prices ...string) error {
	for i, price := range prices {
		bid := quickfix.NewMessage()
		bid.Header.SetString(35, "D")
		bid.Body.SetString(11, "bid"+strconv.Itoa(i+1)).SetString(55, "ABC").SetString(54, "1")
		bid.Body.SetString(38, "10").SetString(40, "2").SetString(44, price)
		if _, err := s.Send(bid); err != nil {
			return err
		}
	}
	for range prices {
		report, err := s.Receive(ctx)
		if err != nil {
			return err
		}
		if !report.Is(fix.OrdStatus, "0") {
			return fmt.Errorf("a bid does not rest: %s", report)
		}
	}
	return nil
}

// A strategy places five bids under a limit of two a second, over a link with 10 ms of latency. Then
// someone sells into the best of them.
func Example() {
	cfg := &config.Config{
		Venues: []config.Venue{{
			Name: "exch", BeginString: fix.FIX44, SenderCompID: "FIRM", TargetCompID: "EXCH",
			Limits: []config.Limit{{Max: 2, Per: config.Duration(time.Second)}},
		}},
		Strategies: []config.Strategy{{Name: "ALPHA", MaxWait: config.Duration(5 * time.Second)}},
	}
	g, err := virtual.New(cfg, virtual.Options{Networks: map[string]sim.Network{"exch": {Latency: 10 * time.Millisecond}}})
	if err != nil {
		log.Fatal(err)
	}
	alpha, err := g.Attach("ALPHA")
	if err != nil {
		log.Fatal(err)
	}

	ctx, start := context.Background(), g.Now()
	if err := ladder(ctx, alpha, "9.95", "9.96", "9.97", "9.98", "9.99"); err != nil {
		log.Fatal(err)
	}
	fmt.Println("all rest after", g.Now().Sub(start))

	if err := g.Trade("35=D|11=other|55=ABC|54=2|38=10|40=1"); err != nil {
		log.Fatal(err)
	}
	fill, err := alpha.Receive(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s is filled at %s\n", fill.Get(fix.ClOrdID), fill.Get(fix.LastPx))

	venue := g.Stats()[0]
	fmt.Println(venue.Open, "open orders,", venue.Breaches, "breaches")
	// Output:
	// all rest after 2.062s
	// bid5 is filled at 9.99
	// 4 open orders, 0 breaches
}
