package sim

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
)

// number is a price or quantity together with its spelling. It never changes.
type number struct {
	decimal.Decimal
	text []byte
}

// places is the least number of decimals that a number is held to. Decimals with equal exponents
// compare without allocating.
const places = 8

var zero = spell(decimal.New(0, -places))

func spell(d decimal.Decimal) *number { return &number{d, []byte(d.String())} }

// numbers caches parsed numbers, since a flow repeats few prices and quantities many times.
type numbers map[string]*number

// parse returns nil unless text is a plain decimal number.
func (c numbers) parse(text []byte) *number {
	const mostCached = 1 << 16
	if n := c[string(text)]; n != nil {
		return n
	}
	d, err := fix.ParseDecimal(text)
	if err != nil {
		return nil
	}
	if len(c) == mostCached {
		clear(c)
	}
	n := &number{d.Round(max(places, -d.Exponent())), slices.Clone(text)}
	c[string(text)] = n
	return n
}

func (n *number) plus(other *number) *number {
	if n == zero {
		return other
	}
	return spell(n.Add(other.Decimal))
}

func (n *number) minus(other *number) *number {
	switch {
	case other == zero:
		return n
	case n.Equal(other.Decimal):
		return zero
	default:
		return spell(n.Sub(other.Decimal))
	}
}
