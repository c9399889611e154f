package intake

import (
	"hash/maphash"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// A bulk cancel goes ahead of other strategies' orders only if it can have something to cancel. It must be no
// repeat as it arrives, and as its turn comes a message that has left must have earned it that place.

// mostQuotes stands for a strategy's live quotes and crosses, which the gateway does not follow.
const mostQuotes = 1000

type bulkCancels struct {
	tried  map[uint64]bool // since anything came that can trade
	earned int             // places ahead of orders
	quotes int             // how many quotes and crosses have left, up to mostQuotes
}

var seed = maphash.MakeSeed()

// isFirst reports whether a bulk cancel repeats no earlier one.
func (d *Desk) isFirst(bulk *dialect.BulkCancel) bool {
	b := &d.bulk
	key := maphash.String(seed, bulk.Key())
	if b.tried[key] || len(b.tried) > d.owner.Open()+mostQuotes {
		return false
	}
	if b.tried == nil {
		b.tried = map[uint64]bool{}
	}
	b.tried[key] = true
	return true
}

// Left notes a message that has left.
func (d *Desk) Left(r *orders.Request) {
	if !r.MayTrade() {
		return
	}
	d.bulk.earned++
	if !r.IsOrderOrReplace() {
		d.bulk.quotes = min(d.bulk.quotes+1, mostQuotes)
	}
}

// SpendPriority reports whether the strategy has earned a bulk cancel its place ahead of orders, and uses that up.
// One place is for what it may have from before the gateway.
func (d *Desk) SpendPriority() bool {
	b := &d.bulk
	b.earned = min(b.earned, 1+d.owner.Open()+b.quotes)
	if b.earned == 0 {
		return false
	}
	b.earned--
	return true
}
