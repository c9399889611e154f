// Package live plays a plan in real time, through the whole gateway and over TCP.
package live

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/replay/plan"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/sim"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	// leadIn is the time allowed for logging on. The FIX engine starts sessions on whole seconds.
	leadIn = 1500 * time.Millisecond
)

// Stand is a live run's venue, gateway and strategies, joined by FIX sessions on loopback.
type Stand struct {
	plan       *plan.Plan
	opened     time.Time
	late       time.Duration // by how much logging on overran the lead-in
	dir        string
	venue      *sim.Server
	gateway    *gateway.Gateway
	strategies []*session.Session
	watch      *watch
	directs    []plan.Direct

	stop       context.CancelCauseFunc
	running    sync.WaitGroup
	initiators []*session.Initiator
}

// Play plays the whole of a plan.
func Play(ctx context.Context, p *plan.Plan) (*report.Result, error) {
	s := NewStand(p)
	defer s.Close()
	ctx, err := s.Open(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := s.Play(ctx, p); err != nil {
		return nil, err
	}
	return s.Finish(ctx)
}

// NewStand starts the run's clock.
func NewStand(p *plan.Plan) *Stand {
	s := &Stand{plan: p, directs: p.Directs(), opened: time.Now(), stop: func(error) {}}
	s.watch = newWatch(p, s.now)
	return s
}

// now runs on the recording's scale, so that windows and spells fall as in a virtual run.
func (s *Stand) now() time.Duration { return s.plan.Start() - leadIn + time.Since(s.opened) }

// Open starts everything and waits for the logons. The context that it returns also ends if the
// gateway fails. Call Close even after an error.
func (s *Stand) Open(ctx context.Context, httpAddress string) (_ context.Context, err error) {
	if s.dir, err = os.MkdirTemp("", "sluice-"); err != nil {
		return nil, err
	}
	password := rand.Text()
	if err := errors.Join(s.openVenue(), os.WriteFile(s.passwordFile(), []byte(password), 0o600)); err != nil {
		return nil, err
	}
	cfg := s.config(httpAddress)
	if s.gateway, err = gateway.Open(cfg, gateway.Options{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	s.watch.limits = s.plan.IndexLimits(s.gateway.Status())
	ctx, s.stop = context.WithCancelCause(ctx)
	s.running.Go(func() { s.stop(s.gateway.Run(ctx)) })
	for i := range cfg.Strategies {
		if err := s.dial(cfg, i, password); err != nil {
			return nil, err
		}
	}
	if err := s.await(ctx, 30*time.Second+s.plan.Network.Outages.Longest, s.notLoggedOn); err != nil {
		return nil, fmt.Errorf("logging on: %w", err)
	}
	s.late = max(0, s.now()-s.plan.Start())
	s.running.Go(func() { s.sampleQueue(ctx) })
	return ctx, nil
}

// DataDir is the gateway's, from Open until Close.
func (s *Stand) DataDir() string { return s.dir }

func (s *Stand) passwordFile() string { return filepath.Join(s.dir, "password") }

func (s *Stand) openVenue() (err error) {
	opts := sim.ServerOptions{Network: s.plan.Network, Now: s.now, Observe: s.watch.arrived}
	for i, v := range s.plan.Gateway.Venues {
		opts.Clients = append(opts.Clients, sim.Client{CompID: v.SenderCompID, VenueCompID: v.TargetCompID, Rules: s.plan.Rules(i)})
	}
	s.venue, err = sim.Serve(anyLoopbackPort, opts)
	return err
}

// config adds to the plan's configuration what only a real gateway needs.
func (s *Stand) config(httpAddress string) *config.Config {
	cfg := *s.plan.Gateway
	cfg.DataDir = s.dir
	cfg.Listen.FIX = anyLoopbackPort
	cfg.Listen.HTTP = httpAddress
	cfg.Drain = config.Duration(time.Millisecond) // by then all is answered, or nobody is waiting
	cfg.Venues, cfg.Strategies = slices.Clone(cfg.Venues), slices.Clone(cfg.Strategies)
	for i := range cfg.Venues {
		cfg.Venues[i].Address = s.venue.Addr()
		cfg.Venues[i].QuickFIX = map[string]config.Setting{"ReconnectInterval": "1", "TimeStampPrecision": "NANOS"}
	}
	for i := range cfg.Strategies {
		cfg.Strategies[i].Embedded = false
		cfg.Strategies[i].PasswordFile = s.passwordFile()
	}
	return &cfg
}

func (s *Stand) dial(cfg *config.Config, strategy int, password string) error {
	venue := &cfg.Venues[s.plan.VenueOf[strategy]]
	credentials := fix.Builder{}.String(fix.Password, password)
	if venue.BeginString == fix.FIX42 {
		credentials = fix.Builder{}.Int(fix.RawDataLength, len(password)).String(fix.RawData, password)
	}
	client := session.New(session.Config{
		Version: venue.BeginString, ApplVerID: venue.DefaultApplVerID, Sender: cfg.Strategies[strategy].Name, Target: cfg.Listen.CompID,
		Settings: map[string]string{"ReconnectInterval": "1"},
		Handler:  inbox{s.watch, strategy},
		Sign:     func(*fix.Message) (fix.Builder, error) { return credentials, nil },
	})
	initiator, err := session.Dial(client, nil, s.gateway.FIXAddr())
	if err == nil {
		s.strategies = append(s.strategies, client)
		s.initiators = append(s.initiators, initiator)
	}
	return err
}

func (s *Stand) notLoggedOn() (n int) {
	for _, v := range s.gateway.Status().Venues {
		if v.State != status.Up {
			n++
		}
	}
	for _, client := range s.strategies {
		if !client.Info().LoggedOn {
			n++
		}
	}
	return n
}

// await waits until nothing is left, for as long as the number left changes within patience.
func (s *Stand) await(ctx context.Context, patience time.Duration, left func() int) error {
	last, changed := 0, time.Now()
	for n := left(); n > 0; n = left() {
		if n != last {
			last, changed = n, time.Now()
		} else if time.Since(changed) > patience {
			return fmt.Errorf("%d had no answer within %v", n, patience)
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// sampleQueue follows the gateway's queue, and the run's progress.
func (s *Stand) sampleQueue(ctx context.Context) {
	p := s.plan
	length := p.Length() + 1
	for sleep(ctx, 10*time.Millisecond) == nil {
		s.watch.sampled(s.gateway.Status())
		if p.Progress != nil {
			p.Progress(int64(min(max(s.now()-s.late-p.Start(), 0), length-1)), int64(length))
		}
	}
}

// Play sends each request of p's recording to the gateway when its time has come.
func (s *Stand) Play(ctx context.Context, p *plan.Plan) error {
	return p.Feed(ctx, func(r *plan.Request) error {
		if err := sleep(ctx, r.At+s.late-s.now()); err != nil {
			return err
		}
		s.watch.submitted(r)
		s.strategies[r.Strategy].Send(r.Message.Bytes())
		s.directs[p.VenueOf[r.Strategy]].Count(r)
		return nil
	})
}

// Finish waits until every request has its answer.
func (s *Stand) Finish(ctx context.Context) (*report.Result, error) {
	p := s.plan
	patience := 15*time.Second + 4*(p.Network.Latency+p.Network.Jitter+p.Network.Stalls.Longest) + p.Network.Outages.Longest
	var longest config.Duration
	for i, strategy := range p.Gateway.Strategies {
		for _, l := range slices.Concat(strategy.Limits, p.Gateway.Venues[p.VenueOf[i]].Limits) {
			longest = max(longest, config.Duration(l.Period()))
		}
	}
	if err := s.await(ctx, patience+2*time.Duration(longest), s.watch.unanswered); err != nil {
		return nil, fmt.Errorf("waiting for the last requests: %w", err)
	}
	state := s.gateway.Status()
	seen := s.venue.Stats()
	s.Close()
	return s.watch.tally.Finish(state, seen, s.directs)
}

// Close stops everything and removes the data directory. A second call does nothing.
func (s *Stand) Close() {
	for _, initiator := range s.initiators {
		s.running.Go(initiator.Close)
	}
	s.stop(nil)
	s.running.Wait()
	if s.venue != nil {
		s.venue.Close()
	}
	_ = os.RemoveAll(s.dir) // nothing in it is wanted
	s.initiators, s.venue = nil, nil
}
