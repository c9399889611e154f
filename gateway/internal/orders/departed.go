package orders

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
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

// IsOfDeparted reports whether a ClOrdID is one of those.
func (b *Book) IsOfDeparted(id string) bool { return b.ids.departed.Get(b.ids.hash(fix.ClOrdID, id)) }
