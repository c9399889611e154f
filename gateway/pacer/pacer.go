// Package pacer makes every decision of the gateway: what leaves now, what waits, what is rejected,
// and whom a report belongs to.
//
// It is a state machine with no goroutine, socket, file or clock. A driver feeds it events with the
// time, calls Pump, carries out what it hands to Output, and calls Pump again at Wake. The live
// gateway and the replay are two such drivers. Venues and strategies are indexes into the
// configuration's lists. A Pacer is not safe for concurrent use.
package pacer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// Output carries out the pacer's decisions. Its methods must not call the pacer, nor keep the bytes.
type Output interface {
	// Send passes a bare message to a venue and returns its MsgSeqNum, or 0 if it cannot leave.
	Send(venue int, bare []byte) (seq int)
	// Reply passes a bare message to a strategy.
	Reply(strategy int, bare []byte)
	// Decided tells, once for each Submit, what became of it. Sent follows its Send at once.
	Decided(strategy int, ref uint64, outcome Outcome)
}

// Outcome is what became of a request.
type Outcome uint8

// Netted is a request that had no need to leave, such as an order and its cancel that met in the queue.
const (
	Sent Outcome = iota
	Rejected
	Expired
	Netted
)

func (o Outcome) String() string { return [...]string{"sent", "rejected", "expired", "netted"}[o] }

// Options are what a pacer needs besides the configuration. The zero value suits a replay.
type Options struct {
	// Store keeps the state across restarts; New restores from it, and Save writes to it.
	Store record.Store
	// TailLost says that the store may have lost its latest changes to a power cut.
	TailLost bool
	// Wall turns the pacer's time into the time of day, for messages that the pacer makes.
	Wall func(now time.Duration) time.Time
	// Remember is how many finished orders stay known. The default is a million.
	Remember int
	// Disconnect must cut a venue's connection: it holds slots that went unproved too long.
	Disconnect func(venue int, why string)
	// Remote holds the shared limits. Without it they are shared among this pacer's venues.
	Remote Remote
	Logger *slog.Logger
}

const never = time.Duration(math.MaxInt64)

// Pacer paces the strategies of any number of venue sessions.
type Pacer struct {
	out        Output
	opts       Options
	lease      time.Duration
	venues     []*venue
	strategies []*strategy
	names      names
	ledger     ledger

	now      time.Duration
	halted   bool
	stopping bool
	arrivals uint64 // numbers the requests
	pass     uint64 // numbers the rounds of Pump
	turn     int64  // numbers the places in line
	run      string // sets this run's IDs apart from those of others
	made     uint64

	parked  heap[*window] // by the time at which their lanes may try again
	retries heap[*order]  // by the time at which to cancel again

	// Storage that calls reuse.
	active    []*venue
	line      heap[*request]
	charged   []*window
	buf, bare fix.Builder
	terms     [4096][]byte // recent ones, by hash
}

// New returns a pacer whose venues are all down. cfg must be valid. If there is state to restore,
// what was queued is answered through out before New returns.
func New(cfg *config.Config, out Output, opts Options, now time.Duration) (*Pacer, error) {
	if opts.Wall == nil {
		opts.Wall = time.Unix(0, 0).Add
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	p := &Pacer{out: out, opts: opts, lease: time.Duration(cfg.Lease), now: now}
	p.names.init(cmp.Or(opts.Remember, 1_000_000))
	p.run = "SL" + strconv.FormatInt(opts.Wall(now).UnixMilli(), 36) + "-"
	for i := range cfg.Venues {
		p.venues = append(p.venues, newVenue(p, i, cfg.Venues[i]))
	}
	for i, s := range cfg.Strategies {
		v := slices.IndexFunc(cfg.Venues, func(v config.Venue) bool { return v.Name == s.Venue })
		if v < 0 {
			return nil, fmt.Errorf("strategy %s: no venue %q", s.Name, s.Venue)
		}
		p.strategies = append(p.strategies, newStrategy(p.venues[v], i, s))
	}
	if err := p.restore(cfg.Forget); errors.Is(err, ErrStranded) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	return p, nil
}

// at moves the pacer's time forward, never back.
func (p *Pacer) at(now time.Duration) { p.now = max(p.now, now) }

// Pump sends all that fits, and rejects what may wait no longer. All that was submitted since the
// last call is one batch.
func (p *Pacer) Pump(now time.Duration) {
	p.at(now)
	p.unpark()
	p.retryCancels()
	p.round(func(v *venue) bool { return v.touched || v.wake <= p.now })
	// A request that was rejected may have stood in the way of others.
	for isStirred := func(v *venue) bool { return v.stirred }; slices.ContainsFunc(p.venues, isStirred); {
		p.round(isStirred)
	}
}

// Wake returns when Pump must next be called, if nothing else happens first.
func (p *Pacer) Wake() (at time.Duration, ok bool) {
	at = min(p.parked.soonest(), p.retries.soonest())
	for _, v := range p.venues {
		if v.touched {
			return p.now, true
		}
		at = min(at, v.wake)
	}
	return max(at, p.now), at != never
}

// newID returns an ID that no run has used.
func (p *Pacer) newID() string {
	p.made++
	var buf [32]byte
	return string(strconv.AppendUint(append(buf[:0], p.run...), p.made, 36))
}
