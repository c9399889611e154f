package core

import (
	"bytes"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
)

// HeldReport is a venue's report that came behind a gap in its numbers. Its session holds it until the gap is closed.
// It is journaled meanwhile, since a venue that fills the gap or resets will not send it again.
type HeldReport struct {
	Epoch int64 // of its MsgSeqNum
	Frame []byte
}

// heldReports stores those of one venue, under their MsgSeqNum.
type heldReports struct {
	table    record.Table
	stored   map[int]bool
	restored []HeldReport // until the session takes them
}

func (h *heldReports) restore(store record.Store, in *record.Decoder, venue string, numbers Numbers) {
	h.table = store.Table("held/" + venue)
	h.stored = map[int]bool{}
	for seq := range in.All(h.table) {
		report := HeldReport{Epoch: in.Int(), Frame: bytes.Clone(in.Bytes())}
		if report.Epoch == numbers.Epoch && int(seq) < numbers.NextIn { // an operator has skipped it
			h.table.Delete(seq)
			continue
		}
		h.stored[int(seq)] = true
		h.restored = append(h.restored, report)
	}
}

// delivered forgets a report that has come in its turn.
func (h *heldReports) delivered(m *fix.Message) {
	if len(h.stored) == 0 || m.Type().IsSession() {
		return
	}
	if seq, _ := m.Int(fix.MsgSeqNum); h.stored[seq] {
		delete(h.stored, seq)
		h.table.Delete(uint64(seq))
	}
}

// VenueHolds reports that a venue's session holds an application message behind a gap.
func (c *Core) VenueHolds(venue int, epoch int64, m *fix.Message) {
	v := c.venues[venue]
	seq, _ := m.Int(fix.MsgSeqNum)
	v.held.stored[seq] = true
	v.held.table.Put(uint64(seq), record.Writer(nil).Int(epoch).Bytes(fix.WithoutPasswords(m.Bytes())))
	c.markDirty(&v.leg)
}

// TakeHeldReports returns those that a venue's session held as the last run ended, for its successor.
func (c *Core) TakeHeldReports(venue int) []HeldReport {
	h := &c.venues[venue].held
	reports := h.restored
	h.restored = nil
	return reports
}
