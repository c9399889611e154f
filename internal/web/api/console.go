package api

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// Console holds the calls of a gateway that answer with more than an error.
type Console interface {
	Send(ctx context.Context, strategy string, typed *fix.Message) (Exchange, error)
	AskForOrders(ctx context.Context, strategy string) (Exchange, error)
	Adopt(strategy string, reports []fix.Message, onlyCheck bool) ([]status.Adoption, error)
	SessionOf(strategy string) (Session, error)
}

// Call is one of them, with an answer of type A. It is posted as JSON to its Path, as an Action is.
type Call[A any] interface {
	Path() string
	Perform(context.Context, Console) (A, error)
}

// Exchange is a request, and the answers that came to it.
type Exchange struct {
	Request []byte   `json:"request"`
	Answers [][]byte `json:"answers"`
	Refused bool     `json:"refused"` // an answer rejects the request, in the venue's dialect
}

// Send submits a request in a strategy's name.
type Send struct {
	Strategy string `json:"strategy"`
	Message  string `json:"message"` // with pipes or SOH between its fields
}

// Path implements Call.
func (Send) Path() string { return "/control/send" }

// Perform implements Call.
func (s Send) Perform(ctx context.Context, c Console) (Exchange, error) {
	m, err := ParseTyped(s.Message)
	if err != nil {
		return Exchange{}, err
	}
	return c.Send(ctx, s.Strategy, m)
}

// ParseTyped reads a message that was typed, or pasted from a log. MsgType(35) may stand anywhere in it.
func ParseTyped(text string) (*fix.Message, error) {
	if at := strings.Index(text, " 8=FIX"); at >= 0 {
		text = text[at:] // after a log's timestamp
	}
	var msgType, rest string
	isSeparator := func(r rune) bool { return r == '|' || r == fix.SOH }
	for field := range strings.FieldsFuncSeq(text, isSeparator) {
		field = strings.TrimSpace(field)
		switch tag, value, _ := strings.Cut(field, "="); {
		case field == "":
		case value == "" || tag == "" || strings.Trim(tag, "0123456789") != "":
			return nil, fmt.Errorf("%q is not TAG=VALUE, with a number for the tag", field)
		case tag == "35" && msgType != "":
			return nil, errors.New("MsgType(35) comes twice: send one message at a time")
		case tag == "35":
			msgType = field + "|"
		default:
			rest += field + "|"
		}
	}
	if msgType == "" {
		return nil, errors.New(`the message has no MsgType(35); an order is like "35=D|55=ABC|54=1|38=10|40=2|44=1.50"`)
	}
	m := new(fix.Message)
	return m, m.Parse(fix.Pipes(msgType + rest))
}

// AskForOrders sends a strategy's venue an OrderMassStatusRequest.
type AskForOrders struct {
	Strategy string `json:"strategy"`
}

// Path implements Call.
func (AskForOrders) Path() string { return "/control/ask" }

// Perform implements Call.
func (a AskForOrders) Perform(ctx context.Context, c Console) (Exchange, error) {
	return c.AskForOrders(ctx, a.Strategy)
}

// Adopt gives a strategy the orders that ExecutionReports show to be live.
type Adopt struct {
	Strategy  string   `json:"strategy"`
	Reports   [][]byte `json:"reports"`
	OnlyCheck bool     `json:"only_check"`
}

// Path implements Call.
func (Adopt) Path() string { return "/control/adopt" }

// Perform implements Call.
func (a Adopt) Perform(_ context.Context, c Console) ([]status.Adoption, error) {
	reports := make([]fix.Message, len(a.Reports))
	for i, report := range a.Reports {
		if err := reports[i].Parse(report); err != nil {
			return nil, fmt.Errorf("a report is malformed: %w", err)
		}
	}
	return c.Adopt(a.Strategy, reports, a.OnlyCheck)
}

// SessionOf asks which FIX session a strategy trades on. Without a name it means the only strategy.
type SessionOf struct {
	Strategy string `json:"strategy"`
}

// Session is the answer.
type Session struct {
	Strategy     string `json:"strategy"`
	Venue        string `json:"venue"`
	SenderCompID string `json:"sender_comp_id"`
	TargetCompID string `json:"target_comp_id"`
}

// Path implements Call.
func (SessionOf) Path() string { return "/control/session" }

// Perform implements Call.
func (s SessionOf) Perform(_ context.Context, c Console) (Session, error) {
	return c.SessionOf(s.Strategy)
}
