package dialect

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
)

// Tags by which a report that lists several orders names each.
const (
	affectedOrderID    fix.Tag = 535
	notAffectedOrderID fix.Tag = 1371
	notAffectedClOrdID fix.Tag = 1372
	affectedClOrdID    fix.Tag = 1824

	totalAffectedOrders fix.Tag = 533
	noAffectedOrders    fix.Tag = 534
	noSides             fix.Tag = 552
)

// orderGroups gives, by the tag of its count, the usual fields of each repeating group that lists orders.
var orderGroups = map[fix.Tag][]fix.Tag{
	noAffectedOrders: {fix.OrigClOrdID, affectedClOrdID, affectedOrderID, 536},                                    // a mass cancel's affected orders
	1370:             {notAffectedClOrdID, notAffectedOrderID, 1825, 2677},                                        // and those that it spared
	73:               {fix.ClOrdID, fix.OrderID, 526, 198, 14, 39, 636, 151, 84, 6, 103, 38, 799, 800},            // the orders of a list or an allocation
	noSides:          {fix.Side, fix.ClOrdID, fix.OrderID, 526, 198, fix.ListID, fix.Account, 453, 448, 447, 452}, // the sides of a trade
}

// Listing is a report cut into runs of fields, so that each strategy can be shown its own orders only.
type Listing []Section

// Section is a run of a report's fields: a group that lists orders, or what stands between such groups.
type Section struct {
	Fields  []byte  // if it is no group
	Count   fix.Tag // if it is one
	Entries []Listed
}

// Listed is one order in a group.
type Listed struct {
	Fields           []byte
	ClOrdID, OrderID string
}

// Listing cuts up a bare message. It returns nil if that lists no orders.
func (*Dialect) Listing(bare []byte) Listing {
	var (
		sections = Listing{{}}
		members  []fix.Tag // of the group that is being read
		first    fix.Tag   // which opens each of its entries
		count    int       // of its entries, as announced
	)
	for tag, value := range fix.Fields(bare) {
		last := &sections[len(sections)-1]
		if usual, isCount := orderGroups[tag]; isCount {
			sections = append(sections, Section{Count: tag})
			members = slices.Clone(usual)
			first = 0
			count, _ = strconv.Atoi(string(value))
			continue
		}
		switch {
		case last.Count == 0:
		case tag == first, first == 0 && slices.Contains(members, tag):
			first = tag
			last.Entries = append(last.Entries, Listed{})
		case first != 0 && slices.Contains(members, tag):
		case first != 0 && len(last.Entries) < count:
			members = append(members, tag) // a venue's own field, since further entries follow
		default:
			sections = append(sections, Section{})
			last = &sections[len(sections)-1]
		}
		last.add(tag, value)
	}
	if len(sections) == 1 {
		return nil
	}
	return sections
}

func (s *Section) add(tag fix.Tag, value []byte) {
	if s.Count == 0 {
		s.Fields = fix.Builder(s.Fields).Bytes(tag, value)
		return
	}
	entry := &s.Entries[len(s.Entries)-1]
	entry.Fields = fix.Builder(entry.Fields).Bytes(tag, value)
	switch tag {
	case fix.ClOrdID, fix.OrigClOrdID, affectedClOrdID, notAffectedClOrdID:
		entry.ClOrdID = string(value)
	case fix.OrderID, affectedOrderID, notAffectedOrderID:
		entry.OrderID = string(value)
	default:
	}
}

// Excerpt writes the report with only the orders that are wanted, and counts to match. Unless the reader
// asked for the report, it loses the ID of the request that did.
func (d *Dialect) Excerpt(l Listing, wanted func(*Listed) bool, asked bool) fix.Builder {
	var b fix.Builder
	affected := 0
	for _, s := range l {
		var entries []byte
		n := 0
		for i := range s.Entries {
			if wanted(&s.Entries[i]) {
				entries = append(entries, s.Entries[i].Fields...)
				n++
			}
		}
		if s.Count == noAffectedOrders {
			affected = n
		}
		if n > 0 {
			b = b.Int(s.Count, n)
		}
		b = append(b, entries...)
		b = b.Copy(s.Fields, func(tag fix.Tag) bool { return asked || !d.IsPrefixed(tag) && !d.IsCorrelating(tag) })
	}
	return Rewrite(nil, b, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if tag == totalAffectedOrders {
			return b.Int(tag, affected)
		}
		return b.Bytes(tag, value)
	})
}

// IsTrade reports whether the orders are the sides of one trade, so that the other fields tell of them too.
func (l Listing) IsTrade() bool {
	return slices.ContainsFunc(l, func(s Section) bool { return s.Count == noSides })
}

// Entries yields the orders of all groups.
func (l Listing) Entries(yield func(*Listed) bool) {
	for _, s := range l {
		for i := range s.Entries {
			if !yield(&s.Entries[i]) {
				return
			}
		}
	}
}
