package fixlog

import (
	"bytes"

	"github.com/sluice/sluice/fix"
)

// Field is a tag as it stands in a message: between SOH and "=".
type Field string

// The fields that readers of logs peek at.
const (
	ClOrdID             Field = "\x0111="
	MsgSeqNum           Field = "\x0134="
	MsgType             Field = "\x0135="
	OrderID             Field = "\x0137="
	OrdStatus           Field = "\x0139="
	OrigClOrdID         Field = "\x0141="
	RefSeqNum           Field = "\x0145="
	SenderCompID        Field = "\x0149="
	SendingTime         Field = "\x0152="
	Symbol              Field = "\x0155="
	TargetCompID        Field = "\x0156="
	BusinessRejectRefID Field = "\x01379="
)

// Cut returns the field's first value in a message, and what follows that.
func (f Field) Cut(message []byte) (value, rest []byte) {
	_, rest, _ = bytes.Cut(message, []byte(f))
	end := max(bytes.IndexByte(rest, fix.SOH), 0)
	return rest[:end], rest[end:]
}

// In returns the field's value in a message far more quickly than a parse, which a day's logs need. A data
// field that precedes the real one could mislead it.
func (f Field) In(message []byte) []byte {
	value, _ := f.Cut(message)
	return value
}

// Peek returns the value of one of the message's fields, as Field.In does.
func (m *Message) Peek(f Field) []byte { return f.In(m.Raw) }
