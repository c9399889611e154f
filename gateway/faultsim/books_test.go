package faultsim

import (
	"bytes"

	"github.com/sluice/sluice/fix"
)

// books is what the checkers know of requests and orders, none of it from inside the gateway.
type books struct {
	requests   []*request
	byID       map[string]*request
	lastNumber map[numbering]int
}

// numbering is one of the gateway's sessions, between two resets.
type numbering struct {
	leg   string
	epoch int
}

func newBooks() books { return books{byID: map[string]*request{}, lastNumber: map[numbering]int{}} }

type request struct {
	owner    *strategy
	order    *order
	previous *request // that a replace or cancel names
	id       string
	msgType  fix.Type
	message  []byte // nil for a later member of a list

	known               bool // the gateway got it, and no crash has wiped that out
	wasWipedOut         bool
	cameResent          bool // the gateway may then take it for unknown, and not queue it
	arrivals            int
	processed, accepted bool // by the venue
	answered            bool
	denied              string // the message that said that the venue does not hold it
}

type order struct {
	opening, latest *request
	symbol          string
	rests           bool // in the venue's book
	over            bool // as its strategy was told
	isEnded         bool // as the gateway has reported, in a commit that still stands
	isShown         bool // to the gateway, by a report
	isMadeUp        bool // only a cancel names it; if that is in doubt, the gateway must take the order for open
	isStubborn      bool // the venue refuses to cancel it, until the calm
	forced          bool
	wasWipedOut     bool // any of its requests
	lastCancel      *message
	cancelsSent     int
}

// request finds a request by its ID, with or without a prefix.
func (b *books) request(id []byte) *request {
	if len(id) > 2 && id[1] == '-' {
		id = id[2:]
	}
	return b.byID[string(id)]
}

func (b *books) requestsIn(m *fix.Message) (found []*request) {
	for tag, value := range m.Fields() {
		if tag != fix.ClOrdID {
			continue
		}
		if r := b.request(value); r != nil {
			found = append(found, r)
		}
	}
	return found
}

// named returns a request about the order that a message concerns.
func (b *books) named(m *fix.Message) *request {
	for _, tag := range []fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.BusinessRejectRefID} {
		if r := b.request(bytes.TrimPrefix(m.Get(tag), []byte("L"))); r != nil {
			return r
		}
	}
	return nil
}

// expectCancel notes that the gateway has undertaken to cancel an order.
func (w *world) expectCancel(o *order) {
	if !o.forced {
		o.forced = true
		w.onForced.fire(o)
		w.counts["force-cancelled orders"]++
	}
}
