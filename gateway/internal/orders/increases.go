package orders

import (
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
)

// FIX lets a venue accept a replace that raises the quantity of a filled order (D8). So such an order can
// still trade, and must be counted and cancelled like any other, until that replace is answered.

// mayRaise reports whether r is a replace by which the venue may yet raise the order's quantity. Of an order
// that is no longer held the quantity is not known.
func (r *Request) mayRaise() bool {
	if r.kind != dialect.Replace || r.stage == Done || r.has(outdated|mustFail) || r.terms == nil {
		return false
	}
	return r.order.IsStandIn() || dialect.Amount(r.terms.Get(fix.OrderQty)).Abs().GreaterThan(r.order.Size())
}

// awaitsIncrease reports whether such a replace has left. answered, which may be nil, does not count.
func (o *Order) awaitsIncrease(answered *Request) bool {
	return o.Find(func(r *Request) bool { return r != answered && r.stage >= Sent && r.mayRaise() }) != nil
}

// MayReopen reports whether the order was already over when such a replace came.
func (o *Order) MayReopen() bool {
	return o.state == Over && o.status == dialect.Filled && o.Find((*Request).mayRaise) != nil
}

// reviewReopening keeps an order that may reopen among its owner's open ones.
func (b *Book) reviewReopening(o *Order) {
	if mayReopen := o.MayReopen(); mayReopen != o.reopening {
		b.edit(o, func() { o.reopening = mayReopen })
	}
}

// isIncreasedBy reports whether the venue has accepted a replace of an order after that was filled.
func (o *Order) isIncreasedBy(named *Request, report *dialect.Report) bool {
	isAccepted := named != nil && named.kind == dialect.Replace && !named.has(outdated) && report.Status == dialect.PartiallyFilled
	return isAccepted && (o.status == dialect.Filled || o.IsStandIn()) && !o.hasFilledMore(report)
}
