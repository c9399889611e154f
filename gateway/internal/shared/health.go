package shared

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/ratelimit/redis"
)

// disputeShown is how long a disagreement is reported after the last ask that met it.
const disputeShown = 10 * time.Second

// trouble is a kind of fault. The log tells when the kind changes, not each time that it is met.
type trouble int

const (
	none trouble = iota
	unreachable
	disputed
	quarantined
)

// health keeps the reason why shared limits cannot be relied on at present.
type health struct {
	log       *slog.Logger
	kind      trouble
	dispute   *redis.Disagreement
	disputeAt time.Time

	mu  sync.Mutex
	err error
}

// note remembers whether a grant for the named window met a disagreement.
func (h *health) note(name string, g redis.Grant) {
	if d := g.Rival; d != nil || errors.As(g.Err, &d) {
		h.dispute, h.disputeAt = d, time.Now()
	} else if h.dispute != nil && h.dispute.Name == name {
		h.dispute = nil
	}
}

// update takes the outcome of a call, and what was left of the quarantine then.
func (h *health) update(err error, quarantine time.Duration) {
	kind := none
	switch {
	case err != nil:
		kind = unreachable
	case h.dispute != nil && time.Since(h.disputeAt) < disputeShown:
		kind, err = disputed, h.dispute
	case quarantine > 0:
		kind, err = quarantined, fmt.Errorf("%w (%v more)", redis.ErrQuarantine, quarantine.Truncate(time.Second)+time.Second)
	}
	h.mu.Lock()
	h.err = err
	h.mu.Unlock()

	switch kind {
	case h.kind:
	case none:
		h.log.Info("shared limits work again")
	case quarantined:
		h.log.Warn("shared limits are held back", "why", err)
	default:
		h.log.Error("shared limits are in trouble", "why", err)
	}
	h.kind = kind
}

func (h *health) current() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}
