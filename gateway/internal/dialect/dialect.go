// Package dialect says what FIX messages mean at a venue, and writes those that the gateway sends there
// itself. It is the one part that reads the venue's profile. The others work with its readings, so that a
// venue's way of saying a thing has one home.
package dialect

import (
	"bytes"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/announced"
	"github.com/sluice/sluice/internal/profile"
)

// Dialect is the FIX that one venue session speaks.
type Dialect struct {
	profile   *profile.Profile
	layouts   layouts
	moreTerms []fix.Tag // that the profile copies from an order
	alarming  [][]byte  // words that give a reject a meaning, in lower case
	inTurn    bool      // see AnswersInTurn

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
	p := cfg.Dialect()
	d := &Dialect{profile: p, layouts: newLayouts(p), moreTerms: moreTerms(p), ids: ids}
	d.inTurn = d.Layout(d.CancelType()).ID == 0
	d.Configure(cfg)
	return d
}

// Configure takes the venue's present settings. Its profile never changes.
func (d *Dialect) Configure(cfg *config.Venue) {
	d.version = cfg.BeginString
	d.applVerID = cfg.DefaultApplVerID
	d.throttleText = bytes.ToLower([]byte(cfg.ThrottleText))
	d.alarming = alarmingWords(d.profile, d.throttleText)
	d.statusRequests = !cfg.NoStatusRequest && d.profile.Own.Status.Type != ""
	d.wholeAccount = d.profile.Reports.WholeAccount && !cfg.Logon.Has(d.profile.Reports.OwnOnlyWith.Values)
}

// ReportsWholeAccount says whether the session also gets the reports of the account's other sessions.
func (d *Dialect) ReportsWholeAccount() bool { return d.wholeAccount }

// Version returns the session's BeginString(8).
func (d *Dialect) Version() fix.Version { return d.version }

// HasStatusRequests reports whether the venue can be asked about an order.
func (d *Dialect) HasStatusRequests() bool { return d.statusRequests }

// CanAsk reports whether the venue can be asked about an order that has this OrderID, or none.
func (d *Dialect) CanAsk(orderID string) bool {
	return d.statusRequests && (orderID != "" || !d.profile.Own.StatusByOrderID)
}

// CanCancel reports whether the venue takes the cancel of an order that has this OrderID, or none.
func (d *Dialect) CanCancel(orderID string) bool {
	return orderID != "" || !d.profile.Own.CancelByOrderID
}

// AsksAboutOrders reports whether a status request is answered for the whole order, under its present
// ClOrdID. Otherwise the venue can be asked about each replace by its own ID.
func (d *Dialect) AsksAboutOrders() bool {
	return d.profile.Own.StatusByOrderID || d.Layout(fix.OrderReplaceRequest).ID == 0
}

// Announced returns the limits that a message tells of.
func (d *Dialect) Announced(m *fix.Message) []announced.Limit { return announced.In(m, d.profile) }
