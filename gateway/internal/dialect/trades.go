package dialect

import (
	"bytes"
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

// A Total names no trade: it only says how much of the order has been filled.
const (
	Total TradeKind = iota
	Fill
	Bust
	Correct
)

// Trade is what a report says of its order's trades. Quantities are without their sign.
type Trade struct {
	Kind          TradeKind
	ExecID, RefID string          // RefID is the ExecID that is busted or corrected
	Qty, Price    decimal.Decimal // of the trade; zero if they are not given
	AvgPrice      decimal.Decimal // of the order; likewise
	CumQty        decimal.NullDecimal

	IsCopy   bool          // PossResend(97): it may have come before, under another MsgSeqNum
	IsResent bool          // it is a copy, or has PossDupFlag(43)
	Age      time.Duration // how long ago the venue first sent it
}

// Trade reads what a report says of trades, if it says anything.
func (r *Report) Trade() (t Trade, ok bool) {
	const execRefID, multiLegReportingType, ofOneLeg = 19, 442, "2"
	m := r.Message
	if r.Form != Execution || r.IsRefusal {
		return t, false
	}
	t.Kind = r.tradeKind()
	if t.Kind == Total && isZero(m.Get(fix.CumQty)) || m.Is(multiLegReportingType, ofOneLeg) {
		return t, false
	}
	if t.Kind != Total {
		t.ExecID = string(m.Get(fix.ExecID))
		t.RefID = string(m.Get(execRefID))
		t.Qty = Amount(m.Get(fix.LastQty)).Abs()
	}
	t.Price = Amount(m.Get(fix.LastPx))
	if t.Price.IsZero() {
		t.AvgPrice = Amount(m.Get(fix.AvgPx))
	}
	if filled, err := fix.ParseDecimal(m.Get(fix.CumQty)); err == nil {
		t.CumQty = decimal.NewNullDecimal(filled.Abs())
	}
	t.IsCopy = m.Char(fix.PossResend) == 'Y'
	t.IsResent = m.IsResent()
	t.Age, _ = ResendAge(m)
	return t, true
}

// tradeKind knows the forms of FIX 4.2, with ExecTransType(20), and the later ones.
func (r *Report) tradeKind() TradeKind {
	const partialFill, fill, trade, tradeCorrect, tradeCancel = '1', '2', 'F', 'G', 'H' // ExecType(150)
	const transCancel, transCorrect = '1', '2'                                          // ExecTransType(20)
	execType := r.Message.Char(fix.ExecType)
	transType := r.Message.Char(fix.ExecTransType)
	isOfTrade := execType == partialFill || execType == fill || execType == trade || execType == 0
	switch {
	case r.Exec == StatusAnswer:
		return Total
	case execType == tradeCancel, transType == transCancel:
		return Bust
	case execType == tradeCorrect, transType == transCorrect:
		return Correct
	case isOfTrade && !isZero(r.Message.Get(fix.LastQty)):
		return Fill
	default:
		return Total
	}
}

func isZero(number []byte) bool { return len(bytes.Trim(number, "0.")) == 0 }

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
