package dialect

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
)

const (
	quoteStatus     fix.Tag = 297
	quoteCancelType fix.Tag = 298
	quoteMsgID      fix.Tag = 1166
)

// RestsAsQuote reports whether t leaves quotes at the venue: a Quote(S) or MassQuote(i).
func RestsAsQuote(t fix.Type) bool { return t == "S" || t == "i" }

// QuoteScope is which of a session's quotes a request cancels.
type QuoteScope uint8

// SomeQuotes stands for any scope that the gateway cannot follow, such as a security type or an underlying.
const (
	NoQuotes QuoteScope = iota
	NamedQuote
	QuotesOfSymbols
	SomeQuotes
	AllQuotes
)

// QuoteScopeOf reads a bare request. Before FIX 5.0 every QuoteCancel has a QuoteID, so that alone does not narrow it.
func QuoteScopeOf(t fix.Type, message []byte) QuoteScope {
	if t != quoteCancel {
		return NoQuotes
	}
	hasID := len(fix.Find(message, quoteID)) > 0
	switch cancelType := string(fix.Find(message, quoteCancelType)); {
	case hasID && (cancelType == "" || cancelType == "5"):
		return NamedQuote
	case cancelType == "1":
		return QuotesOfSymbols
	case cancelType == "" || cancelType == "4":
		return AllQuotes
	default:
		return SomeQuotes
	}
}

// CanCancelAllQuotes reports whether the venue has a message that cancels all quotes of this session and no others.
func (d *Dialect) CanCancelAllQuotes() bool { return d.profile.Own.QuoteCancel.Type != "" }

// CancelAllQuotes returns a new such message.
func (d *Dialect) CancelAllQuotes() []byte { return d.write(d.profile.Own.QuoteCancel) }

// SentQuoteCancel is how an answer can name a QuoteCancel.
type SentQuoteCancel struct {
	id  string
	seq int
}

// NameQuoteCancel takes a bare QuoteCancel, and the MsgSeqNum under which it left.
func NameQuoteCancel(message []byte, seq int) SentQuoteCancel {
	return SentQuoteCancel{cmp.Or(string(fix.Find(message, quoteMsgID)), string(fix.Find(message, quoteID))), seq}
}

// Verdict is what a report says of a request.
type Verdict uint8

// The verdicts.
const (
	NoVerdict Verdict = iota
	Done
	Refused
)

// VerdictOn returns what a report says of a cancel of all quotes.
func (d *Dialect) VerdictOn(cancel SentQuoteCancel, r *Report) Verdict {
	const accepted, rejected = "0", "5"
	gone := []string{"4", "6", "9", "17"} // all cancelled, removed, not found, cancelled
	m := r.Message
	hasID := cancel.id != "" && (r.ClOrdID == cancel.id || m.Is(quoteID, cancel.id) || m.Is(quoteMsgID, cancel.id))
	switch status := string(m.Get(quoteStatus)); {
	case r.Form == Reject && (hasID || m.Is(fix.RefSeqNum, strconv.Itoa(cancel.seq))):
		return Refused
	case r.Form != OtherReport || !hasID:
		return NoVerdict
	case status == rejected, m.Is(fix.MassCancelResponse, "0"):
		return Refused
	case slices.Contains(gone, status), m.Type() == fix.OrderMassCancelReport:
		return Done
	case status == accepted && d.IsOwnID(cancel.id): // a strategy's ID may also be that of a quote
		return Done
	default:
		return NoVerdict
	}
}
