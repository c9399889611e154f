// Package dialect says what FIX messages mean at a venue, and writes those that the gateway sends there
// itself. The other parts work with its readings, so that a venue's way of saying a thing has one home.
package dialect

import (
	"bytes"
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// Dialect is the FIX that one venue session speaks.
type Dialect struct {
	version        fix.Version
	applVerID      string
	throttleText   []byte // in lower case
	statusRequests bool
	wholeAccount   bool
	ids            *IDs
	buf            fix.Builder
}

// New returns the dialect of a venue. It takes the gateway's own IDs from ids.
func New(cfg *config.Venue, ids *IDs) *Dialect {
	d := &Dialect{ids: ids}
	d.Configure(cfg)
	return d
}

// Configure takes the venue's present settings.
func (d *Dialect) Configure(cfg *config.Venue) {
	d.version = cfg.BeginString
	d.applVerID = cfg.DefaultApplVerID
	d.throttleText = bytes.ToLower([]byte(cfg.ThrottleText))
	d.statusRequests = !cfg.NoStatusRequest
	d.wholeAccount = cfg.ReportsWholeAccount()
}

// ReportsWholeAccount says whether the session also gets the reports of the account's other sessions.
func (d *Dialect) ReportsWholeAccount() bool { return d.wholeAccount }

// Version returns the session's BeginString(8).
func (d *Dialect) Version() fix.Version { return d.version }

// HasStatusRequests reports whether the venue can be asked about an order.
func (d *Dialect) HasStatusRequests() bool { return d.statusRequests }

// NewID returns an ID for something that the gateway makes: a cancel, a report or a TestRequest.
func (d *Dialect) NewID() string {
	d.ids.made++
	var buf [32]byte
	return string(strconv.AppendUint(append(buf[:0], d.ids.prefix...), d.ids.made, 36))
}

// IsOwnID reports whether NewID has returned id in this run.
func (d *Dialect) IsOwnID(id string) bool {
	prefix := d.ids.prefix
	return len(id) > len(prefix) && id[:len(prefix)] == prefix
}

// IDs numbers the gateway's own IDs, on all its sessions.
type IDs struct {
	prefix string
	made   uint64
}

// NewIDs returns a series that the time of the start sets apart from those of other runs.
func NewIDs(start time.Time) *IDs {
	return &IDs{prefix: "SL" + strconv.FormatInt(start.UnixMilli(), 36) + "-"}
}
