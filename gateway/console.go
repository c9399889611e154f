package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/web/api"
)

// console serves `sluice send` and `sluice orders adopt`.
type console struct{ *Gateway }

// firstAnswerWithin is below the time that the HTTP server gives an answer.
const firstAnswerWithin = 10 * time.Second

func (con console) Send(ctx context.Context, strategy string, typed *fix.Message) (api.Exchange, error) {
	const forFills = 300 * time.Millisecond
	var reports *profile.Reports
	exchange, err := con.exchange(ctx, forFills, func(c *core.Core) (*core.Tap, error) {
		s := c.Config().Strategy(strategy)
		if s == nil {
			return nil, fmt.Errorf("no strategy %q", strategy)
		}
		reports = &c.Config().Venue(s.Venue).Dialect().Reports
		return c.SendAs(strategy, typed)
	})
	exchange.Refused = slices.ContainsFunc(exchange.Answers, func(answer []byte) bool {
		var m fix.Message
		_ = m.Parse(answer) // the gateway has read it already
		return reports.IsRefusal(&m)
	})
	return exchange, err
}

func (con console) AskForOrders(ctx context.Context, strategy string) (api.Exchange, error) {
	const (
		forTheRest  = 1500 * time.Millisecond
		forTheLogon = 5 * time.Second
	)
	loggingOn, cancel := context.WithTimeout(ctx, forTheLogon)
	defer cancel()
	_ = con.loop.Await(loggingOn, func(c *core.Core) bool { // if it stays down, the call says so
		i := c.StrategyIndex(strategy)
		return i < 0 || c.IsUp(i)
	}, nil)
	return con.exchange(ctx, forTheRest, func(c *core.Core) (*core.Tap, error) { return c.AskForOrders(strategy) })
}

// exchange sends a request, and collects its answers until they have paused for so long.
func (con console) exchange(ctx context.Context, pause time.Duration, send func(*core.Core) (*core.Tap, error)) (api.Exchange, error) {
	var tap *core.Tap
	err := con.loop.Do(func(c *core.Core) (err error) {
		tap, err = send(c)
		return err
	})
	if err != nil {
		return api.Exchange{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*firstAnswerWithin)
	defer cancel()
	heard := 0
	giveUpAt := time.Now().Add(firstAnswerWithin)
	_ = con.loop.Await(ctx, func(*core.Core) bool { // however it ends, the caller gets what has come
		if len(tap.Heard) > heard {
			heard = len(tap.Heard)
			giveUpAt = time.Now().Add(pause)
		}
		return time.Now().After(giveUpAt)
	}, nil)
	con.loop.View(func(*core.Core) { tap.Close() })
	return api.Exchange{Request: tap.Request, Answers: tap.Heard}, nil
}

func (con console) Adopt(strategy string, reports []fix.Message, onlyCheck bool) (found []status.Adoption, err error) {
	err = con.command(func(c *core.Core) (err error) {
		found, err = c.Adopt(strategy, reports, onlyCheck)
		return err
	})
	return found, err
}

func (con console) SessionOf(strategy string) (api.Session, error) {
	cfg := con.config()
	if strategy == "" && len(cfg.Strategies) > 1 {
		return api.Session{}, errors.New("there are several strategies: name one")
	}
	if strategy == "" {
		strategy = cfg.Strategies[0].Name
	}
	s := cfg.Strategy(strategy)
	if s == nil {
		return api.Session{}, fmt.Errorf("no strategy %q", strategy)
	}
	v := cfg.Venue(s.Venue)
	return api.Session{Strategy: s.Name, Venue: v.Name, SenderCompID: v.SenderCompID, TargetCompID: v.TargetCompID}, nil
}
