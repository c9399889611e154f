//go:build !linux

package awake

import (
	"context"
	"time"
)

// Keeper keeps the scheduler awake on request.
type Keeper struct{}

// New returns a keeper.
func New() *Keeper { return new(Keeper) }

// Keep does nothing on this system.
func (*Keeper) Keep(time.Duration) {}

// Run returns at once on this system.
func (*Keeper) Run(context.Context) error { return nil }
