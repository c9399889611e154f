// Package fix reads and writes single FIX messages without taking them apart, so that a body can
// be forwarded byte for byte, repeating groups and all.
//
// A message is either a frame, from BeginString(8) to CheckSum(10), or bare: MsgType(35), any
// header fields, then the body. Sessions exchange frames; everything behind them can use either.
package fix

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/sluice/sluice/internal/framing"
)

// SOH ends every field.
const SOH = '\x01'

const slotCount = 40

// indexed lists the tags that Get finds without a scan.
var indexed = [slotCount - 1]Tag{
	BeginString, BodyLength, CheckSum, MsgType, MsgSeqNum, SenderCompID, TargetCompID, SendingTime,
	PossDupFlag, PossResend, OrigSendingTime, ClOrdID, OrigClOrdID, OrderID, ListID, Account, Symbol,
	Side, OrderQty, CashOrderQty, OrdType, Price, StopPx, TimeInForce, OrdStatus, ExecType, Text,
	ThrottleInst, ContractMultiplier, CumQty, ExecTransType,
	ExecID, ExecRefID, LastQty, LastPx, AvgPx, LeavesQty, MultiLegReportingType, SecurityID,
}

// slots maps a tag to its place in indexed, plus one.
var slots = func() (table [tableSize]uint8) {
	for i, tag := range indexed {
		table[tag] = uint8(i + 1)
	}
	return table
}()

func (t Tag) slot() uint8 {
	if uint(t) < tableSize {
		return slots[t]
	}
	return 0
}

type span struct{ from, to int32 }

// Message is a read-only view of one message's bytes. It is large: pass it by pointer, and reuse
// it by calling Parse again.
type Message struct {
	raw            []byte
	body           span
	seen, repeated uint64 // by slot
	traits         trait  // of all its tags together
	irregular      bool   // has a malformed field, or header fields inside the body
	msgType        Type
	values         [slotCount]span
}

// Parse points m at raw, which must not change while m is in use. It checks the syntax of the
// fields, not BodyLength or CheckSum. After an error m still shows every well-formed field.
func (m *Message) Parse(raw []byte) (err error) {
	var (
		body           span
		seen, repeated uint64
		all            trait
		irregular      bool
	)
	s := scanner{raw: raw}
	for s.pos < len(raw) {
		start := s.pos
		tag, from, to := s.next()
		if tag == 0 {
			irregular = true
			if err == nil {
				err = fmt.Errorf("malformed field at byte %d: not tag=value, or not the length announced", start)
			}
			continue
		}
		is := tag.traits()
		all |= is
		if slot := tag.slot(); slot != 0 {
			bit := uint64(1) << (slot % 64)
			if seen&bit == 0 {
				seen |= bit
				m.values[slot] = span{int32(from), int32(to)}
			} else {
				repeated |= bit
				if is&header != 0 && err == nil {
					err = fmt.Errorf("header tag %d appears twice", tag)
				}
			}
		}
		switch {
		case is&header != 0:
			irregular = irregular || body.to != 0 && is&trailer == 0
		case body.to == 0:
			body = span{int32(start), int32(s.pos)}
		default:
			irregular = irregular || int(body.to) != start
			body.to = int32(s.pos)
		}
	}
	m.raw = raw
	m.body = body
	m.seen = seen
	m.repeated = repeated
	m.traits = all
	m.irregular = irregular
	m.msgType = Type(m.Get(MsgType))
	if err == nil && m.msgType == "" {
		err = errors.New("MsgType(35) is missing")
	}
	return err
}

// Bytes returns what was parsed.
func (m *Message) Bytes() []byte { return m.raw }

// String shows the message with secrets masked and pipes between fields.
func (m *Message) String() string {
	return strings.ReplaceAll(string(m.AppendMasked(nil)), string(SOH), "|")
}

// Type returns MsgType(35).
func (m *Message) Type() Type { return m.msgType }

// Get returns the first value of tag, or nil.
func (m *Message) Get(tag Tag) []byte {
	if slot := tag.slot(); slot != 0 {
		if m.seen&(1<<(slot%64)) == 0 {
			return nil
		}
		v := m.values[slot]
		return m.raw[v.from:v.to:v.to]
	}
	return Find(m.raw, tag)
}

// Is reports whether tag has the given value.
func (m *Message) Is(tag Tag, value string) bool { return string(m.Get(tag)) == value }

// Char returns the value of a one-character field, or 0.
func (m *Message) Char(tag Tag) byte {
	if v := m.Get(tag); len(v) == 1 {
		return v[0]
	}
	return 0
}

// Int returns the value of tag if it is a whole number without a sign.
func (m *Message) Int(tag Tag) (int, bool) { return parseInt(m.Get(tag)) }

// Repeats reports whether one of the order fields that Get indexes appears more than once.
func (m *Message) Repeats(tag Tag) bool { return m.repeated&(1<<tag.slot()) != 0 }

// IsResent reports whether the sender marked the message as a possible duplicate.
func (m *Message) IsResent() bool { return m.Char(PossDupFlag) == 'Y' || m.Char(PossResend) == 'Y' }

// IsPlain reports whether any parser that splits on SOH reads the message as this one does.
func (m *Message) IsPlain() bool { return m.traits&dataLength == 0 && !m.irregular }

// Fields yields every well-formed field in order.
func (m *Message) Fields() iter.Seq2[Tag, []byte] { return Fields(m.raw) }

// Body returns the fields between header and trailer. Use it on messages from AppendBare, or on
// plain ones: in others it may hold stray header fields.
func (m *Message) Body() []byte { return m.raw[m.body.from:m.body.to] }

// AppendBare appends what travels on to the next session: MsgType, routing fields and the body.
func (m *Message) AppendBare(b Builder) Builder {
	b = b.Bytes(MsgType, m.Get(MsgType))
	if m.traits&routing != 0 {
		b = b.Copy(m.raw, Tag.IsRouting)
	}
	if m.irregular {
		return b.Copy(m.raw, func(t Tag) bool { return !t.IsHeader() })
	}
	return append(b, m.Body()...)
}

// AppendMasked appends the message with each byte of its secrets overwritten, so that lengths
// still hold. On a Logon every field outside the session protocol counts as a secret, since venues
// put keys in tags of their own.
func (m *Message) AppendMasked(b []byte) []byte {
	start := len(b)
	b = append(b, m.raw...)
	logon := m.Type() == Logon
	if !logon && m.IsPlain() && !m.HasPassword() {
		return b
	}
	masked := false
	s := scanner{raw: m.raw}
	for s.pos < len(m.raw) {
		tag, from, to := s.next()
		if tag == 0 || tag.IsSecret() || logon && !tag.IsHeader() && !tag.has(dataLength) && !publicOnLogon(tag) {
			copy(b[start+from:], bytes.Repeat([]byte{'*'}, to-from))
			masked = true
		}
	}
	if masked {
		// The true sum would tell something of the secret, and readers would count it as damage.
		framing.SetCheckSum(b[start:])
	}
	return b
}

// HasPassword reports whether a well-formed field holds a password or a signature.
func (m *Message) HasPassword() bool { return m.traits&secret != 0 }

// HasText reports whether a well-formed field holds free text.
func (m *Message) HasText() bool { return m.traits&freeText != 0 }

func publicOnLogon(tag Tag) bool {
	switch tag {
	case EncryptMethod, HeartBtInt, ResetSeqNumFlag, DefaultApplVerID, NextExpectedMsgSeqNum:
		return true
	default:
		return false
	}
}
