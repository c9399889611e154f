package ages

import (
	"math"
	"time"

	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
)

// Restore reads back when a venue's orders last changed, so that a restart does not make their cancels dearer.
func (t *Tracker) Restore(store record.Store, in *record.Decoder, venue string, tailLost bool) {
	t.cell = record.OpenCell(store, "aging/"+venue, in, func() {
		t.horizon = time.Duration(in.UpTo(math.MaxInt64))
		t.since = in.Past()
	})
	t.table = store.Table("changes/" + venue)
	for id := range in.All(t.table) {
		record.Continues(in, &t.oldest, id)
		t.note(change{order{in.Text(), orders.Key(in.UpTo(math.MaxUint32))}, in.Past()})
	}
	t.saved = t.oldest.End()
	if tailLost {
		t.tailLostAt = t.clock.Now()
	}
}

// Save writes what has changed to the journal.
func (t *Tracker) Save() {
	if t.isReconfigured {
		t.isReconfigured = false
		t.cell.Set(t.cell.Draft().Int(int64(t.horizon)).Int(int64(t.since)))
	}
	if t.saved == t.oldest.End() {
		return
	}
	t.table.Trim(t.oldest.First())
	for id := max(t.saved, t.oldest.First()); id < t.oldest.End(); id++ {
		c := t.oldest.At(id)
		t.buf = t.buf[:0].String(c.strategy).Int(int64(c.key)).Int(int64(c.at))
		t.table.Put(id, t.buf)
	}
	t.saved = t.oldest.End()
}
