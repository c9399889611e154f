package faultsim

import (
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

const tradedOnFullDisk finding = "order sent on a full disk"

// fullDisk leaves the gateway on the room that it set aside for a while, across restarts too. That the
// journal can go on writing there is tested on a real file system, in e2e.
var fullDisk = part{
	events: []event{"full disks"},
	add: func(w *world) {
		w.addFault("full disk", func() {
			if w.room == record.RoomEnough {
				w.note("full disks")
				w.setRoom(pick(w, record.RoomReserve, record.RoomReserve, record.RoomLastHalf))
				w.after(w.upTo(5*time.Second), func() { w.setRoom(record.RoomEnough) })
			}
		})
		w.onSending.add(func(m *message) {
			t := m.Type()
			mayTrade := t == fix.NewOrderSingle || t == fix.NewOrderList || t == fix.OrderReplaceRequest
			if mayTrade && w.room != record.RoomEnough {
				w.fail(tradedOnFullDisk, string(m.Get(fix.ClOrdID)))
			}
		})
	},
}

func (w *world) setRoom(room record.Room) {
	w.room = room
	if g := w.gateway; g.journal != nil {
		g.tellRoom()
		g.step()
	}
}

func (g *gateway) tellRoom() {
	if !g.ignoreRoom {
		g.at().SetRoom(g.room)
	}
}
