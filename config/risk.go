package config

import (
	"strings"

	"github.com/shopspring/decimal"
)

// Percent is a share that the file spells as "5%" or "0.25%". It holds the number before the sign.
type Percent struct{ decimal.Decimal }

const wantPercent = `a percentage with its sign, in quotes, such as "5%" or "0.25%"`

func (p Percent) String() string { return p.Decimal.String() + "%" }

// MarshalText returns p's String.
func (p Percent) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText demands the sign: 0.05 could mean 5% as well as 0.05%.
func (p *Percent) UnmarshalText(text []byte) error {
	digits, hasSign := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	var number Decimal
	if !hasSign || number.UnmarshalText([]byte(strings.TrimSpace(digits))) != nil {
		return &valueError{string(text), wantPercent}
	}
	p.Decimal = number.Decimal
	return nil
}

// Rejects is a number of risk rejects within a time, which the file spells as "10/1s".
type Rejects struct {
	Count  int
	Within Duration
}

const wantRejects = `a number of rejects and a time, in quotes, such as "10/1s" or "100/5m"`

func (r Rejects) String() string { return Limit{Max: r.Count, Per: r.Within}.String() }

// MarshalText returns r's String.
func (r Rejects) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what ParseLimit reads.
func (r *Rejects) UnmarshalText(text []byte) error {
	l, err := ParseLimit(string(text))
	if err != nil {
		return &valueError{string(text), wantRejects}
	}
	*r = Rejects{l.Max, l.Per}
	return nil
}

func (s *Strategy) checkRisk(t table) {
	const notPositive = "must be above zero; leave it out for no check"
	positive := func(key string, d *Decimal) {
		if d != nil && !d.IsPositive() {
			t.fail(key, notPositive)
		}
	}
	positive("max_order_qty", s.MaxOrderQty)
	positive("max_order_notional", s.MaxOrderNotional)
	positive("max_position", s.MaxPosition)
	positive("max_exposure", s.MaxExposure)
	if s.PriceBand != nil && !s.PriceBand.IsPositive() {
		t.fail("price_band", notPositive)
	}
	if s.MaxOpenOrders != nil && *s.MaxOpenOrders < 1 {
		t.fail("max_open_orders", notPositive)
	}
	if s.HaltAfter != nil && (s.HaltAfter.Count < 1 || s.HaltAfter.Within <= 0) {
		t.fail("halt_after", "must be %s", wantRejects)
	}
}
