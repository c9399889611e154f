package profile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quickfixgo/quickfix/datadictionary"

	"github.com/sluice/sluice/fix"
)

// Where the gateway's own requests carry what it knows itself.
var (
	inCancel = map[fix.Tag]string{fix.ClOrdID: ownID, fix.OrigClOrdID: clOrdID, fix.OrderID: orderID, fix.TransactTime: now}
	inStatus = map[fix.Tag]string{fix.ClOrdID: clOrdID, fix.OrderID: orderID, fix.TransactTime: now}
)

// dictionary is a venue's QuickFIX dictionary, with the values that the profile gives.
type dictionary struct {
	*datadictionary.DataDictionary
	constants map[fix.Tag]string
}

// takeDictionary makes the gateway's own messages from a QuickFIX dictionary, except those that own spells out.
func (p *Profile) takeDictionary(path string, own *Profile) error {
	parsed, err := datadictionary.Parse(path)
	if err != nil {
		return fmt.Errorf("dictionary: %w", err)
	}
	d := dictionary{parsed, own.Constants.Values}
	if d.Messages[string(fix.NewOrderSingle)] == nil {
		return errors.New("dictionary: it has no NewOrderSingle; under FIXT.1.1, give that of the application messages")
	}
	var faults []error
	derive := func(given Template, t fix.Type, known map[fix.Tag]string, usual []fix.Tag) Template {
		if given.Type != "" {
			return given
		}
		made, err := d.template(t, known, usual)
		faults = append(faults, err)
		return made
	}
	p.Own.Cancel = derive(own.Own.Cancel, fix.OrderCancelRequest, inCancel, p.Own.Cancel.Copied())
	p.Own.Status = derive(own.Own.Status, fix.OrderStatusRequest, inStatus, p.Own.Status.Copied())
	p.Rejects = map[fix.Type]Template{}
	for _, t := range []fix.Type{fix.ExecutionReport, fix.OrderCancelReject} {
		p.Rejects[t] = derive(own.Rejects[t], t, map[fix.Tag]string{fix.TransactTime: now}, inRejects[t])
	}
	return errors.Join(faults...)
}

// template returns a message with the usual fields that the venue allows, and all that it requires. It is
// empty if the venue has no such message.
func (d dictionary) template(t fix.Type, known map[fix.Tag]string, usual []fix.Tag) (Template, error) {
	message := d.Messages[string(t)]
	if message == nil {
		return Template{}, nil
	}
	made := Template{Type: t}
	for _, def := range fieldsOf(message.Parts) {
		tag := fix.Tag(def.Tag())
		_, isRequired := message.RequiredTags[def.Tag()]
		_, isInOrders := d.Messages[string(fix.NewOrderSingle)].Tags[def.Tag()]
		switch {
		case d.constants[tag] != "":
			made.add(field{tag: tag, value: d.constants[tag]})
		case known[tag] != "":
			made.add(field{tag: tag, value: known[tag]})
		case slices.Contains(usual, tag), isRequired && isInOrders:
			made.addCopy(def)
		case isRequired:
			return made, fmt.Errorf("dictionary: %s requires %s(%d), which no order has: give its value in constants", message.Name, def.Name(), tag)
		}
	}
	return made, nil
}

// addCopy has a field copied, or a group with all its members.
func (t *Template) addCopy(def *datadictionary.FieldDef) {
	t.add(field{tag: fix.Tag(def.Tag())})
	for _, member := range def.Fields {
		t.addCopy(member)
	}
}

// fieldsOf returns the fields and groups of a message in their order, with its components spelled out.
func fieldsOf(parts []datadictionary.MessagePart) (fields []*datadictionary.FieldDef) {
	for _, part := range parts {
		switch part := part.(type) {
		case *datadictionary.FieldDef:
			fields = append(fields, part)
		case datadictionary.Component:
			fields = append(fields, part.Fields()...)
		}
	}
	return fields
}
