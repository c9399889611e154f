package redis

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Report is a call by a member: a process that remembers its own use, and puts it back after the
// server has lost it. Members are not quarantined. It is for them to wait for each other's reports,
// and to allow for one that does not come. The gateway is such a member.
type Report struct {
	Member string // its name, the same in every run
	// Epoch is that of the last Receipt. If another has begun since, the call only reads.
	Epoch int64

	Uses     []Use
	Serial   int64 // rises with each new set of Uses, so that a set can be sent again after an error
	Holds    []Hold
	Reserves []Reserve
	Notes    []Note // its own, and those that it remembers of members that have not reported
	// Mark, if set, says that all use up to that time on the member's own clock has been reported.
	Mark *time.Duration

	Settlements []Settlement
	Requests    []Request
	Read        bool // return the notes
}

// Use is slots that were used without a grant in this epoch. They count whether they fit or not.
type Use struct {
	Limit
	Batches []Batch // oldest first
	// CountedFor, if set, says that a shorter window has counted these slots, and that none is older. If that still has
	// them, it keeps all that it has for the new length instead, so that none counts twice.
	CountedFor time.Duration
}

// Batch is a number of slots whose window began that long ago.
type Batch struct {
	Slots int
	Age   time.Duration
}

// Hold takes a lease on slots that have been unconfirmed for Age, whether they fit or not. To renew
// a lease, hold its open slots and return them in the same call.
type Hold struct {
	Limit
	Batch
	Holder string
}

// Reserve asks other holders to leave slots free, for one window or until the holder's next Reserve.
type Reserve struct {
	Limit
	Holder string
	Slots  int
}

// Note is what a member tells the others. The server does not read its text.
type Note struct {
	Member string
	Text   string
	Age    time.Duration // since the member last gave a Mark
	Keep   time.Duration // the age at which the note is dropped
	Taken  int           // messages that the member was granted after it wrote the note

	// The server sets these.
	Firsthand bool // the member wrote it in this epoch
	Mark      time.Duration
	Frozen    bool // the member is silent but connected, so its leases do not end
}

// Receipt answers a Report.
type Receipt struct {
	Epoch    int64 // names a stretch of time in which the server has lost nothing
	EpochAge time.Duration
	Trusted  bool
	Leases   []Lease // one for each hold
	Grants   []Grant // one for each request

	// These are filled if the report said Read, or named another epoch.
	Notes []Note
	// Stranger, if set, is how long ago a limiter that is no member last used the members' limits.
	Stranger *time.Duration
	// Connected says that the server sees a subscriber of the limiter's Channel.
	Connected bool
}

// Channel names a Pub/Sub channel on which nothing is ever published. A member subscribes to it, to show
// that its process lives: if it then falls silent, the server renews its leases until that connection closes.
// In a Cluster the channel belongs to the shard of the namespace.
func (l *Limiter) Channel() string { return l.prefix + "alive:" + l.id }

// Report counts the uses and holds, posts the notes, and then does what Exchange does, all in one
// atomic step.
func (l *Limiter) Report(ctx context.Context, report *Report) (Receipt, error) {
	c := l.newCall()
	if err := c.report(report); err != nil {
		return Receipt{}, err
	}
	grants, err := c.prepare(report.Settlements, report.Requests)
	if err != nil {
		return Receipt{}, err
	}
	r, err := l.run(ctx, c)
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Epoch: r.epoch, EpochAge: duration(r.now - r.epoch), Trusted: r.trusted}
	if r.epoch == report.Epoch {
		for i, h := range report.Holds {
			part := leasePart{name: h.Name, id: r.numbers[i], weight: 1}
			receipt.Leases = append(receipt.Leases, Lease{Ends: duration(r.now + c.Lease), holder: h.Holder, n: h.Slots, parts: []leasePart{part}})
		}
		r.numbers = r.numbers[len(report.Holds):]
		c.fill(grants, report.Requests, r)
		receipt.Grants = grants
	}
	if r.notes != "" {
		err = receipt.readNotes(r.notes)
	}
	return receipt, err
}

type wireMember struct {
	Name     string         `json:"name"`
	Epoch    int64          `json:"epoch"`
	Serial   int64          `json:"serial"`
	Uses     []wireUse      `json:"uses,omitempty"`
	Holds    []wireHold     `json:"holds,omitempty"`
	Reserves []wireHold     `json:"reserves,omitempty"`
	Notes    []wireNote     `json:"notes,omitempty"`
	Mark     *time.Duration `json:"mark,omitempty,string"`
	Read     bool           `json:"read,omitempty"`
}

type wireUse struct {
	wireLimit
	Batches []wireBatch `json:"batches"`
	Counted int64       `json:"counted,omitempty"`
}

type wireBatch struct {
	Slots int   `json:"slots"`
	Age   int64 `json:"age"`
}

type wireHold struct {
	wireLimit
	wireBatch
	Holder string `json:"holder"`
}

type wireNote struct {
	Name      string        `json:"name"`
	Text      string        `json:"text"`
	Age       int64         `json:"age,string"`
	Keep      int64         `json:"keep,string"`
	Taken     int           `json:"taken"`
	Firsthand bool          `json:"firsthand,omitempty"`
	Mark      time.Duration `json:"mark,omitempty,string"`
	Frozen    bool          `json:"frozen,omitempty"`
}

func (c *call) report(r *Report) error {
	if max(len(r.Uses), len(r.Holds), len(r.Reserves)) > MaxBatch {
		return fmt.Errorf("a call takes at most %d each of uses, holds and reserves", MaxBatch)
	}
	m := &wireMember{Name: r.Member, Epoch: r.Epoch, Serial: r.Serial, Mark: r.Mark, Read: r.Read}
	for _, u := range r.Uses {
		batches, err := wireBatches(u.Limit, u.Batches...)
		if err != nil {
			return err
		}
		m.Uses = append(m.Uses, wireUse{c.limit(u.Limit), batches, u.CountedFor.Microseconds()})
	}
	for _, h := range r.Holds {
		batches, err := wireBatches(h.Limit, h.Batch)
		if err != nil {
			return err
		}
		m.Holds = append(m.Holds, wireHold{c.limit(h.Limit), batches[0], h.Holder})
	}
	for _, reserve := range r.Reserves {
		batches, err := wireBatches(reserve.Limit, Batch{Slots: reserve.Slots})
		if err != nil {
			return err
		}
		m.Reserves = append(m.Reserves, wireHold{c.limit(reserve.Limit), batches[0], reserve.Holder})
	}
	for _, n := range r.Notes {
		m.Notes = append(m.Notes, wireNote{Name: n.Member, Text: n.Text, Age: n.Age.Microseconds(), Keep: micros(n.Keep), Taken: n.Taken})
	}
	c.Member = m
	return nil
}

func wireBatches(limit Limit, batches ...Batch) ([]wireBatch, error) {
	if err := limit.check(); err != nil {
		return nil, fmt.Errorf("limit %q: %w", limit.Name, err)
	}
	wired := make([]wireBatch, len(batches))
	for i, b := range batches {
		if b.Slots < 0 || b.Age < 0 {
			return nil, fmt.Errorf("limit %q: cannot report %d slots of age %v", limit.Name, b.Slots, b.Age)
		}
		wired[i] = wireBatch{b.Slots, b.Age.Microseconds()}
	}
	return wired, nil
}

func (r *Receipt) readNotes(text string) error {
	var board struct {
		Notes     map[string]wireNote `json:"notes"`
		Stranger  *int64              `json:"stranger,string"`
		Connected bool                `json:"connected"`
	}
	if err := json.Unmarshal([]byte(text), &board); err != nil {
		return fmt.Errorf("the members' notes: %w", err)
	}
	r.Connected = board.Connected
	if board.Stranger != nil {
		r.Stranger = new(duration(*board.Stranger))
	}
	for name, n := range board.Notes {
		r.Notes = append(r.Notes, Note{
			Member: name, Text: n.Text, Age: duration(n.Age), Keep: duration(n.Keep), Taken: n.Taken,
			Firsthand: n.Firsthand, Mark: n.Mark, Frozen: n.Frozen,
		})
	}
	return nil
}
