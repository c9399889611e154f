package core

import (
	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// heldUp lists the causes for a request that was sound, but could not leave in time.
var heldUp = []status.Cause{status.Expired, status.RateLimit, status.QueueFull, status.VenueDown}

// cancelsAfter reports whether the strategy would rather have an order cancelled than have it rest
// without a request, which is about to fail.
func (s *strategy) cancelsAfter(r *orders.Request) bool {
	return s.cfg.StaleReplace == config.CancelStale && r.IsLatestReplace()
}

// cancelIfStale applies stale_replace to a request that the venue has refused for its limit.
func (c *Core) cancelIfStale(v *venue, report *dialect.Report) {
	seq, _ := report.Message.Int(fix.RefSeqNum)
	r := v.recovery.InFlight(seq)
	if o := v.book.Lookup(fix.ClOrdID, report.ClOrdID).Order; r == nil && o != nil {
		r = o.SentAs(report.ClOrdID)
	}
	if r != nil && c.strategies[r.Owner().Index].cancelsAfter(r) {
		v.cancels.Force(r.Order())
	}
}
