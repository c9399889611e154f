package shared

import (
	"context"
	"log/slog"

	goredis "github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/gateway/internal/shared/member"
)

// presence keeps a subscription open, by which Redis tells a frozen gateway from a dead one: the kernel
// closes the connection only when the process ends.
//
// It subscribes again whenever Redis says that it sees no subscriber. That covers a lost connection, a
// failover and a moved hash slot alike.
type presence struct {
	conn    goredis.UniversalClient
	channel string
	log     *slog.Logger
	seen    chan bool // unbuffered, so that a reading from the time of an attempt is dropped
}

// note takes what Redis said at a reading, of which there are about two a second. It does not wait.
func (p *presence) note(isSeen bool) {
	select {
	case p.seen <- isSeen:
	default:
	}
}

func (p *presence) keep(ctx context.Context) {
	const (
		eagerly = 5  // misses in a row, after which it is no passing fault...
		thenIn  = 10 // ...and only one in so many is worth a new connection
	)
	subscription, err := p.subscribe(ctx)
	for misses := 0; ; {
		select {
		case <-ctx.Done():
			_ = subscription.Close()
			return
		case isSeen := <-p.seen:
			if isSeen {
				misses = 0
				continue
			}
		}
		misses++
		if misses == eagerly {
			p.log.Error("Redis cannot see that this gateway lives, and would free its unproved slots if it froze. "+
				"If Redis answers, its user needs the rights &{sluice}:* +subscribe +pubsub|numsub", "error", err)
		}
		if misses < eagerly || misses%thenIn == 0 {
			_ = subscription.Close()
			subscription, err = p.subscribe(ctx)
		}
	}
}

func (p *presence) subscribe(ctx context.Context) (*goredis.PubSub, error) {
	ctx, cancel := context.WithTimeout(ctx, member.CallTimeout)
	defer cancel()
	subscription := p.conn.Subscribe(ctx, p.channel)
	_, err := subscription.Receive(ctx)
	return subscription, err
}
