package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/live"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/sim"
)

// demoRound is how long the demo's flow lasts.
const demoRound = 8 * time.Second

const demoCast = `A simulated exchange allows 50 messages a second. Four strategies share one session with it
through Sluice, over FIX on loopback. Sluice keeps 5 of the 50 for cancels.

  BURST   sends 70 orders at once, every four seconds
  SMALL   sends 8 orders just behind each burst, and should not wait for all of it
  MAKER   quotes four times a second, and needs its cancels to leave at once
  QUOTER  moves one order's price ten times a second, and needs the newest to leave

`

// demoFlow writes one round as a CSV of orders, which the reader puts in order of time.
func demoFlow(round int) io.Reader {
	const opening, ms = 9*time.Hour + 30*time.Minute, time.Millisecond
	var csv strings.Builder
	csv.WriteString("time,strategy,type,id,side,price\n")
	row := func(at time.Duration, strategy, msgType string, id int, side, price string) {
		at += opening + time.Duration(round)*demoRound
		fmt.Fprintf(&csv, "%d.%03d,%s,%s,%d-%d,%s,%s\n", at/time.Second, at%time.Second/ms, strategy, msgType, round, id, side, price)
	}
	id := 0
	trade := func(at time.Duration, strategy string, orders int) {
		for range orders {
			id++
			row(at, strategy, "new", id, [...]string{"buy", "sell"}[id%2], "100")
		}
	}
	for _, at := range []time.Duration{0, 4 * time.Second} {
		trade(at, "BURST", 70)
		trade(at+50*ms, "SMALL", 8)
	}
	for at := 100 * ms; at < 6*time.Second; at += 250 * ms {
		id++
		row(at, "MAKER", "new", id, "buy", "99.5")
		row(at+1500*ms, "MAKER", "cancel", id, "buy", "99.5")
	}
	id++
	row(0, "QUOTER", "new", id, "sell", "101")
	for at := 100 * ms; at < 6*time.Second; at += 100 * ms {
		row(at, "QUOTER", "replace", id, "sell", fmt.Sprint(101+int(at/ms/100)%5))
	}
	row(7*time.Second, "QUOTER", "cancel", id, "sell", "101")
	return strings.NewReader(csv.String())
}

func loadRound(ctx context.Context, round int) (*recording.Recording, error) {
	return recording.Load(ctx, []string{"-"}, recording.Options{Stdin: demoFlow(round)})
}

// Demo runs a venue, a gateway and bursty strategies over real sockets, and tells of it on out. With
// stay it serves the status page, and repeats the flow until ctx ends.
func Demo(ctx context.Context, out io.Writer, stay bool) (*report.Report, error) {
	rec, err := loadRound(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rec.Close() }()
	p, err := plan.New(rec, Options{
		Limits: []config.Limit{{Max: 50, Per: config.Duration(time.Second), Reserve: 5}}, MaxWait: 4 * time.Second, Live: true,
		Network: sim.Network{Latency: time.Millisecond, Jitter: 5 * time.Millisecond},
	})
	if err != nil {
		return nil, err
	}
	fmt.Fprint(out, demoCast)

	// An interrupt ends the flow, but not the gateway, which has yet to answer the last requests.
	s := live.NewStand(p)
	var httpAddress string
	if stay {
		httpAddress = "127.0.0.1:0"
	}
	defer s.Close()
	running, err := s.Open(context.WithoutCancel(ctx), httpAddress)
	if err != nil {
		return nil, err
	}
	if stay {
		gateway, err := client.Connect(s.DataDir())
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(out, "Status page: %s\nPress Ctrl-C to stop.\n\n", gateway.Link())
	}
	for round := 0; ctx.Err() == nil && (stay || round == 0); round++ {
		if err := cmp.Or(playRound(ctx, s, *p, round), context.Cause(running)); err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
	result, err := s.Finish(running)
	if err != nil {
		return nil, err
	}
	found := newReport(p, result)
	found.Inputs = []string{"the demo's flow"}
	found.Notes = nil // they would be about its CSV
	return found, nil
}

func playRound(ctx context.Context, s *live.Stand, p plan.Plan, round int) (err error) {
	if p.Recording, err = loadRound(ctx, round); err != nil {
		return err
	}
	return errors.Join(s.Play(ctx, &p), p.Recording.Close())
}
