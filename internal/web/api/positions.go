package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// PositionList is the answer to GET /positions.
type PositionList struct {
	Positions []status.Position `json:"positions"`
}

// SetPosition sets a strategy's position in a symbol. Numbers may come with or without quotes, and never
// pass through a float.
type SetPosition struct {
	Strategy   string      `json:"strategy"`
	Symbol     string      `json:"symbol"`
	Quantity   json.Number `json:"quantity,omitempty"` // negative if short
	Multiplier json.Number `json:"multiplier,omitempty"`
}

func (SetPosition) name() string { return "position" }

func (a SetPosition) apply(g Controls) error {
	quantity, badQuantity := number("quantity", a.Quantity)
	multiplier, badMultiplier := number("multiplier", cmp.Or(a.Multiplier, "0"))
	if err := errors.Join(badQuantity, badMultiplier); err != nil {
		return err
	}
	return g.SetPosition(a.Strategy, a.Symbol, quantity, multiplier)
}

// SetPrice gives a symbol its reference price at a venue.
type SetPrice struct {
	Venue  string      `json:"venue"`
	Symbol string      `json:"symbol"`
	Price  json.Number `json:"price,omitempty"`
}

func (SetPrice) name() string { return "price" }

func (a SetPrice) apply(g Controls) error {
	price, err := number("price", a.Price)
	if err != nil {
		return err
	}
	return g.SetPrice(a.Venue, a.Symbol, price)
}

func number(key string, text json.Number) (decimal.Decimal, error) {
	if text == "" {
		return decimal.Zero, fmt.Errorf("%s is missing", key)
	}
	n, err := fix.ParseDecimal([]byte(text))
	if err != nil {
		return n, fmt.Errorf("%s is %w", key, err)
	}
	return n, nil
}
