package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

// Template is a message that the gateway writes, such as "35=F|11={id}|41={cl_ord_id}|1028=N|55|54". A tag
// that stands alone is copied, and a field that has no value is left out.
type Template struct {
	Type  fix.Type // empty if there is no such message
	steps []step
}

// step writes one field, or copies several in the order in which they stand, which keeps a group whole.
type step struct {
	field
	copies []fix.Tag
}

// The placeholders.
const (
	ownID   = "{id}"
	clOrdID = "{cl_ord_id}"
	orderID = "{order_id}"
	now     = "{time}"
)

var placeholders = []string{ownID, clOrdID, orderID, now}

// Values are what fills in a Template.
type Values struct {
	ID               string // of the message itself
	ClOrdID, OrderID string // of its order
	Time             time.Time
	Fields           []byte // to copy from
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Template) UnmarshalText(text []byte) error {
	*t = Template{}
	fields, err := parseFields(text, "35=F|11={id}|1028=N|55", "=", "")
	if len(fields) == 0 {
		return err
	}
	if fields[0].tag != fix.MsgType || fields[0].value == "" {
		return errors.New("a message starts with its type, such as 35=F")
	}
	t.Type = fix.Type(fields[0].value)
	for _, f := range fields[1:] {
		switch {
		case f.tag.IsHeader():
			return fmt.Errorf("tag %d belongs to the header, which the gateway writes itself", f.tag)
		case f.tag.IsSecret():
			return fmt.Errorf("tag %d holds a secret, and secrets stay out of profiles", f.tag)
		case strings.ContainsAny(f.value, "{}") && !slices.Contains(placeholders, f.value):
			return fmt.Errorf("%.40q is not one of %q", f.value, placeholders)
		}
		t.add(f)
	}
	return nil
}

func (t *Template) add(f field) {
	last := len(t.steps) - 1
	switch {
	case f.value != "":
		t.steps = append(t.steps, step{field: f})
	case last >= 0 && t.steps[last].copies != nil:
		t.steps[last].copies = append(t.steps[last].copies, f.tag)
	default:
		t.steps = append(t.steps, step{copies: []fix.Tag{f.tag}})
	}
}

// Copied returns the tags that the template copies.
func (t Template) Copied() (tags []fix.Tag) {
	for _, s := range t.steps {
		tags = append(tags, s.copies...)
	}
	return tags
}

// Value returns what the template gives for a tag.
func (t Template) Value(tag fix.Tag) string {
	if i := slices.IndexFunc(t.steps, func(s step) bool { return s.tag == tag }); i >= 0 {
		return t.steps[i].value
	}
	return ""
}

// HasOwnID reports whether the message needs an ID of its own.
func (t Template) HasOwnID() bool { return t.uses(ownID) }

func (t Template) uses(placeholder string) bool {
	return slices.ContainsFunc(t.steps, func(s step) bool { return s.value == placeholder })
}

// Write makes the bare message in b's storage. Header fields that travel with a message are always copied.
func (t Template) Write(b fix.Builder, v Values) fix.Builder {
	b = b.Start(t.Type).Copy(v.Fields, fix.Tag.IsRouting)
	for _, s := range t.steps {
		switch s.value {
		case "":
			b = b.Copy(v.Fields, func(tag fix.Tag) bool { return slices.Contains(s.copies, tag) })
		case ownID:
			b = b.String(s.tag, v.ID)
		case clOrdID:
			b = b.String(s.tag, v.ClOrdID)
		case orderID:
			b = b.String(s.tag, v.OrderID)
		case now:
			b = b.Time(s.tag, v.Time)
		default:
			b = b.String(s.tag, s.value)
		}
	}
	return b
}
