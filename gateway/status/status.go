// Package status describes a running gateway. The core and the gateway fill these types in; the
// status page, the metrics, the command line and embedding programs read them.
package status

import "time"

// Gateway is the whole state at one instant. Counters start at zero with the process.
type Gateway struct {
	Time       time.Time  `json:"time"`
	Started    time.Time  `json:"started"`
	Stopping   bool       `json:"stopping"`
	Halted     bool       `json:"halted"`      // a halt on everything
	ReduceOnly bool       `json:"reduce_only"` // that halt lets strategies reduce their positions
	Redis      string     `json:"redis_error,omitempty"`
	Disk       Disk       `json:"disk"`
	Venues     []Venue    `json:"venues"`
	Strategies []Strategy `json:"strategies"`

	ReloadChanges []string `json:"reload_changes,omitempty"` // what the last reload changed
	ReloadError   string   `json:"reload_error,omitempty"`   // why the last reload failed, if it did
}

// Disk is the file system that holds the journal.
type Disk struct {
	Full        bool  `json:"full"`         // orders are halted until it has room; cancels go on
	LogsStopped bool  `json:"logs_stopped"` // messages are not logged, for lack of room
	Free        int64 `json:"free_bytes"`   // beside what the journal has set aside
}

// Session is the state of a FIX session.
type Session struct {
	LoggedOn   bool   `json:"logged_on"`
	NextOut    int    `json:"next_out"`
	NextIn     int    `json:"next_in"`
	LastLogout string `json:"last_logout,omitempty"` // Text(58) of the peer's last Logout
	LastError  string `json:"last_error,omitempty"`  // why the last connection failed or ended

	RefusedLogons uint64 `json:"refused_logons"`         // of a strategy, by the gateway
	LastRefusal   string `json:"last_refusal,omitempty"` // why the last of them was refused
}

// State says whether orders can leave for a venue.
type State string

// Orders leave only when the state is Up.
const (
	Down       State = "down"
	Recovering State = "recovering" // logged on, but not yet shown to agree on sequence numbers
	Paused     State = "paused"     // the venue throttled us
	Congested  State = "congested"  // the venue is not reading
	Silent     State = "silent"     // the venue does not answer; cancels still go
	Up         State = "up"
)

// States lists them all.
var States = []State{Down, Recovering, Paused, Congested, Silent, Up}

// Venue is one venue session.
type Venue struct {
	Name       string          `json:"name"`
	State      State           `json:"state"`
	Session    Session         `json:"session"`
	Halted     bool            `json:"halted"`
	ReduceOnly bool            `json:"reduce_only"`
	Limits     []Limit         `json:"limits"`
	Sent       uint64          `json:"sent"`      // application messages, the gateway's own included
	Received   uint64          `json:"received"`  // application messages and Rejects
	Throttled  uint64          `json:"throttled"` // times that the venue throttled us
	Unproved   int             `json:"unproved"`
	Orphaned   uint64          `json:"orphaned"` // reports with no owner that are kept
	Orphans    []string        `json:"orphans"`  // the latest of them, with pipes between fields
	External   []ExternalOrder `json:"external"` // the first 100 of each strategy

	// CatchingUp says that the journal has lost its tail, and that the venue has yet to resend the reports of that time. It
	// may hold orders that the gateway does not know of.
	CatchingUp bool `json:"catching_up,omitempty"`
	// MayHoldForgotten says that it did not resend them all, so that it may hold orders of which the gateway knows nothing.
	MayHoldForgotten bool `json:"may_hold_forgotten,omitempty"`
}

// ExternalOrder is an order that the venue's reports have shown to be live, and that the gateway does
// not hold, and so cannot cancel.
type ExternalOrder struct {
	ClOrdID  string `json:"cl_ord_id"` // as the venue knows it
	OrderID  string `json:"order_id"`
	Symbol   string `json:"symbol"`
	Strategy string `json:"strategy,omitempty"` // empty if it could be anyone's
}

// Limit is the use of one limit. For a limit split by a field, it shows the fullest window.
type Limit struct {
	Name    string        `json:"name"` // such as "50/1s"; unique among the limits of its owner
	Max     int           `json:"max"`
	Per     time.Duration `json:"per_ns"`           // for a bucket, the time in which all of it refills
	Refill  string        `json:"refill,omitempty"` // of a bucket, such as "1/1s"
	Used    int           `json:"used"`
	Key     string        `json:"key,omitempty"`    // the symbol or account of that window
	Reserve int           `json:"reserve"`          // slots that orders may not use at present: for cancels and session messages
	Shared  string        `json:"shared,omitempty"` // the name under which sessions share it
	Full    bool          `json:"full"`             // no further order fits beside the reserve

	// MaxReserve is the most that it keeps for cancels, however many orders are open.
	MaxReserve int `json:"max_reserve"`
}

// Strategy is one strategy.
type Strategy struct {
	Name     string  `json:"name"`
	Venue    string  `json:"venue"`
	Session  Session `json:"session"`
	Embedded bool    `json:"embedded"`
	Halted   bool    `json:"halted"` // by name, not through its venue
	Limits   []Limit `json:"limits"`

	ReduceOnly bool     `json:"reduce_only"`          // its own halt lets it reduce its positions
	HaltedFor  string   `json:"halted_for,omitempty"` // why the gateway itself has halted it, as for halt_after
	Checks     []Check  `json:"checks"`
	Unbanded   []string `json:"unbanded,omitempty"` // symbols of its latest orders that have no reference price for price_band

	Queued        int           `json:"queued"`
	OldestWait    time.Duration `json:"oldest_wait_ns"`
	WaitingFor    string        `json:"waiting_for,omitempty"`   // why the oldest request has not left
	Blocked       string        `json:"blocked,omitempty"`       // a limit that is full for longer than its orders may wait
	Uncancellable string        `json:"uncancellable,omitempty"` // a long limit that has too few slots left to cancel its open orders
	Open          int           `json:"open"`
	Unknown       int           `json:"unknown"`
	Backlog       int           `json:"backlog"` // reports not yet sent to it

	Cancelling   int           `json:"cancelling"`     // cancels that are queued
	CancelWait   time.Duration `json:"cancel_wait_ns"` // until a slot opens for the oldest of them, if it waits for one
	StuckCancels int           `json:"stuck_cancels"`  // orders whose cancel the venue keeps refusing or ignoring, or that finds no slot

	Quoting     bool   `json:"quoting,omitempty"`      // it may have quotes at the venue
	QuotesStuck string `json:"quotes_stuck,omitempty"` // why they stay, though they are to be cancelled

	Received uint64           `json:"received"`
	Sent     uint64           `json:"sent"`
	Netted   uint64           `json:"netted"`
	Rejected map[Cause]uint64 `json:"rejected"`
	Waits    Waits            `json:"waits"` // of its requests that were sent

	OwnCancels      uint64 `json:"own_cancels"`                 // that the gateway made for it, and sent; they are not in Sent
	VenueRejected   uint64 `json:"venue_rejected"`              // requests that the venue refused, those cancels included
	LastVenueReject string `json:"last_venue_reject,omitempty"` // Text(58) of the last such refusal
}

// Cause is why the gateway rejected a request. It opens the reject's Text(58).
type Cause string

// Every cause.
const (
	RateLimit    Cause = "rate limit"
	Expired      Cause = "expired"
	QueueFull    Cause = "queue full"
	TooHeavy     Cause = "too heavy"
	Risk         Cause = "risk check"
	Halted       Cause = "halted"
	Invalid      Cause = "invalid"
	Duplicate    Cause = "duplicate"
	UnknownOrder Cause = "unknown order"
	Superseded   Cause = "superseded"
	Disconnected Cause = "disconnected"
	VenueDown    Cause = "venue unavailable"
	NotReceived  Cause = "not received"
	ShuttingDown Cause = "shutting down"
)

// Overtaken is the cause for a replace whose place a later one has taken. That counts as netted.
const Overtaken Cause = "overtaken"

// Causes lists every cause that counts as a reject.
var Causes = []Cause{
	RateLimit, Expired, QueueFull, TooHeavy, Risk, Halted, Invalid, Duplicate, UnknownOrder,
	Superseded, Disconnected, VenueDown, NotReceived, ShuttingDown,
}

// WaitBounds are the upper bounds of the buckets of Waits.
var WaitBounds = [...]time.Duration{
	0, time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second, 5 * time.Second,
	15 * time.Second, time.Minute,
}

// Waits is a histogram of time spent in the queue. Its last bucket has no upper bound.
type Waits struct {
	Buckets [len(WaitBounds) + 1]uint64 `json:"buckets"` // not cumulative
	Sum     time.Duration               `json:"sum_ns"`
}

// Add counts one wait.
func (w *Waits) Add(wait time.Duration) {
	i := 0
	for i < len(WaitBounds) && wait > WaitBounds[i] {
		i++
	}
	w.Buckets[i]++
	w.Sum += wait
}

// Order is an order that is not finished.
type Order struct {
	Strategy string        `json:"strategy"`
	Venue    string        `json:"venue"`
	ClOrdID  string        `json:"cl_ord_id"` // as its strategy knows it
	OrderID  string        `json:"order_id"`
	Symbol   string        `json:"symbol"`
	Side     string        `json:"side"`
	Quantity string        `json:"quantity"`
	Price    string        `json:"price"`
	Filled   string        `json:"filled"`
	State    string        `json:"state"`  // queued, sent, open, cancelling or unknown
	Age      time.Duration `json:"age_ns"` // 0 if it is not known
	Number   uint32        `json:"number"` // rises with each order of its strategy, and stays through replaces

	Stuck      bool   `json:"stuck"`                 // the venue keeps refusing or ignoring the gateway's cancel
	LastAnswer string `json:"last_answer,omitempty"` // the venue's, to that cancel
	// NeedsOrderID says that the order cannot be cancelled: its acknowledgement is lost, and the venue cancels only by OrderID.
	NeedsOrderID bool `json:"needs_order_id,omitempty"`
}

// Scope selects what a control action applies to: a strategy, a venue, or with neither, everything.
type Scope struct {
	Venue    string `json:"venue,omitempty"`
	Strategy string `json:"strategy,omitempty"`
}

// Adoption is a live order that a report shows, and that a strategy is to be given.
type Adoption struct {
	Report   int    `json:"report"` // which of the reports shows it, from 0
	ClOrdID  string `json:"cl_ord_id"`
	OrderID  string `json:"order_id"`
	Symbol   string `json:"symbol"`
	Side     string `json:"side"`
	Quantity string `json:"quantity"`
	Price    string `json:"price"`
	Filled   string `json:"filled"`
	Obstacle string `json:"obstacle,omitempty"` // why the strategy cannot have it
}

// These take the place of a ClOrdID, to settle as gone a strategy's quotes, or the orders that its venue MayHoldForgotten.
const (
	AllQuotes    = "quotes"
	AllForgotten = "forgotten"
)

// LongestSlotWait is the longest that a cancel may have to wait for a slot before it counts as stuck.
const LongestSlotWait = time.Minute
