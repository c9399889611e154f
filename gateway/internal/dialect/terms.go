package dialect

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// noSymbol stands in Symbol(55) for an instrument that has none.
const noSymbol = "[N/A]"

// IsTerm selects an order's terms: the fields that name its instrument, owner, side and size, which a
// cancel or a reject must repeat.
func (d *Dialect) IsTerm(t fix.Tag) bool { return isTerm(t) || d.IsVenuesTerm(t) }

// IsVenuesTerm selects those terms that only this venue's profile calls for.
func (d *Dialect) IsVenuesTerm(t fix.Tag) bool { return slices.Contains(d.moreTerms, t) }

// moreTerms returns the fields that a profile copies from an order, beyond the usual ones.
func moreTerms(p *profile.Profile) []fix.Tag {
	more := slices.Concat(p.Own.Cancel.Copied(), p.Own.Status.Copied())
	for _, t := range p.RejectTemplates() {
		more = append(more, slices.DeleteFunc(t.Copied(), profile.IsInRejects)...)
	}
	return slices.DeleteFunc(more, isTerm)
}

func isTerm(t fix.Tag) bool {
	switch t {
	case fix.Account, fix.Symbol, fix.SecurityID, fix.Side, fix.OrderQty, fix.CashOrderQty, fix.ListID, fix.ContractMultiplier,
		22, 65, 167, 200, 201, 202, 205, 206, 207, 460, 461, 541, // the rest of Instrument
		453, 448, 447, 452, 802, 523, 803: // Parties
		return true
	case 212, 213: // XmlData belongs to one message
		return false
	default:
		return t.IsRouting()
	}
}

// Instrument returns the Symbol(55) among some fields, or failing that the SecurityID(48).
func Instrument(fields []byte) []byte {
	if symbol := fix.Find(fields, fix.Symbol); symbol != nil && string(symbol) != noSymbol {
		return symbol
	}
	return fix.Find(fields, fix.SecurityID)
}

// Contradicts reports whether two values of a field are both known, and differ.
func Contradicts(a, b []byte) bool {
	isKnown := func(value []byte) bool { return len(value) > 0 && string(value) != noSymbol }
	return isKnown(a) && isKnown(b) && !bytes.Equal(a, b)
}
