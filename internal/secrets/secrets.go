// Package secrets recognises the gateway's own passwords, keys and signatures where a peer quotes
// them, and overwrites each byte with a star. Lengths stay as they were, so a frame stays a frame.
package secrets

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// A value shorter than these could turn up by chance.
const (
	distinctPassword = 6
	distinctValue    = 8
)

// kind says how readily a secret is masked.
type kind uint8

const (
	password   kind = iota // or a key, or a signature
	credential             // what a signer adds that may also have honest uses: a user name, a number or a flag
	configured             // a Logon field from the configuration, such as an account
)

type secret struct {
	kind  kind
	value []byte
	tag   fix.Tag // of the Logon field that carried it, or 0
	label []byte  // that field's "tag="
}

// known is the secrets at one moment.
type known struct {
	all     []secret // longest first
	onLogon []secret // those of them that have a tag
}

// fitting returns the secrets that are no longer than a value.
func (k *known) fitting(value []byte) []secret {
	first, _ := slices.BinarySearchFunc(k.all, len(value), func(s secret, size int) int { return size - len(s.value) })
	return k.all[first:]
}

// Set is the secrets that are known. The zero value is empty, and it is safe for concurrent use.
type Set struct {
	published atomic.Pointer[known]

	mu        sync.Mutex
	passwords []secret
	logons    map[string][2][]secret // by session: those of its last two Logons
}

// AddPassword adds a password for good.
func (s *Set) AddPassword(value string) {
	if value == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.passwords, func(known secret) bool { return string(known.value) == value }) {
		return
	}
	s.passwords = append(s.passwords, secret{kind: password, value: []byte(value)})
	s.publish()
}

// AddLogon adds the fields that a signer put on a session's Logon. Those whose tags are keys of
// fromConfig are no credentials, and are masked only where the Logon itself is quoted.
func (s *Set) AddLogon(session string, fields []byte, fromConfig map[string]string) {
	const longestFlag = 3
	var added []secret
	for tag, value := range fix.Fields(slices.Clone(fields)) {
		number := strconv.Itoa(int(tag))
		next := secret{kind: credential, value: value, tag: tag, label: []byte(number + "=")}
		switch {
		case len(value) == 0 || tag == fix.RawDataLength:
			continue
		case tag.IsSecret():
			next.kind = password
		case fromConfig[number] != "":
			next.kind = configured
		case tag != fix.Username && len(value) > longestFlag && !fix.IsDecimal(value):
			next.kind = password
		}
		added = append(added, next)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logons == nil {
		s.logons = map[string][2][]secret{}
	}
	s.logons[session] = [2][]secret{added, s.logons[session][0]}
	s.publish()
}

func (s *Set) publish() {
	all := slices.Clone(s.passwords)
	for logons := range maps.Values(s.logons) {
		all = slices.Concat(all, logons[0], logons[1])
	}
	// Longest first, or a secret that is part of another would leave the rest of that one showing.
	slices.SortFunc(all, func(a, b secret) int {
		return cmp.Or(len(b.value)-len(a.value), bytes.Compare(a.value, b.value), cmp.Compare(a.tag, b.tag))
	})
	all = slices.CompactFunc(all, func(a, b secret) bool {
		return a.kind == b.kind && a.tag == b.tag && bytes.Equal(a.value, b.value)
	})
	onLogon := slices.DeleteFunc(slices.Clone(all), func(s secret) bool { return s.tag == 0 })
	s.published.Store(&known{all, onLogon})
}

// MaskText returns a text without the secrets.
func (s *Set) MaskText(text string) string {
	masked := []byte(text)
	if known := s.published.Load(); known != nil {
		known.maskText(masked)
	}
	return string(masked)
}

// MaskTexts masks the free text of a message, in place.
func (s *Set) MaskTexts(m *fix.Message) {
	if m.HasText() {
		s.mask(m, false)
	}
}

// MaskFields masks a message in place: its free text, and its other fields too, but for those that
// trading depends on.
func (s *Set) MaskFields(m *fix.Message) { s.mask(m, true) }

func (s *Set) mask(m *fix.Message, otherFields bool) {
	known := s.published.Load()
	if known == nil {
		return
	}
	isSession := m.Type().IsSession()
	changed := false
	for tag, value := range m.Fields() {
		switch {
		case tag.IsText():
			changed = known.maskText(value) || changed
		case otherFields && !isEssential(tag):
			changed = known.maskField(tag, value, isSession) || changed
		case otherFields && tag == fix.BusinessRejectRefID: // of a message without an ID, a venue may quote anything
			changed = known.maskDistinct(value, isPassword) || changed
		}
	}
	if changed {
		framing.SetCheckSum(m.Bytes()) // the true sum would tell something of the secret
	}
}

// isEssential reports whether a field runs the session, or names or describes an order. An account
// may well equal a user name, and to mask it would falsify a report.
func isEssential(tag fix.Tag) bool {
	const clientID, secondaryOrderID, partyID, secondaryClOrdID = 109, 198, 448, 526
	switch tag {
	case fix.ClOrdID, fix.OrigClOrdID, fix.OrderID, fix.ListID, fix.ExecID, fix.BusinessRejectRefID,
		secondaryOrderID, secondaryClOrdID, fix.Account, clientID, partyID, fix.Symbol, fix.SecurityID,
		fix.Side, fix.OrderQty, fix.Price, fix.ExecType, fix.OrdStatus, fix.LeavesQty, fix.CumQty, fix.AvgPx,
		fix.TransactTime, fix.NextExpectedMsgSeqNum:
		return true
	default:
		return tag.IsHeader()
	}
}

func isPassword(s secret) bool { return s.kind == password }

// maskDistinct masks, within a value, those of some secrets that are too long to stand there by chance.
func (k *known) maskDistinct(value []byte, isSecret func(secret) bool) (changed bool) {
	for _, s := range k.fitting(value) {
		if isSecret(s) && len(s.value) >= distinctValue {
			changed = maskEach(value, s.value, false) || changed
		}
	}
	return changed
}

// maskField masks a field that is not free text, though a venue may use it as such.
func (k *known) maskField(tag fix.Tag, value []byte, inSessionMessage bool) (changed bool) {
	for i := range k.onLogon {
		if s := &k.onLogon[i]; s.tag == tag && bytes.Equal(value, s.value) && (s.kind != configured || inSessionMessage) {
			stars(value)
			return true
		}
	}
	if len(value) < distinctValue || fix.IsDecimal(value) {
		return false
	}
	return k.maskDistinct(value, func(s secret) bool { return isPassword(s) || s.kind == credential && len(value) > len(s.value) })
}

func (k *known) maskText(text []byte) (changed bool) {
	for _, s := range k.fitting(text) {
		switch {
		case s.kind == password:
			changed = maskEach(text, s.value, len(s.value) < distinctPassword) || changed
		case s.kind == credential && len(s.value) >= distinctValue:
			changed = maskEach(text, s.value, false) || changed
		}
	}
	for _, s := range k.onLogon {
		changed = maskLabelled(text, s) || changed
	}
	return changed
}

// maskEach masks each occurrence of value, or each that is a word of its own.
func maskEach(text, value []byte, wholeWord bool) (changed bool) {
	for from := 0; ; from++ {
		i := bytes.Index(text[from:], value)
		if i < 0 {
			return changed
		}
		from += i
		end := from + len(value)
		if !wholeWord || !isWordAt(text, from-1) && !isWordAt(text, end) {
			stars(text[from:end])
			changed = true
			from = end - 1
		}
	}
}

// maskLabelled masks what follows a secret's "tag=" in a quoted Logon. It does not compare that with
// the secret: the quote may be cut short, and to mask only a right beginning would let a strategy
// guess the secret byte by byte.
func maskLabelled(text []byte, s secret) (changed bool) {
	for from := 0; ; {
		i := bytes.Index(text[from:], s.label)
		if i < 0 {
			return changed
		}
		before := text[:from+i]
		from += i + len(s.label)
		value := text[from:min(from+len(s.value), len(text))]
		// After a digit this is the end of a longer tag, unless that digit ends an escaped SOH.
		isTag := len(before) == 0 || before[len(before)-1]-'0' > 9 || bytes.HasSuffix(before, []byte("01"))
		if isTag && (s.kind != configured || bytes.Equal(value, s.value)) {
			stars(value)
			changed = true
		}
	}
}

func isWordAt(text []byte, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	return text[i]-'0' <= 9 || (text[i]|0x20)-'a' < 26
}

func stars(b []byte) {
	for i := range b {
		b[i] = '*'
	}
}
