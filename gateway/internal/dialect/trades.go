package dialect

import (
	"bytes"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
)

// Direction is which way an order moves a position.
type Direction uint8

// A side such as a cross, or "as defined", has no direction.
const (
	NoDirection Direction = iota
	Buy
	Sell
)

// DirectionOf reads a Side(54).
func DirectionOf(side []byte) Direction {
	switch string(side) {
	case "1", "3": // buy, buy minus
		return Buy
	case "2", "4", "5", "6": // sell, sell plus, sell short, sell short exempt
		return Sell
	default:
		return NoDirection
	}
}

// TradeKind is what a report says of its order's trades.
type TradeKind uint8

// A Total names no trade: it only says how much of the order has been filled. An Audit is a Total
// that holds even if it is lower than what is known.
const (
	Total TradeKind = iota
	Audit
	Fill
	Bust
	Correct
)

// IsTotal reports whether k names no trade.
func (k TradeKind) IsTotal() bool { return k == Total || k == Audit }

// Trade is what a report says of its order's trades. Quantities are without their sign.
type Trade struct {
	Kind          TradeKind
	ExecID, RefID string          // RefID is the ExecID that is busted or corrected
	Qty           decimal.Decimal // of the trade; zero if it is not given
	CumQty        decimal.NullDecimal
	// Price is that of the trade, and AvgPrice that of the order. They stay text until a check wants
	// them, and are empty if they are zero or not given.
	Price, AvgPrice string

	IsCopy   bool          // PossResend(97): it may have come before, under another MsgSeqNum
	IsResent bool          // it is a copy, or has PossDupFlag(43)
	Age      time.Duration // how long ago the venue first sent it
}

// Trade reads what a report of a kind says of trades.
func (r *Report) Trade(kind TradeKind) Trade {
	m := r.Message
	t := Trade{Kind: kind, Price: priceText(m.Get(fix.LastPx)), IsCopy: m.Char(fix.PossResend) == 'Y', IsResent: m.IsResent()}
	t.Age, _ = ResendAge(m)
	if t.Price == "" {
		t.AvgPrice = priceText(m.Get(fix.AvgPx))
	}
	filled, err := fix.ParseDecimal(m.Get(fix.CumQty))
	t.CumQty = decimal.NullDecimal{Decimal: filled.Abs(), Valid: err == nil}
	if kind.IsTotal() {
		return t
	}
	t.ExecID = string(m.Get(fix.ExecID))
	t.Qty = t.CumQty.Decimal
	if qty := m.Get(fix.LastQty); !bytes.Equal(qty, m.Get(fix.CumQty)) { // as it is in an order's first fill
		t.Qty = Amount(qty).Abs()
	}
	if kind != Fill {
		t.RefID = string(m.Get(fix.ExecRefID))
	}
	return t
}

func priceText(value []byte) string {
	if !IsNonZero(value) {
		return ""
	}
	return string(value)
}

// TradeKind returns what a report says of its order's trades, if it can say anything. It knows the forms
// of FIX 4.2, with ExecTransType(20), and the later ones.
func (r *Report) TradeKind() (kind TradeKind, ok bool) {
	const ofOneLeg = "2" // MultiLegReportingType(442)
	m := r.Message
	execType := m.Char(fix.ExecType)
	transType := m.Char(fix.ExecTransType)
	isOfTrade := execType == execPartialFill || execType == execFill || execType == execTrade || execType == 0
	switch {
	case r.Form != Execution || r.IsRefusal:
		return Total, false
	case r.Exec == StatusAnswer:
	case execType == execTradeCancel, transType == transCancel:
		kind = Bust
	case execType == execTradeCorrect, transType == transCorrect:
		kind = Correct
	case isOfTrade && IsNonZero(m.Get(fix.LastQty)):
		kind = Fill
	}
	hasTraded := kind != Total || IsNonZero(m.Get(fix.CumQty)) // or else the search for the tag is spared
	return kind, !hasTraded || !m.Is(fix.MultiLegReportingType, ofOneLeg)
}

// IsNonZero reports whether a value is a number other than zero.
func IsNonZero(value []byte) bool {
	return slices.ContainsFunc(value, func(c byte) bool { return c >= '1' && c <= '9' }) && fix.IsDecimal(value)
}

// SameNumber reports whether two numbers differ only in needless zeros, as a venue's 1.500 does from a
// strategy's 1.5. One that is missing is zero.
func SameNumber(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.Equal(significant(a), significant(b))
}

func significant(number []byte) []byte {
	for len(number) > 0 && number[0] == '0' {
		number = number[1:]
	}
	end := len(number)
	if point := slices.Index(number, '.'); point >= 0 {
		for end > point && (number[end-1] == '0' || end-1 == point) {
			end--
		}
	}
	return number[:end]
}

// Amount reads a quantity or a price. One that is missing or malformed is zero.
func Amount(value []byte) decimal.Decimal {
	number, _ := fix.ParseDecimal(value)
	return number
}

// ResendAge returns how long before this send a resent message was first sent. Both times are on the
// sender's clock, which need not agree with the gateway's.
func ResendAge(m *fix.Message) (age time.Duration, known bool) {
	if !m.IsResent() {
		return 0, false
	}
	first, noFirst := fix.ParseTime(m.Get(fix.OrigSendingTime))
	again, noAgain := fix.ParseTime(m.Get(fix.SendingTime))
	if noFirst != nil || noAgain != nil {
		return 0, false
	}
	return min(max(again.Sub(first), 0), 365*24*time.Hour), true
}
