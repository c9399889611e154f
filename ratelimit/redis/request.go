package redis

import (
	"errors"
	"fmt"
	"time"
)

// Bounds that keep the script's arithmetic, which is in floating point, exact, and one call short.
const (
	MaxSlots  = 1 << 30                   // of a limit
	MaxWindow = 10 * 365 * 24 * time.Hour // also of a margin and of a lease
	MaxBatch  = 10_000                    // requests, or settlements, in one call
)

// Overdue is how long slots that another holder leaves unconfirmed may hold up an urgent request.
const Overdue = 800 * time.Millisecond

// ErrQuarantine is why nothing is granted for one lease plus one window after the server may have
// lost slots.
var ErrQuarantine = errors.New("the Redis server is new, restarted, failed over or lost data: waiting until any slot that it forgot has expired")

// Limit allows at most Max slots in any Window. Limiters that give the same Name share the window.
// Times are rounded up to microseconds.
type Limit struct {
	Name   string
	Max    int
	Window time.Duration
	Margin time.Duration // keeps slots that much longer; the largest among the sharers applies
	// Bucket makes it a bucket of Max, which regains all its slots evenly in the course of Window. Each
	// starts to come back after the margin.
	Bucket bool
}

// Charge is what one message costs in one limit.
type Charge struct {
	Limit
	Weight int // slots; 0 means 1
	Keep   int // slots that this request must leave free
	// KeepForOthers is the most that a member's request leaves free besides, for other holders' Reserves.
	KeepForOthers int
	// Grows is how much each granted slot adds to the holder's Reserve, until it states that anew. KeepForOthers bounds what
	// the request leaves free for this too. Keep must allow for the first Least.
	Grows float64
	// Assumed is use of a bucket that Redis has not been told of, but that may have been. It is counted
	// once in an epoch, and does not bind urgent requests.
	Assumed int
	// Claim, if set, has the request leave other claimants their shares, and has them leave it its own.
	Claim Claim
}

// Claim is what a Request's Claimant can count on, up to an equal share, without waiting in line. It
// holds for one window, and a quarter of it for three more. In a window of over a minute it binds only
// the claimants of the same Limiter.
type Claim struct {
	Wanted int // slots in a window
	Held   int // those of them that it has, before this request
}

// Request asks for up to Want messages, each charged to all of Charges or to none.
type Request struct {
	Charges  []Charge
	Want     int
	Least    int    // grant none rather than fewer; 0 means 1
	Hold     bool   // grant a Lease, instead of counting the slots from now
	Holder   string // tells apart the callers of one Limiter, which then take turns like separate ones
	Claimant string // tells apart those of one holder that have claims
	// Urgent goes ahead of requests that are not. Once it has waited for Overdue, it also disregards
	// slots that other holders have left unconfirmed for that long, at the risk of exceeding the limit.
	Urgent bool
}

// Grant answers a Request.
type Grant struct {
	N int
	// RetryAfter, if N is less than Want, is when to ask again. A holder that does so on time keeps
	// its place in the line.
	RetryAfter time.Duration
	// MaybeSooner is set when earlier leases are unsettled, so that slots may be returned meanwhile.
	MaybeSooner bool
	Lease       Lease // if Hold was set and N is positive
	// Err is why the request was not considered: it is malformed, ErrQuarantine, or a *Disagreement.
	Err error
	// Rival is set when the request was considered, but another limiter is being refused because it
	// gives one of the limits another size.
	Rival *Disagreement
}

// Lease stands for granted messages whose slots stay taken until they are settled. Those that are
// not settled within the limiter's lease time count from its end. The server starts that time, so
// a holder must count it from before its call.
type Lease struct {
	Ends time.Duration // on the server's clock

	holder string
	n      int
	parts  []leasePart
}

type leasePart struct {
	name       string
	id, weight int64
}

// Settlement says what has become of a lease's messages. The numbers are totals since the grant,
// so a settlement whose call failed can be sent again.
type Settlement struct {
	Lease     Lease
	Confirmed int // received by the other side: their slots count from now
	Returned  int // never sent: their slots are free at once
}

// Size is what the sharers of a limit must agree on.
type Size struct {
	Max           int
	Window, Lease time.Duration
	Bucket        bool
}

func (s Size) String() string {
	if s.Bucket {
		return fmt.Sprintf("a bucket of %d that refills in %v with a lease of %v", s.Max, s.Window, s.Lease)
	}
	return fmt.Sprintf("%d per %v with a lease of %v", s.Max, s.Window, s.Lease)
}

// Disagreement reports that two limiters give one limit different sizes. The size that was there
// first stays in force until every limiter that used it has changed, or has been silent for 10 s.
type Disagreement struct {
	Name         string
	Ours, Theirs Size
}

func (d *Disagreement) Error() string {
	return fmt.Sprintf("the sharers of limit %q disagree: here it is %v, elsewhere %v", d.Name, d.Ours, d.Theirs)
}

func (r *Request) check() error {
	if len(r.Charges) == 0 || r.Want < 0 || r.Least < 0 || r.Least > r.Want {
		return fmt.Errorf("a request needs a charge, and 0 <= Least <= Want: got %d charges, Least %d, Want %d", len(r.Charges), r.Least, r.Want)
	}
	for i, c := range r.Charges {
		if err := c.check(max(r.Least, 1)); err != nil {
			return fmt.Errorf("limit %q: %w", c.Name, err)
		}
		for _, earlier := range r.Charges[:i] {
			if earlier.Name == c.Name {
				return fmt.Errorf("limit %q: charged twice in one request", c.Name)
			}
		}
	}
	return nil
}

func (l *Limit) check() error {
	switch {
	case l.Max < 1 || l.Max > MaxSlots:
		return fmt.Errorf("the maximum must be from 1 to %d, not %d", MaxSlots, l.Max)
	case l.Window < 1 || l.Margin < 0 || max(l.Window, l.Margin) > MaxWindow:
		return fmt.Errorf("window %v or margin %v is out of range", l.Window, l.Margin)
	}
	return nil
}

func (c *Charge) check(least int) error {
	switch err := c.Limit.check(); {
	case err != nil:
		return err
	case min(c.Weight, c.Keep, c.KeepForOthers) < 0:
		return fmt.Errorf("weight %d or keep %d is negative", c.Weight, min(c.Keep, c.KeepForOthers))
	case !(c.Grows >= 0 && c.Grows <= MaxSlots):
		return fmt.Errorf("a growth of %v is out of range", c.Grows)
	case min(c.Claim.Wanted, c.Claim.Held) < 0:
		return fmt.Errorf("the claim %+v is negative", c.Claim)
	case least > (c.Max-c.Keep)/max(c.Weight, 1):
		return fmt.Errorf("%d of weight %d can never fit in %d with %d kept", least, max(c.Weight, 1), c.Max, c.Keep)
	}
	return nil
}

func (s *Settlement) check() error {
	if s.Confirmed < 0 || s.Returned < 0 || s.Confirmed > s.Lease.n-s.Returned {
		return fmt.Errorf("cannot confirm %d and return %d of a lease of %d", s.Confirmed, s.Returned, s.Lease.n)
	}
	return nil
}
