package orders

import (
	"bytes"
	"math"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/record"
)

// cancelAll says that every order which a strategy had at some moment is to be force-cancelled, or every one
// that a mass cancel covers. It is one record however many they are, and stands until each has been marked
// by ForceCancel or has ended.
type cancelAll struct {
	bornBy  int64 // in milliseconds, as an order's birth is stored
	lastKey Key   // which tells the orders of that millisecond apart; keys alone wrap around
	only    *dialect.BulkCancel
	message []byte // that only was read from
}

// outline is as much of an order as tells whether a mass cancel covers it.
type outline struct {
	key   Key
	born  int64 // in milliseconds
	terms []byte
}

func (o *Order) outline() outline { return outline{o.key, o.born.Milliseconds(), o.terms.fields} }

func (a *cancelAll) covers(o outline) bool {
	wasThere := o.born < a.bornBy || o.born == a.bornBy && a.lastKey-o.key <= math.MaxInt32
	return wasThere && (a.only == nil || a.only.Covers(fix.NewOrderSingle, o.terms))
}

func (owner *Owner) addCancelAll(a cancelAll) {
	if len(a.message) > 0 {
		a.only = owner.dialect.BulkCancel(fix.OrderMassCancelRequest, a.message)
	} else {
		owner.cancelAlls = nil // it covers all that they do
	}
	owner.cancelAlls = append(owner.cancelAlls, a)
}

func (owner *Owner) saveCancelAlls() {
	cell := owner.tables.cancelAlls
	w := cell.Draft()
	for _, a := range owner.cancelAlls {
		w = w.Int(a.bornBy).Int(int64(a.lastKey)).Bytes(a.message)
	}
	cell.Set(w)
}

func (owner *Owner) restoreCancelAlls(store record.Store, in *record.Decoder, name string) {
	owner.tables.cancelAlls = record.OpenCell(store, name, in, func() {
		for in.More() {
			a := cancelAll{bornBy: in.Int(), lastKey: Key(in.Int()), message: bytes.Clone(in.Bytes())}
			owner.addCancelAll(a)
			owner.store.lastKey = a.lastKey
		}
	})
}

// BeginCancelAll has NeedsCancel hold for the orders that a strategy now has, and for no later one. If an
// OrderMassCancelRequest is given, it holds only for those which that covers.
func (b *Book) BeginCancelAll(owner *Owner, massCancel []byte) {
	scope := fix.Builder(nil).Copy(massCancel, func(t fix.Tag) bool { return t == fix.MassCancelRequestType || b.dialect.IsTerm(t) })
	owner.addCancelAll(cancelAll{bornBy: b.clock.Now().Milliseconds(), lastKey: owner.store.lastKey, message: scope})
	owner.saveCancelAlls()
}

// EndCancelAll follows once every open order that was covered has had its own ForceCancel.
func (b *Book) EndCancelAll(owner *Owner) {
	owner.cancelAlls = nil
	owner.saveCancelAlls()
}

// IsCancellingAll reports whether a BeginCancelAll stands.
func (owner *Owner) IsCancellingAll() bool { return len(owner.cancelAlls) > 0 }

// IsCoveredByCancelAll reports whether a BeginCancelAll that stands covers the order.
func (o *Order) IsCoveredByCancelAll() bool {
	return o.owner.IsCancellingAll() && o.owner.isCancelling(o.outline())
}

func (owner *Owner) isCancelling(o outline) bool {
	for i := range owner.cancelAlls {
		if owner.cancelAlls[i].covers(o) {
			return true
		}
	}
	return false
}

// Covered counts the open orders that a mass cancel covers, and lists, oldest first, those of them that no standing
// BeginCancelAll does. It unpacks no order.
func (owner *Owner) Covered(bulk *dialect.BulkCancel) (covered int, further []Key) {
	consider := func(o outline) {
		if !bulk.Covers(fix.NewOrderSingle, o.terms) {
			return
		}
		covered++
		if !owner.isCancelling(o) {
			further = append(further, o.key)
		}
	}
	for o := range owner.store.active.Values() {
		if o.IsOpen() {
			consider(o.outline())
		}
	}
	var in record.Reader
	for _, page := range owner.store.pages {
		if !bulk.MayCoverAnyIn(page) {
			continue
		}
		for in.Start(page); in.More(); {
			consider(decodeOutline(Key(in.Int()), in.Bytes()))
		}
	}
	slices.Sort(further)
	return covered, further
}

// IsMarkedForCancel reports whether the order has had its own ForceCancel.
func (o *Order) IsMarkedForCancel() bool { return o.has(forceCancel) }

func (o *Order) isForceCancelled() bool { return o.has(forceCancel) || o.IsCoveredByCancelAll() }
