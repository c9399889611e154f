// Package profile holds venues' dialects as data: the format of a profile, and those that are built in.
// docs/profiles.md describes each key. Package dialect is what acts on them.
package profile

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
)

// Profile is one venue's dialect. It never changes once it is loaded.
type Profile struct {
	BasedOn    string `toml:"based_on"`   // the built-in profile that gives the keys which are left out
	Dictionary string `toml:"dictionary"` // the venue's QuickFIX dictionary
	Constants  Fields `toml:"constants"`  // values for its required fields that no order gives

	Session   Session               `toml:"session"`
	IDs       IDs                   `toml:"ids"`
	Own       Own                   `toml:"own"`
	Rejects   map[fix.Type]Template `toml:"rejects"` // by the type that the standard would have
	Requests  Requests              `toml:"requests"`
	Reports   Reports               `toml:"reports"`
	Answers   Answers               `toml:"answers"`
	Announced []Announced           `toml:"announced"`
	Certify   Certify               `toml:"certify"`

	// Name is that of a built-in profile, or the path of a file.
	Name string `toml:"-"`
	// IsReplayed says that the session is a recording's, which may have begun with orders resting.
	IsReplayed bool `toml:"-"`
}

// Session holds defaults for the venue's own keys.
type Session struct {
	BeginString  fix.Version `toml:"begin_string"`
	TargetCompID string      `toml:"target_comp_id"`
	Scheme       string      `toml:"scheme"`
	LogonFields  Fields      `toml:"logon_fields"`
	ResetOnLogon bool        `toml:"reset_on_logon"`
	DailyReset   *Break      `toml:"daily_reset"`
	Attempts     Rate        `toml:"attempts"`
	TransactTime []fix.Type  `toml:"transact_time"` // the requests that carry TransactTime(60)
	AfterLogon   []Template  `toml:"after_logon"`
}

// Break is the part of each day in which the venue is closed. Sequence numbers start again after it.
type Break struct {
	From  string `toml:"from"`
	Until string `toml:"until"`
	Zone  string `toml:"zone"`
}

// Rate is so many in a time, which a file spells as "15/30s".
type Rate struct {
	Count int
	Per   time.Duration
}

// IDs says what the venue's IDs look like, and which further fields hold one.
type IDs struct {
	Form        Form      `toml:"form"`
	Prefix      bool      `toml:"id_prefix"`
	PerSymbol   bool      `toml:"order_ids_per_symbol"` // orders of two symbols may have one OrderID
	List        fix.Tag   `toml:"list"`                 // the client's ID of a list or batch
	Client      []fix.Tag `toml:"client"`               // more fields whose value can come back as a ClOrdID
	Correlating []fix.Tag `toml:"correlating"`          // more fields that an answer repeats from its request
	Unfollowed  []fix.Tag `toml:"unfollowed"`           // name orders in a way that does not show whose they are
	Label       fix.Tag   `toml:"label"`                // is given to an order, and a cancel or replace may name it by that
	OrigList    fix.Tag   `toml:"orig_list"`            // names a list by the client's ID, in a cancel
}

// Form is the form of the IDs that the gateway makes.
type Form string

// A UUID is a lowercase version 4 one that starts with the time, and a Number is the time in microseconds.
const (
	Text   Form = "text"
	UUID   Form = "uuid"
	Number Form = "number"
)

// At returns an ID of this form for a message that is written by hand at a time, as by a command.
func (f Form) At(now time.Time) string {
	switch f {
	case UUID:
		return TimedUUID(now, rand.Uint32(), rand.Uint64())
	case Number:
		return strconv.FormatInt(now.UnixMicro(), 10)
	default:
		return "C" + strconv.FormatInt(now.UnixNano(), 36)
	}
}

// TimedUUID returns a version 4 UUID of the time in tens of microseconds, 24 bits of middle and 48 of last.
func TimedUUID(now time.Time, middle uint32, last uint64) string {
	stamp := now.UnixMicro() / 10
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", uint32(stamp>>16), uint16(stamp), middle>>12&0xfff, middle&0xfff, last&(1<<48-1))
}

// Own holds the requests that the gateway makes. An empty one is never sent.
type Own struct {
	Cancel          Template `toml:"cancel"`
	CancelByOrderID bool     `toml:"cancel_by_order_id"` // it cannot cancel without an OrderID
	Status          Template `toml:"status"`
	StatusByOrderID bool     `toml:"status_by_order_id"` // it cannot ask without an OrderID
	MassCancel      Template `toml:"mass_cancel"`        // reaches only the orders of this session
	QuoteCancel     Template `toml:"quote_cancel"`       // reaches all quotes of this session, and no others
}

// Certify holds the requests that `sluice certify` makes as a strategy would.
type Certify struct {
	Order   Template `toml:"order"`
	Replace Template `toml:"replace"` // reduces the quantity; empty if the venue has none
}

// Requests holds the types of request that concern orders.
type Requests map[fix.Type]Request

// ActsAs returns the standard type that does what a request does. Any other type stands for itself.
func (r Requests) ActsAs(t fix.Type) fix.Type {
	if len(r) == 0 {
		return t
	}
	return cmp.Or(standardTypes[r[t].Does], t)
}

var standardTypes = map[Action]fix.Type{
	Order: fix.NewOrderSingle, Orders: fix.NewOrderList, Replace: fix.OrderReplaceRequest, Cancel: fix.OrderCancelRequest,
	Cancels: fix.ListCancelRequest, Status: fix.OrderStatusRequest,
}

// Request says what one type of request does, and where it carries which ID.
type Request struct {
	Does    Action  `toml:"does"`
	NoID    bool    `toml:"no_id"`     // it has no ClOrdID of its own
	KeepsID bool    `toml:"keeps_id"`  // its ClOrdID may be that of its order
	ClOrdID fix.Tag `toml:"cl_ord_id"` // names the order by the client's ID
	OrderID fix.Tag `toml:"order_id"`  // and by the venue's

	CountsOnce      bool     `toml:"counts_once"`       // a batch costs as much as one order
	EndsList        bool     `toml:"ends_list"`         // its cancel of one order of a list ends them all
	OnlyReduces     bool     `toml:"only_reduces"`      // the venue refuses it if it would add risk
	FailsWithCancel Match    `toml:"fails_with_cancel"` // when an order is not entered unless the cancel in it succeeds
	OtherUnits      Match    `toml:"other_units"`       // when its quantity is not in the units of the reports
	Reject          Template `toml:"reject"`            // how the gateway refuses it
}

// Action is what a request does.
type Action string

// The actions. Orders and Cancels are lists or batches, whose entries each start with ClOrdID(11).
const (
	Order   Action = "order"
	Orders  Action = "orders"
	Replace Action = "replace"
	Cancel  Action = "cancel"
	Cancels Action = "cancels"
	Status  Action = "status"
)

// Reports says how the venue's messages are laid out, and whose they are.
type Reports struct {
	Swapped       bool       `toml:"swapped"` // the client's ID is in OrigClOrdID(41), and the venue's in ClOrdID(11)
	CancelRejects []fix.Type `toml:"cancel_rejects"`
	ListRejects   []Match    `toml:"list_rejects"`
	Unsolicited   []Match    `toml:"unsolicited"` // answer no request
	StatusHeader  *Header    `toml:"status_header"`
	WholeAccount  bool       `toml:"whole_account"` // other sessions' reports come too
	OwnOnlyWith   Fields     `toml:"own_only_with"` // unless the Logon has these
}

// IsRefusal reports whether a message of the venue, or of the gateway in its dialect, rejects a request.
func (r *Reports) IsRefusal(m *fix.Message) bool {
	const rejected, massCancelRefused = "8", "0"
	switch t := m.Type(); {
	case t == fix.Reject, t == fix.BusinessMessageReject, t == fix.OrderCancelReject, slices.Contains(r.CancelRejects, t):
		return true
	case slices.ContainsFunc(r.ListRejects, func(match Match) bool { return match.Holds(m.Get) }):
		return true
	default:
		return m.Is(fix.ExecType, rejected) || m.Is(fix.OrdStatus, rejected) || m.Is(fix.MassCancelResponse, massCancelRefused)
	}
}

// Header is a report that precedes the answers to a status request. Those then bear no mark of their own.
type Header struct {
	ID    fix.Tag `toml:"id"`    // repeats the ClOrdID that was asked about
	Count fix.Tag `toml:"count"` // of the reports that follow
}

// Answers says which refusals mean what.
type Answers struct {
	Gone        []Match `toml:"gone"`
	Unknown     []Match `toml:"unknown"`
	Throttled   []Match `toml:"throttled"`
	Unsupported []Match `toml:"unsupported"`
}

// Announced describes a repeating group in which the venue tells its limits.
type Announced struct {
	In       fix.Type          `toml:"in"`
	First    fix.Tag           `toml:"first"` // of each entry
	When     Match             `toml:"when"`  // which entries this describes
	Max      fix.Tag           `toml:"max"`
	Interval fix.Tag           `toml:"interval"`
	Unit     fix.Tag           `toml:"unit"`
	Units    map[string]Period `toml:"units"` // by the value of Unit, with "" for none
	Types    []fix.Type        `toml:"types"` // that the limit counts; none stands for all
	TypesIn  fix.Tag           `toml:"types_in"`
	Session  bool              `toml:"session"` // session messages count too
	Account  bool              `toml:"account"` // it counts all sessions of the account together
}

// Period is a time.Duration that a file spells as "1s".
type Period struct{ time.Duration }

// RejectTemplates returns all the answers that the gateway writes otherwise than the standard would.
func (p *Profile) RejectTemplates() []Template {
	all := slices.Collect(maps.Values(p.Rejects))
	for _, r := range p.Requests {
		all = append(all, r.Reject)
	}
	return all
}

// inRejects lists the fields of the answers that the gateway writes by the standard, by their type.
var inRejects = map[fix.Type][]fix.Tag{
	fix.ExecutionReport:       {37, 11, 41, 17, 20, 150, 39, 103, 1, 66, 38, 55, 54, 151, 14, 6, 58},
	fix.OrderCancelReject:     {37, 11, 41, 39, 434, 102, 58},
	fix.BusinessMessageReject: {45, 372, 379, 380, 58},
	fix.OrderMassCancelReport: {11, 37, 1369, 530, 531, 533},
}

// IsInRejects reports whether the gateway writes a field itself, so that a reject needs no copy from the order.
func IsInRejects(tag fix.Tag) bool {
	for _, tags := range inRejects {
		if slices.Contains(tags, tag) {
			return true
		}
	}
	return false
}
