package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
)

// Grammar is a venue's tables of the messages that it takes.
type Grammar struct {
	Messages map[fix.Type]Layout
	// Closed makes a tag that the tables lack a fault.
	Closed bool
	// Header lists the header and trailer tags of a closed grammar. Nil means the standard ones.
	Header []fix.Tag
}

// Layout is the table of one message, or of one entry of a repeating group.
type Layout struct {
	Fields []Field
	Others []fix.Tag // optional fields whose values are not checked
	Nested []fix.Tag // fields of inner groups, which may repeat and are not checked
	Group  *Group
}

// Group is a repeating group. The first of its entry's Fields starts each entry.
type Group struct {
	Count fix.Tag
	Entry Layout
}

// Field is one row of a table.
type Field struct {
	tag      fix.Tag
	required bool
	values   []string
	form     func([]byte) bool
}

// Required is a field that must be there.
func Required(tag fix.Tag) Field { return Field{tag: tag, required: true} }

// Optional is a field that may be there.
func Optional(tag fix.Tag) Field { return Field{tag: tag} }

// OneOf limits the field to the values in a list with spaces between them.
func (f Field) OneOf(values string) Field {
	f.values = strings.Fields(values)
	return f
}

// Form limits the field to the values that valid accepts.
func (f Field) Form(valid func([]byte) bool) Field {
	f.form = valid
	return f
}

// IsTime is the Form of a UTCTimestamp.
func IsTime(value []byte) bool {
	_, err := fix.ParseTime(value)
	return err == nil
}

// Reason is a value of SessionRejectReason(373).
type Reason int

// The faults that a message can have.
const (
	Missing        Reason = 1
	Undefined      Reason = 2
	Empty          Reason = 4
	BadValue       Reason = 5
	BadForm        Reason = 6
	BadSendingTime Reason = 10
	BadType        Reason = 11
	Repeated       Reason = 13
	GroupOrder     Reason = 15
	GroupCount     Reason = 16
)

var problems = map[Reason]string{
	Missing:        "is missing",
	Undefined:      "is not defined for this message type",
	Empty:          "has no value",
	BadValue:       "has a value that is not allowed",
	BadForm:        "has the wrong format",
	BadSendingTime: "is too far from the server's time",
	BadType:        "names an unsupported message type",
	Repeated:       "appears more than once",
	GroupOrder:     "is out of order in its repeating group",
	GroupCount:     "does not match the number of entries",
}

// Fault is what is wrong with a message.
type Fault struct {
	Tag    fix.Tag
	Reason Reason
}

func (f *Fault) Error() string { return fmt.Sprintf("Tag %d %s", f.Tag, problems[f.Reason]) }

// Append adds RefTagID(371) and SessionRejectReason(373).
func (f *Fault) Append(b fix.Builder) fix.Builder {
	const refTagID fix.Tag = 371
	return b.Int(refTagID, int(f.Tag)).Int(fix.SessionRejectReason, int(f.Reason))
}

// Need returns a fault for the first of the tags that m lacks, or nil.
func Need(m *fix.Message, tags ...fix.Tag) *Fault {
	for _, tag := range tags {
		if m.Get(tag) == nil {
			return &Fault{tag, Missing}
		}
	}
	return nil
}

// NeedOne returns a fault unless m has at least one of the tags.
func NeedOne(m *fix.Message, tags ...fix.Tag) *Fault {
	if slices.ContainsFunc(tags, func(tag fix.Tag) bool { return m.Get(tag) != nil }) {
		return nil
	}
	return &Fault{tags[0], Missing}
}

// Check returns the first fault of m or else the entries of its group, each as a message.
func (g Grammar) Check(m *fix.Message) (entries []*fix.Message, fault *Fault) {
	layout, known := g.Messages[m.Type()]
	if !known {
		return nil, &Fault{fix.MsgType, BadType}
	}
	if layout.Group != nil {
		m, entries, fault = layout.Group.split(m)
		if fault != nil {
			return nil, fault
		}
	}
	if fault := g.check(layout, m); fault != nil {
		return nil, fault
	}
	for _, entry := range entries {
		if fault := g.check(layout.Group.Entry, entry); fault != nil {
			return nil, fault
		}
	}
	return entries, nil
}

func (g Grammar) check(l Layout, m *fix.Message) *Fault {
	seen := make([]fix.Tag, 0, 32)
	for tag, value := range m.Fields() {
		switch defined := l.defines(tag) || g.inHeader(tag); {
		case !defined && g.Closed:
			return &Fault{tag, Undefined}
		case len(value) == 0:
			return &Fault{tag, Empty}
		case !defined, slices.Contains(l.Nested, tag):
		case slices.Contains(seen, tag):
			return &Fault{tag, Repeated}
		default:
			seen = append(seen, tag)
		}
	}
	for _, f := range l.Fields {
		switch value := m.Get(f.tag); {
		case value == nil && f.required:
			return &Fault{f.tag, Missing}
		case value == nil:
		case f.values != nil && !slices.Contains(f.values, string(value)):
			return &Fault{f.tag, BadValue}
		case f.form != nil && !f.form(value):
			return &Fault{f.tag, BadForm}
		}
	}
	return nil
}

func (g Grammar) inHeader(tag fix.Tag) bool {
	if g.Header == nil {
		return tag.IsHeader()
	}
	return slices.Contains(g.Header, tag)
}

func (l Layout) defines(tag fix.Tag) bool {
	inFields := slices.ContainsFunc(l.Fields, func(f Field) bool { return f.tag == tag })
	return inFields || slices.Contains(l.Others, tag) || slices.Contains(l.Nested, tag)
}

// split takes the group out of m. It ends at the first field that is not one of an entry.
func (g *Group) split(m *fix.Message) (rest *fix.Message, entries []*fix.Message, fault *Fault) {
	var outside fix.Builder
	var inside []fix.Builder
	inGroup := false
	for tag, value := range m.Fields() {
		switch {
		case !inGroup || !g.Entry.defines(tag):
			outside = outside.Bytes(tag, value)
			inGroup = tag == g.Count
		case tag == g.Entry.Fields[0].tag:
			inside = append(inside, fix.Builder{}.Start(m.Type()).Bytes(tag, value))
		case len(inside) == 0:
			return nil, nil, &Fault{tag, GroupOrder}
		default:
			last := &inside[len(inside)-1]
			*last = last.Bytes(tag, value)
		}
	}
	if count, _ := m.Int(g.Count); count != len(inside) {
		return nil, nil, &Fault{g.Count, GroupCount}
	}
	for _, entry := range inside {
		entries = append(entries, parsed(entry))
	}
	return parsed(outside), entries, nil
}

func parsed(fields fix.Builder) *fix.Message {
	m := new(fix.Message)
	_ = m.Parse(fields) // each of them has been parsed before
	return m
}
