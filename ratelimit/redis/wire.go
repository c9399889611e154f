package redis

import (
	_ "embed"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

var (
	//go:embed lua/epoch.lua
	epochLua string
	//go:embed lua/window.lua
	windowLua string
	//go:embed lua/line.lua
	lineLua string
	//go:embed lua/exchange.lua
	exchangeLua string

	script = goredis.NewScript(epochLua + windowLua + lineLua + exchangeLua)
)

// call is the script's argument. Times are microseconds, and a key is an index into KEYS.
type call struct {
	ID          string           `json:"id"`
	Lease       int64            `json:"lease"`
	Clock       *int64           `json:"clock,omitempty"`
	Seen        *seen            `json:"seen,omitempty"`
	Settlements []wireSettlement `json:"settlements,omitempty"`
	Requests    []wireRequest    `json:"requests,omitempty"`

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
	Holder  string       `json:"holder"`
	Want    int          `json:"want"`
	Least   int          `json:"least"`
	Hold    bool         `json:"hold,omitempty"`
	Charges []wireCharge `json:"charges"`
}

type wireCharge struct {
	Key    int   `json:"key"`
	Max    int   `json:"max"`
	Window int64 `json:"window"`
	Span   int64 `json:"span"`
	Weight int   `json:"weight"`
	Keep   int   `json:"keep"`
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

func (c *call) settle(s *Settlement) {
	for _, part := range s.Lease.parts {
		c.Settlements = append(c.Settlements, wireSettlement{
			Holder: s.Lease.holder, Key: c.key(part.name), ID: part.id, Ends: s.Lease.ends,
			Confirmed: int64(s.Confirmed) * part.weight, Returned: int64(s.Returned) * part.weight,
		})
	}
}

func (c *call) request(r *Request) {
	w := wireRequest{Holder: r.Holder, Want: min(r.Want, MaxSlots), Least: max(r.Least, 1), Hold: r.Hold}
	for _, charge := range r.Charges {
		w.Charges = append(w.Charges, wireCharge{
			Key: c.key(charge.Name), Max: charge.Max, Window: micros(charge.Window), Span: micros(charge.Window + charge.Margin),
			Weight: max(charge.Weight, 1), Keep: charge.Keep,
		})
	}
	c.Requests = append(c.Requests, w)
}

// The script's reply is the epoch, the time and whether the epoch is trusted; then for each request
// a verdict, the count, the wait, whether it may be shorter, four numbers on any dispute, and a
// lease ID for each charge.
const (
	replyHeader = 3
	grantHeader = 8

	quarantined = 1
	refused     = 2
)

func (c *call) checkReply(reply []int64) error {
	want := replyHeader
	for _, r := range c.Requests {
		want += grantHeader + len(r.Charges)
	}
	if len(reply) != want {
		return errors.New("the script's reply has the wrong length")
	}
	return nil
}

// grant reads the answer to r, which the server gave at now, and returns the rest of the reply.
func (c *call) grant(r *Request, now int64, reply []int64) (Grant, []int64) {
	verdict, dispute, ids := reply[0], reply[4:], reply[grantHeader:]
	g := Grant{N: int(reply[1]), RetryAfter: duration(reply[2]), MaybeSooner: reply[3] == 1}
	if dispute[0] > 0 {
		ours := r.Charges[dispute[0]-1]
		g.Rival = &Disagreement{
			Name:   ours.Name,
			Ours:   Size{ours.Max, ours.Window, duration(c.Lease)},
			Theirs: Size{int(dispute[1]), duration(dispute[2]), duration(dispute[3])},
		}
	}
	switch {
	case verdict == quarantined:
		g.Err = ErrQuarantine
	case verdict == refused:
		g.Err, g.Rival = g.Rival, nil
	case r.Hold && g.N > 0:
		g.Lease = Lease{holder: r.Holder, n: g.N, ends: now + c.Lease}
		for i, charge := range r.Charges {
			g.Lease.parts = append(g.Lease.parts, leasePart{charge.Name, ids[i], int64(max(charge.Weight, 1))})
		}
	}
	return g, ids[len(r.Charges):]
}
