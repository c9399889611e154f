package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
)

// WritePositions writes a list of positions for a terminal.
func WritePositions(w io.Writer, list api.PositionList) error {
	t := newTable(w)
	if len(list.Positions) == 0 {
		t.row("No position.")
		return t.Flush()
	}
	t.row("STRATEGY", "VENUE", "SYMBOL", "POSITION", "MULTIPLIER", "NOTIONAL", "REFERENCE PRICE")
	for _, p := range list.Positions {
		var price, notional string
		if p.Price.Valid {
			price = p.Price.Decimal.String()
			notional = p.Quantity.Mul(p.Price.Decimal).Mul(p.Multiplier).Abs().String()
		}
		if p.Price.Valid && p.Lapsed {
			price += " (lapsed)"
		}
		t.row(p.Strategy, p.Venue, p.Symbol, p.Quantity.String(), p.Multiplier.String(), notional, price)
	}
	return t.Flush()
}

// risk writes a strategy's checks, and what they have done.
func (t table) risk(s status.Strategy) {
	uses := make([]string, len(s.Checks))
	for i, c := range s.Checks {
		uses[i] = fmt.Sprintf("%s %s%s", c.Key, c.Allowed.String(), c.Unit)
		if c.Used.Valid {
			uses[i] = fmt.Sprintf("%s %s of %s%s", c.Key, c.Used.Decimal.String(), c.Allowed.String(), c.Unit)
		}
		if c.Symbol != "" {
			uses[i] += " (" + c.Symbol + ")"
		}
	}
	t.note(s.HaltedFor != "", "  %s: halted: %s", s.Name, s.HaltedFor)
	t.note(len(uses) > 0, "  %s: checks: %s", s.Name, strings.Join(uses, ", "))
	t.note(len(s.Unbanded) > 0, "  %s: price_band has no reference price for: %s", s.Name, strings.Join(s.Unbanded, ", "))
}

// easing marks a halt that lets strategies reduce their positions.
func easing(reduceOnly bool) string {
	if reduceOnly {
		return " (reduce-only)"
	}
	return ""
}
