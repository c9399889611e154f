// Package sharedtest runs shared limits in virtual time: the real member, on a model of Redis or on a real
// one with a logical clock.
package sharedtest

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sluice/sluice/gateway/internal/shared/member"
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

// Server is a connection to a Model, or a *redis.Limiter. Each run of a gateway needs a new one.
type Server interface {
	Report(ctx context.Context, r *redis.Report) (redis.Receipt, error)
}

// Link is the state of the way from one gateway to Redis.
type Link int

// The states of a link.
const (
	Up        Link = iota
	Refused        // calls fail at once
	Hung           // calls time out, and never reach Redis
	NoReplies      // calls time out, but Redis runs them
)

var errLink = errors.New("cannot use Redis: no answer")

// Remote is a throttle.Remote. Its driver calls Step after each step of the core, and at Wake.
type Remote struct {
	Link    Link
	Latency time.Duration // of a call that succeeds or is refused; at least a microsecond

	member *member.Member
	server Server
	now    func() time.Duration

	call   *redis.Report
	callOn Link
	endsAt time.Duration
}

// Memory is what a gateway keeps in its data directory.
type Memory []byte

// NewMemory returns that of a gateway that has never run.
func NewMemory(name string) Memory { return encode(member.Memory{Name: name}) }

func encode(memory member.Memory) Memory {
	text, err := json.Marshal(memory)
	if err != nil {
		panic(err)
	}
	return text
}

// NewRemote starts a run of a gateway, whose memory was stored a pause ago. now is its core's clock.
func NewRemote(server Server, stored Memory, pause, lease time.Duration, now func() time.Duration) *Remote {
	var memory member.Memory
	if err := json.Unmarshal(stored, &memory); err != nil {
		panic(err)
	}
	return &Remote{member: member.New(memory, pause, lease, now()), server: server, now: now}
}

// Memory returns what the next run is to start with.
func (r *Remote) Memory() Memory { return encode(r.member.Memory(r.now())) }

// SetLimits is a method of throttle.Remote.
func (r *Remote) SetLimits(limits []throttle.RemoteLimit) { r.member.SetLimits(limits, r.now()) }

// Ask is a method of throttle.Remote.
func (r *Remote) Ask(venue int, asks []throttle.Ask) { r.member.Ask(venue, asks) }

// Settle is a method of throttle.Remote.
func (r *Remote) Settle(venue int, s throttle.Settlement) { r.member.Settle(venue, s, r.now()) }

// Reserve is a method of throttle.Remote.
func (r *Remote) Reserve(venue int, w throttle.RemoteWindow, slots int) {
	r.member.Reserve(venue, w, slots)
}

// Err returns what the status would show.
func (r *Remote) Err() error {
	_, err := r.member.Trouble(r.now())
	return err
}

// Wake returns when Step is next due.
func (r *Remote) Wake() time.Duration {
	if r.call != nil {
		return r.endsAt
	}
	return r.member.Wake()
}

// Step does what is due. granted must pass the grants to the core and have it dispatch, but not call Step.
func (r *Remote) Step(granted func(venue int, grants []throttle.Grant)) {
	if r.call != nil && r.now() >= r.endsAt {
		r.finish()
	}
	for answers := r.advance(); len(answers) > 0; answers = r.advance() {
		for _, a := range answers {
			granted(a.Venue, a.Grants)
		}
	}
}

func (r *Remote) advance() []member.Answer {
	if answers := r.member.Answers(r.now()); len(answers) > 0 {
		return answers
	}
	r.begin()
	return r.member.Answers(r.now())
}

func (r *Remote) begin() {
	report := r.member.Next(r.now())
	if report == nil {
		return
	}
	r.call = report
	r.callOn = r.Link
	r.endsAt = r.now() + max(r.Latency, time.Microsecond)
	if r.Link == Hung || r.Link == NoReplies {
		r.endsAt = r.now() + member.CallTimeout
	}
}

func (r *Remote) finish() {
	var receipt redis.Receipt
	var err error
	if r.callOn == Up || r.callOn == NoReplies {
		receipt, err = r.server.Report(context.Background(), r.call)
	}
	if r.callOn != Up {
		err = errLink
	}
	r.call = nil
	r.member.Done(receipt, err, r.now())
}

// Leave ends the run as a shutdown does, in no time. A crash needs no call.
func (r *Remote) Leave() {
	r.member.Leave()
	for r.begin(); r.call != nil; r.begin() {
		r.finish()
	}
}
