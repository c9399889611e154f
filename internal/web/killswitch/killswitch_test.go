package killswitch_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/killswitch"
)

// story changes the status of a gateway as the seconds pass. ALPHA is halted, and BETA trades on.
type story func(second int, alpha *status.Strategy, venue *status.Venue) error

type told struct {
	start time.Time
	story story
}

var errHangs = errors.New("it does not answer")

func (g told) Status(ctx context.Context) (status.Gateway, error) {
	now := status.Gateway{
		Venues: []status.Venue{{Name: "exch", State: status.Up}, {Name: "other", External: []status.ExternalOrder{{ClOrdID: "far"}}}},
		Strategies: []status.Strategy{
			{Name: "ALPHA", Venue: "exch", Halted: true},
			{Name: "BETA", Venue: "exch", Open: 9, CancelWait: time.Second},
		},
	}
	err := g.story(int(time.Since(g.start)/time.Second), &now.Strategies[0], &now.Venues[0])
	if errors.Is(err, errHangs) {
		<-ctx.Done()
	}
	return now, err
}

// alpha is a story that changes only ALPHA.
func alpha(change func(second int, s *status.Strategy)) story {
	return func(second int, s *status.Strategy, _ *status.Venue) error {
		change(second, s)
		return nil
	}
}

func external(owner string) story {
	return func(second int, s *status.Strategy, v *status.Venue) error {
		s.Open = max(2-second, 0)
		v.External = []status.ExternalOrder{{ClOrdID: "X", Strategy: owner}}
		return nil
	}
}

func TestAwait(t *testing.T) {
	errDown := errors.New("connection refused")
	for name, c := range map[string]struct {
		story   story
		seconds int
		want    error
	}{
		"nothing is open": {alpha(func(int, *status.Strategy) {}), 0, nil},
		"an order goes every 9 s": {alpha(func(second int, s *status.Strategy) {
			s.Open = 5 - second/9
		}), 45, nil},
		"the last order stays": {alpha(func(second int, s *status.Strategy) {
			s.Open = max(5-second, 1)
		}), 14, killswitch.ErrNoProgress},
		"an order ends and reopens again and again": {alpha(func(second int, s *status.Strategy) {
			s.Open = 2 - second%2
		}), 11, killswitch.ErrNoProgress},
		"a slot opens each minute": {alpha(func(second int, s *status.Strategy) {
			s.Open = 3 - second/60
			s.CancelWait = time.Duration(60-second%60) * time.Second
		}), 180, nil},
		"a slot is always about to open": {alpha(func(_ int, s *status.Strategy) {
			s.Open = 3
			s.CancelWait = time.Second
		}), 69, killswitch.ErrNoProgress},
		"the venue tells of lost orders after a power cut": {func(second int, s *status.Strategy, v *status.Venue) error {
			v.CatchingUp = second < 3
			if second == 3 {
				s.Open = 2
			}
			return nil
		}, 4, nil},
		"it stays away after a power cut": {func(_ int, _ *status.Strategy, v *status.Venue) error {
			v.CatchingUp = true
			return nil
		}, 10, killswitch.ErrNoProgress},
		"it has not resent its reports after a power cut": {func(_ int, _ *status.Strategy, v *status.Venue) error {
			v.MayHoldForgotten = true
			return nil
		}, 0, killswitch.ErrForgotten},
		"the Logon waits for a slot": {func(second int, s *status.Strategy, v *status.Venue) error {
			v.State = status.Down
			s.Open = 1 - second/30
			s.CancelWait = time.Duration(30-second) * time.Second
			return nil
		}, 30, nil},
		"the quotes wait for a slot": {alpha(func(second int, s *status.Strategy) {
			s.Quoting = second < 30
			s.CancelWait = time.Duration(30-second) * time.Second
		}), 30, nil},
		"the quotes stay": {alpha(func(_ int, s *status.Strategy) {
			s.Quoting = true
		}), 10, killswitch.ErrNoProgress},
		"a slot opens in an hour": {alpha(func(_ int, s *status.Strategy) {
			s.Open = 3
			s.CancelWait = time.Hour
		}), 10, killswitch.ErrNoProgress},
		"each cancel waits for a slot, and is refused": {alpha(func(second int, s *status.Strategy) {
			s.Open = 20
			s.StuckCancels = min(second, 20)
			s.CancelWait = time.Second
		}), 29, killswitch.ErrNoProgress},
		"a slot would open if the venue answered": {func(_ int, s *status.Strategy, v *status.Venue) error {
			s.Open = 3
			s.CancelWait = time.Second
			v.State = status.Silent
			return nil
		}, 10, killswitch.ErrNoProgress},
		"someone resumes": {alpha(func(second int, s *status.Strategy) {
			s.Open = 3
			s.Halted = second < 4
		}), 4, killswitch.ErrResumed},
		"an external order is its own":   {external("ALPHA"), 2, killswitch.ErrExternal},
		"an external order is anyone's":  {external(""), 2, killswitch.ErrExternal},
		"an external order is another's": {external("BETA"), 2, nil},
		"the gateway restarts": {func(second int, _ *status.Strategy, _ *status.Venue) error {
			if second < 5 {
				return errDown
			}
			return nil
		}, 5, nil},
		"the gateway is gone": {func(int, *status.Strategy, *status.Venue) error { return errDown }, 10, errDown},
		"the gateway hangs":   {func(int, *status.Strategy, *status.Venue) error { return errHangs }, 11, errHangs},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := killswitch.Await(t.Context(), told{start, c.story}, status.Scope{Strategy: "ALPHA"}, func(int) {})
				took := time.Since(start)
				if !errors.Is(err, c.want) || int(took/time.Second) != c.seconds {
					t.Errorf("got %v after %s, want %v after %d s", err, took, c.want, c.seconds)
				}
			})
		})
	}
}
