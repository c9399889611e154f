package book

import (
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
)

// Number is a price or quantity together with its spelling. It never changes.
type Number struct {
	decimal.Decimal
	Text []byte

	rounded float64 // of a number that was parsed; see comparePrices
}

// comparePrices is Cmp for numbers that were parsed. Rounding keeps their order, so it needs the decimals
// only where it has made two numbers equal.
func comparePrices(a, b *Number) int {
	switch {
	case a == b:
		return 0
	case a.rounded < b.rounded:
		return -1
	case a.rounded > b.rounded:
		return +1
	default:
		return a.Cmp(b.Decimal)
	}
}

// places is the least number of decimals that a number is held to. Decimals with equal exponents
// compare without allocating.
const places = 8

var zero = spell(decimal.New(0, -places))

func spell(d decimal.Decimal) *Number { return &Number{Decimal: d, Text: []byte(d.String())} }

// numbers caches what the decimal library has parsed. A flow repeats few prices and quantities many
// times, and without the cache a whole replay takes a sixth more processor time.
type numbers map[string]*Number

// parse returns nil unless text is a plain decimal number.
func (c numbers) parse(text []byte) *Number {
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
	rounded, _ := strconv.ParseFloat(string(text), 64) // it takes every plain decimal
	n := &Number{d.Round(max(places, -d.Exponent())), slices.Clone(text), rounded}
	c[string(text)] = n
	return n
}

func (n *Number) plus(other *Number) *Number {
	if n == zero {
		return other
	}
	return spell(n.Add(other.Decimal))
}

func (n *Number) minus(other *Number) *Number {
	switch {
	case other == zero:
		return n
	case n.Equal(other.Decimal):
		return zero
	default:
		return spell(n.Sub(other.Decimal))
	}
}
