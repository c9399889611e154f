package orders

import (
	"math"

	"github.com/sluice/sluice/gateway/internal/record"
)

// cancelAll says that every order which a strategy had at some moment is to be force-cancelled. It is one
// record however many they are, and stands until each has been marked by ForceCancel or has ended.
type cancelAll struct {
	isOn    bool
	bornBy  int64 // in milliseconds, as an order's birth is stored
	lastKey Key   // which tells the orders of that millisecond apart; keys alone wrap around
	cell    *record.Cell
}

func (a *cancelAll) covers(o *Order) bool {
	if !a.isOn {
		return false
	}
	born := o.born.Milliseconds()
	return born < a.bornBy || born == a.bornBy && a.lastKey-o.key <= math.MaxInt32
}

func (a *cancelAll) save() {
	a.cell.Set(a.cell.Draft().Bool(a.isOn).Int(a.bornBy).Int(int64(a.lastKey)))
}

func (owner *Owner) restoreCancelAll(store record.Store, in *record.Decoder, name string) {
	a := &owner.cancelAll
	a.cell = record.OpenCell(store, name, in, func() {
		a.isOn = in.Bool()
		a.bornBy = in.Int()
		a.lastKey = Key(in.Int())
	})
	if a.isOn {
		owner.store.lastKey = a.lastKey
	}
}

// BeginCancelAll has NeedsCancel hold for every order that a strategy now has, and for no later one. It
// returns the least key of those that an earlier call, if it still stands, does not cover.
func (b *Book) BeginCancelAll(owner *Owner) (from Key) {
	a := &owner.cancelAll
	if a.isOn && a.lastKey <= owner.store.lastKey {
		from = a.lastKey + 1
	}
	a.isOn = true
	a.bornBy = b.clock.Now().Milliseconds()
	a.lastKey = owner.store.lastKey
	a.save()
	return from
}

// EndCancelAll follows once every open order that BeginCancelAll covered has had its own ForceCancel.
func (b *Book) EndCancelAll(owner *Owner) {
	owner.cancelAll.isOn = false
	owner.cancelAll.save()
}

// IsCancellingAll reports whether a BeginCancelAll stands.
func (owner *Owner) IsCancellingAll() bool { return owner.cancelAll.isOn }

// IsCoveredByCancelAll reports whether the order is open, and a BeginCancelAll that stands covers it.
func (o *Order) IsCoveredByCancelAll() bool { return o.IsOpen() && o.owner.cancelAll.covers(o) }

// IsMarkedForCancel reports whether the order has had its own ForceCancel.
func (o *Order) IsMarkedForCancel() bool { return o.has(forceCancel) }

func (o *Order) isForceCancelled() bool { return o.has(forceCancel) || o.owner.cancelAll.covers(o) }
