package orders

import (
	"bytes"
	"math"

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

func (a *cancelAll) covers(o *Order) bool {
	born := o.born.Milliseconds()
	wasThere := born < a.bornBy || born == a.bornBy && a.lastKey-o.key <= math.MaxInt32
	return wasThere && (a.only == nil || a.only.Covers(fix.NewOrderSingle, o.terms.fields))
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
	for i := range o.owner.cancelAlls {
		if o.owner.cancelAlls[i].covers(o) {
			return true
		}
	}
	return false
}

// IsMarkedForCancel reports whether the order has had its own ForceCancel.
func (o *Order) IsMarkedForCancel() bool { return o.has(forceCancel) }

func (o *Order) isForceCancelled() bool { return o.has(forceCancel) || o.IsCoveredByCancelAll() }
