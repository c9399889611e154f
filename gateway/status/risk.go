package status

import "github.com/shopspring/decimal"

// HaltAfter opens the HaltedFor of a strategy that too many risk rejects have halted.
const HaltAfter = "halt_after"

// Check is the use of one of a strategy's risk checks.
type Check struct {
	Key     string          `json:"key"` // as in the configuration, such as "max_position"
	Allowed decimal.Decimal `json:"allowed"`
	Unit    string          `json:"unit,omitempty"` // follows Allowed: "%", or a time such as "/1s"
	// Used is the worst case at present. A check of single orders has none.
	Used   decimal.NullDecimal `json:"used"`
	Symbol string              `json:"symbol,omitempty"` // for max_position, the one that uses most
}

// Position is how much of one symbol a strategy holds.
type Position struct {
	Strategy   string              `json:"strategy"`
	Venue      string              `json:"venue"`
	Symbol     string              `json:"symbol"`
	Quantity   decimal.Decimal     `json:"quantity"` // negative if short
	Multiplier decimal.Decimal     `json:"multiplier"`
	Price      decimal.NullDecimal `json:"price"`  // the reference price
	Lapsed     bool                `json:"lapsed"` // price_band does not apply at present
}
