// Package driver is what the gateway's calls need of whatever runs the core: the live gateway, or the one
// in virtual time. So a Go strategy makes the same calls on both.
package driver

import (
	"context"

	"github.com/sluice/sluice/gateway/internal/core"
)

// Driver runs a core. The functions that it is given have the core to themselves, at the present time.
type Driver interface {
	// Do runs one event, with all that follows from it. If the gateway has stopped, it returns why instead.
	Do(event func(*core.Core) error) error
	// View runs a function that calls for no step. It does so even if the gateway has stopped.
	View(look func(*core.Core))
	// Await returns once a condition holds. If changed is not nil, that is checked only when it signals.
	Await(ctx context.Context, holds func(*core.Core) bool, changed <-chan struct{}) error
	// Flush returns once all so far is on disk, and what waited for that has left.
	Flush() error
}
