package dialect

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// What any venue means by these words in a reject.
var (
	timeoutWords  = words("timeout", "timed out", "time out", "time-out", "timed-out", "timed_out", "deadline exceeded", "status unknown")
	throttleWords = words("rate limit", "rate-limit", "rate_limit", "ratelimit", "throttl", "too many requests")
)

func words(texts ...string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

func hasAny(lower []byte, words [][]byte) bool {
	return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(lower, word) })
}

func alarmingWords(p *profile.Profile, throttleText []byte) [][]byte {
	all := slices.Concat(timeoutWords, throttleWords)
	for _, match := range slices.Concat(p.Answers.Gone, p.Answers.Unknown, p.Answers.Throttled) {
		all = append(all, words(match.Words()...)...)
	}
	if len(throttleText) > 0 {
		all = append(all, throttleText)
	}
	return all
}

// MayBeEchoed reports whether a text of a request would give a reject a meaning, if that repeated it.
func (d *Dialect) MayBeEchoed(text []byte) bool {
	return len(text) > 0 && hasAny(bytes.ToLower(text), d.alarming)
}

// Explain works out why the venue refuses a request. What its Text(58) only repeats of the report's other
// fields, or of the given texts of the request, means nothing.
func (d *Dialect) Explain(r *Report, echoes ...string) {
	const firstThrottle, lastThrottle = 8, 10 // BusinessRejectReason(380)
	m := r.Message
	answers := &d.profile.Answers
	text := d.ownWords(m, echoes)
	get := func(tag fix.Tag) []byte {
		if tag == fix.Text {
			return text
		}
		return m.Get(tag)
	}
	lower := bytes.ToLower(text)
	code, _ := m.Int(fix.BusinessRejectReason)
	switch {
	case holds(answers.Unknown, get), r.Form == Reject && hasAny(lower, timeoutWords):
		r.Reason = OutcomeUnknown
	case holds(answers.Throttled, get), len(d.throttleText) > 0 && bytes.Contains(lower, d.throttleText),
		r.IsRefusal && hasAny(lower, throttleWords), r.Form == Reject && code >= firstThrottle && code <= lastThrottle:
		r.Reason = Throttled
	case !r.IsRefusal:
	case holds(answers.Gone, get), r.deniesOrder():
		r.Reason = UnknownOrder
	case holds(answers.Unsupported, get):
		r.Reason = UnsupportedType
	}
}

// ownWords returns a message's Text(58) without what it echoes.
func (d *Dialect) ownWords(m *fix.Message, echoes []string) []byte {
	text := m.Get(fix.Text)
	if !d.MayBeEchoed(text) {
		return text
	}
	strike := func(echo []byte) {
		if d.MayBeEchoed(echo) {
			text = bytes.ReplaceAll(bytes.ToLower(text), bytes.ToLower(echo), []byte(" "))
		}
	}
	for _, echo := range echoes {
		strike([]byte(echo))
	}
	for _, tag := range []fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.BusinessRejectRefID, fix.Symbol, fix.Account, d.ListTag()} {
		strike(m.Get(tag))
	}
	return text
}

func holds(matches []profile.Match, get func(fix.Tag) []byte) bool {
	return slices.ContainsFunc(matches, func(m profile.Match) bool { return m.Holds(get) })
}

// deniesOrder reports whether a refusing status answer says that the venue has no such order.
func (r *Report) deniesOrder() bool {
	const unknownOrder = "5" // OrdRejReason(103)
	reason := r.Message.Get(fix.OrdRejReason)
	return r.Exec == StatusAnswer && (reason == nil || string(reason) == unknownOrder)
}
