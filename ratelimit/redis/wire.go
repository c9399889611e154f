package redis

import (
	_ "embed"
	"errors"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

var (
	//go:embed lua/epoch.lua
	epochLua string
	//go:embed lua/bucket.lua
	bucketLua string
	//go:embed lua/window.lua
	windowLua string
	//go:embed lua/past.lua
	pastLua string
	//go:embed lua/shares.lua
	sharesLua string
	//go:embed lua/line.lua
	lineLua string
	//go:embed lua/members.lua
	membersLua string
	//go:embed lua/exchange.lua
	exchangeLua string

	script = goredis.NewScript(epochLua + membersLua + bucketLua + windowLua + pastLua + sharesLua + lineLua + exchangeLua)
)

// call is the script's argument. Times are microseconds, and a key is an index into KEYS.
type call struct {
	ID          string           `json:"id"`
	Lease       int64            `json:"lease"`
	Clock       *int64           `json:"clock,omitempty"`
	Seen        *seen            `json:"seen,omitempty"`
	Settlements []wireSettlement `json:"settlements,omitempty"`
	Requests    []wireRequest    `json:"requests,omitempty"`
	Member      *wireMember      `json:"member,omitempty"`

	prefix  string
	keys    []string
	indexes map[string]int
}

// seen is the server's time in an earlier reply, and the bounds that this puts on its time now.
type seen struct {
	Epoch    int64 `json:"epoch"`
	Now      int64 `json:"now"`
	Earliest int64 `json:"earliest"`
	Latest   int64 `json:"latest"`
}

type wireSettlement struct {
	Holder    string `json:"holder"`
	Key       int    `json:"key"`
	ID        int64  `json:"id"`
	Ends      int64  `json:"ends"`
	Confirmed int64  `json:"confirmed"`
	Returned  int64  `json:"returned"`
}

type wireRequest struct {
	Holder   string       `json:"holder"`
	Claimant string       `json:"claimant,omitempty"`
	Want     int          `json:"want"`
	Least    int          `json:"least"`
	Hold     bool         `json:"hold,omitempty"`
	Urgent   bool         `json:"urgent,omitempty"`
	Charges  []wireCharge `json:"charges"`
}

type wireLimit struct {
	Key    int   `json:"key"`
	Max    int   `json:"max"`
	Window int64 `json:"window"`
	Span   int64 `json:"span"`
	Bucket bool  `json:"bucket,omitempty"`
}

type wireCharge struct {
	wireLimit
	Weight  int       `json:"weight"`
	Keep    int       `json:"keep"`
	Others  int       `json:"others,omitempty"`
	Grows   float64   `json:"grows,omitempty"`
	Assumed int       `json:"assumed,omitempty"`
	Claim   wireClaim `json:"claim,omitzero"`
}

type wireClaim struct {
	Wanted int `json:"wanted"`
	Held   int `json:"held"`
}

func micros(d time.Duration) int64 { return (d + time.Microsecond - 1).Microseconds() }

func duration(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }

// key returns the index, counted from 1 as in Lua, of the named window's key.
func (c *call) key(name string) int {
	if c.indexes[name] == 0 {
		c.keys = append(c.keys, c.prefix+"window:"+name)
		c.indexes[name] = len(c.keys)
	}
	return c.indexes[name]
}

func (c *call) limit(l Limit) wireLimit {
	return wireLimit{Key: c.key(l.Name), Max: l.Max, Window: micros(l.Window), Span: micros(l.Window + l.Margin), Bucket: l.Bucket}
}

func (c *call) settle(s *Settlement) {
	for _, part := range s.Lease.parts {
		c.Settlements = append(c.Settlements, wireSettlement{
			Holder: s.Lease.holder, Key: c.key(part.name), ID: part.id, Ends: s.Lease.Ends.Microseconds(),
			Confirmed: int64(s.Confirmed) * part.weight, Returned: int64(s.Returned) * part.weight,
		})
	}
}

func (c *call) request(r *Request) {
	w := wireRequest{Holder: r.Holder, Claimant: r.Claimant, Want: min(r.Want, MaxSlots), Least: max(r.Least, 1), Hold: r.Hold, Urgent: r.Urgent}
	for _, charge := range r.Charges {
		w.Charges = append(w.Charges, wireCharge{
			c.limit(charge.Limit), max(charge.Weight, 1), charge.Keep, charge.KeepForOthers, charge.Grows, charge.Assumed, wireClaim(charge.Claim),
		})
	}
	c.Requests = append(c.Requests, w)
}

// The script's reply is the epoch, the time and whether the epoch is trusted; a lease ID for each
// hold; then for each request a verdict, the count, the wait, whether it may be shorter, five numbers
// on any dispute, and a lease ID for each charge; and last the notes, if a member is to read them.
const (
	replyHeader = 3
	grantHeader = 9

	quarantined = 1
	refused     = 2
)

// reply is the script's answer.
type reply struct {
	reading
	numbers []int64 // those after the header
	notes   string
}

func (c *call) parseReply(values []any) (r reply, err error) {
	for _, value := range values {
		switch value := value.(type) {
		case int64:
			r.numbers = append(r.numbers, value)
		case string:
			r.notes = value
		}
	}
	if len(r.numbers) < replyHeader || len(r.numbers) != replyHeader+c.answerLength(r.numbers[0]) {
		return reply{}, errors.New("the script's reply has the wrong length")
	}
	r.reading = reading{epoch: r.numbers[0], now: r.numbers[1], trusted: r.numbers[2] == 1}
	r.numbers = r.numbers[replyHeader:]
	return r, nil
}

func (c *call) answerLength(epoch int64) (length int) {
	if c.Member != nil {
		if c.Member.Epoch != epoch {
			return 0
		}
		length = len(c.Member.Holds)
	}
	for _, r := range c.Requests {
		length += grantHeader + len(r.Charges)
	}
	return length
}

// prepare adds settlements and requests to the call. It returns a grant for each request, which so
// far says only whether the request is malformed.
func (c *call) prepare(settlements []Settlement, requests []Request) ([]Grant, error) {
	if max(len(settlements), len(requests)) > MaxBatch {
		return nil, fmt.Errorf("%d settlements and %d requests: a call takes at most %d of each", len(settlements), len(requests), MaxBatch)
	}
	for i := range settlements {
		if err := settlements[i].check(); err != nil {
			return nil, err
		}
		c.settle(&settlements[i])
	}
	grants := make([]Grant, len(requests))
	for i := range requests {
		grants[i].Err = requests[i].check()
		if grants[i].Err == nil {
			c.request(&requests[i])
		}
	}
	return grants, nil
}

// fill completes the grants that prepare returned.
func (c *call) fill(grants []Grant, requests []Request, r reply) {
	for i := range requests {
		if grants[i].Err == nil {
			grants[i], r.numbers = c.grant(&requests[i], r.now, r.numbers)
		}
	}
}

// grant reads the answer to r, which the server gave at now, and returns the rest of the reply.
func (c *call) grant(r *Request, now int64, numbers []int64) (Grant, []int64) {
	verdict := numbers[0]
	dispute := numbers[4:grantHeader]
	ids := numbers[grantHeader:]
	g := Grant{N: int(numbers[1]), RetryAfter: duration(numbers[2]), MaybeSooner: numbers[3] == 1}
	if dispute[0] > 0 {
		ours := r.Charges[dispute[0]-1]
		g.Rival = &Disagreement{
			Name:   ours.Name,
			Ours:   Size{ours.Max, ours.Window, duration(c.Lease), ours.Bucket},
			Theirs: Size{int(dispute[1]), duration(dispute[2]), duration(dispute[3]), dispute[4] == 1},
		}
	}
	switch {
	case verdict == quarantined:
		g.Err = ErrQuarantine
	case verdict == refused:
		g.Err = g.Rival
		g.Rival = nil
	case r.Hold && g.N > 0:
		g.Lease = Lease{holder: r.Holder, n: g.N, Ends: duration(now + c.Lease)}
		for i, charge := range r.Charges {
			g.Lease.parts = append(g.Lease.parts, leasePart{charge.Name, ids[i], int64(max(charge.Weight, 1))})
		}
	}
	return g, ids[len(r.Charges):]
}
