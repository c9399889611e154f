package web

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

const (
	samplesPerSecond = 4
	// stuckAfter is how long a gateway may take to answer before it counts as stuck.
	stuckAfter = 3 * time.Second
)

// sampler publishes the gateway's status a few times a second, however many read it.
type sampler struct {
	gateway   Gateway
	taking    sync.Mutex // so that an older sample never replaces a newer one
	published atomic.Pointer[sample]
}

type sample struct {
	status status.Gateway
	taken  time.Time
}

// run samples until ctx ends, and passes one sample a second to record.
func (s *sampler) run(ctx context.Context, record func(status.Gateway)) {
	tick := time.Tick(time.Second / samplesPerSecond)
	for n := 1; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now := s.take()
		if n%samplesPerSecond == 0 {
			record(now)
		}
	}
}

// take asks the gateway for its status, and publishes it.
func (s *sampler) take() status.Gateway {
	s.taking.Lock()
	defer s.taking.Unlock()
	now := s.gateway.Status()
	s.published.Store(&sample{now, time.Now()})
	return now
}

// latest returns the published status, unless the gateway is stuck: an old one would look healthy.
func (s *sampler) latest() (status.Gateway, error) {
	last := s.published.Load()
	if age := time.Since(last.taken); age > stuckAfter {
		return status.Gateway{}, fmt.Errorf("the gateway has not answered for %s", age.Round(time.Second))
	}
	return last.status, nil
}
