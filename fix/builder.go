package fix

import (
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/framing"
)

// Builder is a run of fields under construction. Like append, each method returns the longer run.
type Builder []byte

// Start begins a bare message in b's storage.
func (b Builder) Start(t Type) Builder { return b[:0].String(MsgType, string(t)) }

func (b Builder) tag(tag Tag) Builder {
	switch n := uint(tag); {
	case n >= 10 && n < 100:
		return append(b, '0'+byte(n/10), '0'+byte(n%10), '=')
	case n >= 100 && n < 1000:
		return append(b, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10), '=')
	default:
		return append(strconv.AppendInt(b, int64(tag), 10), '=')
	}
}

// Bytes adds a value as it is, even an empty one. It is for values read from another message.
func (b Builder) Bytes(tag Tag, value []byte) Builder {
	return append(append(b.tag(tag), value...), SOH)
}

// String adds a value unless it is empty. SOH becomes a space, so that text cannot add fields.
func (b Builder) String(tag Tag, value string) Builder {
	if value == "" {
		return b
	}
	if strings.IndexByte(value, SOH) >= 0 {
		value = strings.ReplaceAll(value, string(SOH), " ")
	}
	return append(append(b.tag(tag), value...), SOH)
}

// Char adds a one-character value.
func (b Builder) Char(tag Tag, value byte) Builder { return append(b.tag(tag), value, SOH) }

// Int adds a whole number.
func (b Builder) Int(tag Tag, value int) Builder {
	return append(strconv.AppendInt(b.tag(tag), int64(value), 10), SOH)
}

// Time adds a UTCTimestamp in milliseconds, which every version accepts.
func (b Builder) Time(tag Tag, value time.Time) Builder {
	value = value.UTC() // AppendFormat would take three times as long, twice for each order
	year, month, day := value.Date()
	hour, minute, second := value.Clock()
	b = append(b.tag(tag).digits(year, 4).digits(int(month), 2).digits(day, 2), '-')
	b = append(append(b.digits(hour, 2), ':').digits(minute, 2), ':')
	return append(append(b.digits(second, 2), '.').digits(value.Nanosecond()/1e6, 3), SOH)
}

// digits adds the last so many digits of a number that is not negative.
func (b Builder) digits(n, width int) Builder {
	b = append(b, "0000"[:width]...)
	for i := len(b) - 1; i >= len(b)-width; i-- {
		b[i] += byte(n % 10)
		n /= 10
	}
	return b
}

// Copy adds those of the given fields that keep selects. It drops a length that its data does not
// follow, which could otherwise come to stand before that data and make it swallow other fields.
func (b Builder) Copy(fields []byte, keep func(Tag) bool) Builder {
	s := scanner{raw: fields}
	for s.pos < len(fields) {
		start := s.pos
		if tag, _, _ := s.next(); tag != 0 && keep(tag) && !s.strayLength() {
			b = append(b, fields[start:s.pos]...)
		}
	}
	return b
}

// Echo adds the values that m has for the given tags, leaving out empty ones.
func (b Builder) Echo(m *Message, tags ...Tag) Builder {
	for _, tag := range tags {
		if value := m.Get(tag); len(value) > 0 {
			b = b.Bytes(tag, value)
		}
	}
	return b
}

// Frame adds a whole frame: the given bare message between BeginString, BodyLength and CheckSum.
func (b Builder) Frame(v Version, bare []byte) Builder { return framing.Append(b, string(v), bare) }

// Pipes turns a message written with | between its fields into the real thing.
func Pipes(text string) []byte {
	return []byte(strings.ReplaceAll(strings.TrimSuffix(text, "|")+"|", "|", string(SOH)))
}
