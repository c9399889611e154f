package plan

import (
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/sim"
)

// Options describe a replay.
type Options struct {
	// Config supplies strategies, venue sessions and limits. Its addresses, secrets, data and Redis
	// are never touched. If nil, each sender in the recording is a strategy, and each target a venue
	// session with the given Limits.
	Config     *config.Config
	ConfigName string // for the report
	Limits     []config.Limit

	// Where set, these apply to every strategy or venue session.
	OnLimit  config.OnLimit
	MaxWait  time.Duration
	MaxQueue int
	Anchor   config.Anchor
	Margin   *time.Duration

	// Throttle is the venue's. Without limits of its own it enforces the gateway's.
	Throttle sim.Throttle
	Network  sim.Network

	Duration time.Duration // if set, only this much of the recording is played
	Live     bool          // in real time, over sockets

	// Compare plays the flow again with each of these in place of the limit that has its window.
	Compare []config.Limit
	// FindLimit, if set, asks for the smallest size of the costliest limit that sends 99% of requests within this.
	FindLimit time.Duration

	Charts   bool                    // keep what the report's WriteHTML and WritePlot need
	Progress func(done, total int64) // of all passes together; called by one goroutine at a time
}
