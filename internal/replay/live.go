package replay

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
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/sim"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	// leadIn is the time allowed for logging on. The FIX engine starts sessions on whole seconds.
	leadIn = 1500 * time.Millisecond
)

// stand is a live run's venue, gateway and strategies, joined by FIX sessions on loopback.
type stand struct {
	plan       *plan
	opened     time.Time
	late       time.Duration // by how much logging on overran the lead-in
	dir        string
	venue      *sim.Server
	gateway    *gateway.Gateway
	strategies []*session.Session
	watch      *watch
	directs    []direct

	stop       context.CancelCauseFunc
	running    sync.WaitGroup
	initiators []*session.Initiator
}

func playLive(ctx context.Context, p *plan) (*report.Result, error) {
	s := newStand(p)
	defer s.close()
	ctx, err := s.open(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := s.play(ctx, p); err != nil {
		return nil, err
	}
	return s.finish(ctx)
}

func newStand(p *plan) *stand {
	s := &stand{plan: p, directs: p.directs(), opened: time.Now(), stop: func(error) {}}
	s.watch = newWatch(p, s.now)
	return s
}

// now runs on the recording's scale, so that windows and spells fall as in a virtual run.
func (s *stand) now() time.Duration { return s.plan.start() - leadIn + time.Since(s.opened) }

// open starts everything and waits for the logons. The context that it returns also ends if the
// gateway fails. Call close even after an error.
func (s *stand) open(ctx context.Context, httpAddress string) (_ context.Context, err error) {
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
	s.watch.limits = s.plan.indexLimits(s.gateway.Status())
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
	s.late = max(0, s.now()-s.plan.start())
	s.running.Go(func() { s.sampleQueue(ctx) })
	return ctx, nil
}

func (s *stand) passwordFile() string { return filepath.Join(s.dir, "password") }

func (s *stand) openVenue() (err error) {
	opts := sim.ServerOptions{Network: s.plan.Network, Now: s.now, Observe: s.watch.arrived}
	for i, v := range s.plan.cfg.Venues {
		opts.Clients = append(opts.Clients, sim.Client{CompID: v.SenderCompID, VenueCompID: v.TargetCompID, Rules: s.plan.rules(i)})
	}
	s.venue, err = sim.Serve(anyLoopbackPort, opts)
	return err
}

// config adds to the plan's configuration what only a real gateway needs.
func (s *stand) config(httpAddress string) *config.Config {
	cfg := *s.plan.cfg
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

func (s *stand) dial(cfg *config.Config, strategy int, password string) error {
	venue := &cfg.Venues[s.plan.venueOf[strategy]]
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

func (s *stand) notLoggedOn() (n int) {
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
func (s *stand) await(ctx context.Context, patience time.Duration, left func() int) error {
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
func (s *stand) sampleQueue(ctx context.Context) {
	p := s.plan
	length := p.length() + 1
	for sleep(ctx, 10*time.Millisecond) == nil {
		s.watch.sampled(s.gateway.Status())
		if p.Progress != nil {
			p.Progress(int64(min(max(s.now()-s.late-p.start(), 0), length-1)), int64(length))
		}
	}
}

// play sends each request of p's recording to the gateway when its time has come.
func (s *stand) play(ctx context.Context, p *plan) error {
	return p.feed(ctx, func(*request) {}, func(r *request) error {
		if err := sleep(ctx, r.at+s.late-s.now()); err != nil {
			return err
		}
		s.watch.submitted(r)
		s.strategies[r.strategy].Send(r.message.Bytes())
		s.directs[p.venueOf[r.strategy]].count(r)
		return nil
	})
}

// finish waits until every request has its answer.
func (s *stand) finish(ctx context.Context) (*report.Result, error) {
	p := s.plan
	patience := 15*time.Second + 4*(p.Network.Latency+p.Network.Jitter+p.Network.Stalls.Longest) + p.Network.Outages.Longest
	var longest config.Duration
	for i, strategy := range p.cfg.Strategies {
		for _, l := range slices.Concat(strategy.Limits, p.cfg.Venues[p.venueOf[i]].Limits) {
			longest = max(longest, l.Per)
		}
	}
	if err := s.await(ctx, patience+2*time.Duration(longest), s.watch.unanswered); err != nil {
		return nil, fmt.Errorf("waiting for the last requests: %w", err)
	}
	state := s.gateway.Status()
	seen := s.venue.Stats()
	s.close()
	return s.watch.tally.finish(state, seen, s.directs)
}

// close stops everything and removes the data directory. A second call does nothing.
func (s *stand) close() {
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
