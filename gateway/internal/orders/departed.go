package orders

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/record"
)

// RestoreDeparted reads the recent IDs of the strategies that an earlier run had, and this one has not. Otherwise a
// late report of theirs would pass for one from before the gateway, and go to another strategy.
func (b *Book) RestoreDeparted(store record.Store, tables []string, in *record.Decoder, venue string) {
	for _, table := range tables {
		name, isPast := strings.CutPrefix(table, "past/"+venue+"/")
		if !isPast || slices.ContainsFunc(b.owners, func(owner *Owner) bool { return owner.Name == name }) {
			continue
		}
		nobody := new(Owner)
		for range in.All(store.Table(table)) {
			if id := b.decodePast(nobody, in); id.marks()&mentioned == 0 && b.ageOf(id.claim) < rememberedHours {
				b.ids.departed.Put(id.hash, true)
			}
		}
	}
}

// RestoreForgotten does the same for the open orders that a configuration has said to forget: in earlier runs, and
// now those of the named strategies. They may rest at the venue for any time, so their IDs are kept for good.
func (b *Book) RestoreForgotten(store record.Store, in *record.Decoder, venue string, strategies []string) {
	forgotten := store.Table("forgotten/" + venue)
	var next uint64
	for n := range in.All(forgotten) {
		b.ids.departed.Put(b.ids.hash(fix.ClOrdID, in.Text()), true)
		next = n + 1
	}
	for _, name := range strategies {
		for key := range in.All(store.Table("orders/" + venue + "/" + name)) {
			if o := b.decode(nil, Key(key), &in.Reader); o.IsOpen() && o.id != "" {
				b.ids.departed.Put(b.ids.hash(fix.ClOrdID, o.id), true)
				forgotten.Put(next, record.Writer(nil).String(o.id))
				next++
			}
		}
	}
}

// IsOfDeparted reports whether a report is about an order with one of those IDs.
func (b *Book) IsOfDeparted(report *dialect.Report) bool {
	is := func(id string) bool { return b.ids.departed.Get(b.ids.hash(fix.ClOrdID, id)) }
	return is(report.ClOrdID) || is(report.OrigClOrdID)
}
