// Package config holds the gateway's configuration: the TOML file, its defaults and its checks.
package config

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// Config is one gateway. A program may build it in code: zero values stand for the defaults, which
// Validate fills in.
type Config struct {
	DataDir    string     `toml:"data_dir"`
	Sync       Sync       `toml:"sync"`
	Redis      string     `toml:"redis"` // URL of the server that holds shared limits
	RedisAuth  Login      `toml:"redis_auth"`
	RedisTLS   *TLS       `toml:"redis_tls"`
	Lease      Duration   `toml:"lease"`     // how long a closed connection or a dead gateway keeps its shared slots
	Drain      Duration   `toml:"drain"`     // how long a shutdown lets waiting cancels go
	BusyPoll   *Duration  `toml:"busy_poll"` // how long to poll the sockets after a message, rather than sleep
	Forget     []string   `toml:"forget"`    // venues and strategies whose stored state a change may drop
	MessageLog MessageLog `toml:"message_log"`
	Listen     Listen     `toml:"listen"`
	Venues     []Venue    `toml:"venue"`
	Strategies []Strategy `toml:"strategy"`

	// Path is the file that this was loaded from, which a reload reads again.
	Path string `toml:"-"`
}

// Strategy returns the strategy of that name, or nil.
func (c *Config) Strategy(name string) *Strategy {
	if i := slices.IndexFunc(c.Strategies, func(s Strategy) bool { return s.Name == name }); i >= 0 {
		return &c.Strategies[i]
	}
	return nil
}

// Venue returns the venue of that name, or nil.
func (c *Config) Venue(name string) *Venue {
	if i := slices.IndexFunc(c.Venues, func(v Venue) bool { return v.Name == name }); i >= 0 {
		return &c.Venues[i]
	}
	return nil
}

// Sync says when the journal reaches the disk.
type Sync string

// The journal is always written before a message leaves; these choose when it is flushed.
const (
	SyncInterval Sync = "interval"
	SyncAlways   Sync = "always"
)

// MessageLog configures the log of each session's messages.
type MessageLog struct {
	Off      bool `toml:"off"`
	MaxMB    int  `toml:"max_mb"`    // size at which a file is rotated
	Keep     int  `toml:"keep"`      // rotated files kept for each session; 0, with KeepDays, means any number
	KeepDays int  `toml:"keep_days"` // age at which a rotated file is deleted; 0 means none
}

// Listen holds the gateway's own addresses. An empty address is not listened on.
type Listen struct {
	FIX            string `toml:"fix"`
	HTTP           string `toml:"http"`
	CompID         string `toml:"comp_id"`
	TLS            *TLS   `toml:"tls"`
	AllowPlaintext bool   `toml:"allow_plaintext"` // beyond loopback without TLS
}

// TLS names PEM files. On a listener, CAFile makes client certificates mandatory.
type TLS struct {
	CertFile   string `toml:"cert_file"`
	KeyFile    string `toml:"key_file"`
	CAFile     string `toml:"ca_file"`
	ServerName string `toml:"server_name"`
}

// Login says where a password comes from.
type Login struct {
	Username     string `toml:"username"`
	PasswordEnv  string `toml:"password_env"`
	PasswordFile string `toml:"password_file"`
}

// Venue is one FIX session with an exchange.
type Venue struct {
	Name             string      `toml:"name"`
	Profile          string      `toml:"profile"` // its dialect: a built-in name, or the path of a file
	Address          string      `toml:"address"`
	Failover         []string    `toml:"failover"` // tried in turn after Address
	TLS              *TLS        `toml:"tls"`
	BeginString      fix.Version `toml:"begin_string"`
	DefaultApplVerID string      `toml:"default_appl_ver_id"` // FIXT.1.1 only: the value of tag 1137
	SenderCompID     string      `toml:"sender_comp_id"`
	SenderSubID      string      `toml:"sender_sub_id"`
	SenderLocationID string      `toml:"sender_location_id"`
	TargetCompID     string      `toml:"target_comp_id"`
	TargetSubID      string      `toml:"target_sub_id"`
	TargetLocationID string      `toml:"target_location_id"`
	Logon            Logon       `toml:"logon"`

	FirstNumbers *FirstNumbers `toml:"first_numbers"`

	Limits          []Limit   `toml:"limits"`
	Anchor          Anchor    `toml:"anchor"`
	Margin          *Duration `toml:"margin"` // nil: see Span
	ThrottleText    string    `toml:"throttle_text"`
	NoStatusRequest bool      `toml:"no_status_request"` // the venue has no OrderStatusRequest

	QuickFIX map[string]Setting `toml:"quickfix"`

	own *profile.Profile `toml:"-"` // read from the file that Profile names
}

// FirstNumbers are the sequence numbers that a session starts from while the data directory has none for it.
type FirstNumbers struct {
	NextOut int       `toml:"next_out"`
	NextIn  int       `toml:"next_in"`
	Since   time.Time `toml:"since"` // when they began; a schedule resets those of an earlier period
}

// Logon holds what a venue wants on the Logon message.
type Logon struct {
	Login
	PasswordTag fix.Tag           `toml:"password_tag"` // 0: Password(554), or RawData(96) in FIX 4.2
	Fields      map[string]string `toml:"fields"`       // extra fields by tag number
	Scheme      string            `toml:"scheme"`       // a signed logon
	SecretEnv   string            `toml:"secret_env"`
	SecretFile  string            `toml:"secret_file"`
}

// Setting is an engine setting in the engine's spelling. The file may give a number or a boolean.
type Setting string

// Anchor says from when a slot's window counts.
type Anchor string

// A slot is freed one window after the venue proved that it got the message, or after the send.
const (
	AnchorReply Anchor = "reply"
	AnchorSend  Anchor = "send"
)

// Span returns how long a message holds its slot in l once anchored: the window plus the margin,
// which defaults to 0.1% of the window and at least a millisecond. In a bucket that is the longest.
func (v *Venue) Span(l Limit) time.Duration {
	if l.IsBucket() {
		refill, delay := v.Refill(l)
		return refill.TimeFor(l.Max) + delay
	}
	per := time.Duration(l.Per)
	if v.Margin != nil {
		return per + time.Duration(*v.Margin)
	}
	return per + max(per/1000, time.Millisecond)
}

// Refill returns how the gateway counts a bucket: slots begin to come back a margin after they are
// anchored, by default a millisecond, and then at the returned rate. Unless the margin is zero that is
// 0.1% slower than the venue's, since the drift between two clocks adds up while a bucket stays in use.
func (v *Venue) Refill(l Limit) (rate Rate, delay time.Duration) {
	rate = l.Refill
	delay = time.Millisecond
	if v.Margin != nil {
		delay = time.Duration(*v.Margin)
	}
	if delay > 0 {
		rate.Per += rate.Per / 1000
	}
	return rate, delay
}

// Limit allows at most Max in any window of length Per. With Refill instead it is a bucket of Max.
type Limit struct {
	Max     int              `toml:"max"`
	Per     Duration         `toml:"per"`
	Refill  Rate             `toml:"refill"`
	Types   []fix.Type       `toml:"types"`   // empty: every application message
	Weights map[fix.Type]int `toml:"weights"` // at least 1; a list costs its weight for each order
	Reserve int              `toml:"reserve"` // slots that only cancels may use
	Admin   int              `toml:"admin"`   // if positive, session messages count and have this many slots kept
	By      By               `toml:"by"`
	Shared  string           `toml:"shared"`

	// WeightsByAge lowers the weight of a cancel or replace as its order grows older.
	WeightsByAge map[fix.Type]AgeWeights `toml:"weights_by_age"`

	// NoReserve is `reserve = 0`: a limit of over a second then keeps no slots for cancels.
	NoReserve bool `toml:"-"`
}

// IsBucket reports whether the limit has a refill in place of a window.
func (l Limit) IsBucket() bool { return l.Refill != Rate{} }

// Rate returns what the limit allows in the long run.
func (l Limit) Rate() Rate {
	if l.IsBucket() {
		return l.Refill
	}
	return Rate{l.Max, l.Per}
}

// Period returns how long the limit takes to regain all its slots.
func (l Limit) Period() time.Duration {
	if l.IsBucket() {
		return l.Refill.TimeFor(l.Max)
	}
	return time.Duration(l.Per)
}

// By splits a limit into one window for each value of a field.
type By string

// The fields that a limit can be split by.
const (
	BySymbol  By = "symbol"
	ByAccount By = "account"
)

// Strategy is one client of the gateway.
type Strategy struct {
	Name         string `toml:"name"` // its SenderCompID
	Venue        string `toml:"venue"`
	PasswordEnv  string `toml:"password_env"`
	PasswordFile string `toml:"password_file"`
	NoPassword   bool   `toml:"no_password"` // it logs on by its name alone
	Embedded     bool   `toml:"embedded"`    // attaches through the Go API and has no FIX logon

	OnLimit            OnLimit      `toml:"on_limit"`
	MaxWait            Duration     `toml:"max_wait"`
	MaxQueue           int          `toml:"max_queue"`
	StaleReplace       StaleReplace `toml:"stale_replace"`
	Limits             []Limit      `toml:"limits"`
	MaxOrderQty        *Decimal     `toml:"max_order_qty"`
	MaxOrderNotional   *Decimal     `toml:"max_order_notional"`
	MaxOpenOrders      *int         `toml:"max_open_orders"`
	MaxPosition        *Decimal     `toml:"max_position"`
	MaxExposure        *Decimal     `toml:"max_exposure"`
	PriceBand          *Percent     `toml:"price_band"`
	HaltAfter          *Rejects     `toml:"halt_after"`
	IDPrefix           string       `toml:"id_prefix"`
	CancelOnDisconnect bool         `toml:"cancel_on_disconnect"`
	Notify             bool         `toml:"notify"` // send it News about its venue, limits, halts and unknown orders
}

// OnLimit says what becomes of a request that does not fit now.
type OnLimit string

// A request waits for a slot, or is rejected at once.
const (
	Queue  OnLimit = "queue"
	Reject OnLimit = "reject"
)

// StaleReplace says what becomes of an order whose latest replace expired, or was refused for a limit.
type StaleReplace string

// The order rests on at its old terms, or the gateway cancels it.
const (
	KeepStale   StaleReplace = "keep"
	CancelStale StaleReplace = "cancel"
)

// Duration is a time.Duration that the file spells as "1s" or "250ms".
type Duration time.Duration

// Decimal is an exact number, which the file may give with or without quotes.
type Decimal struct{ decimal.Decimal }
