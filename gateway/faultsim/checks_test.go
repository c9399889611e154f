package faultsim

import (
	"bytes"
	"math"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// What the checkers can find.
const (
	breach       = "breach"
	sentTwice    = "sent twice"
	falseReject  = "false reject"
	numberReused = "sequence number used twice"
	unanswered   = "request lost"
	fillLost     = "fill lost"
	misdelivered = "report to the wrong strategy"
	notCancelled = "force-cancelled order still open"
	wrongBooks   = "wrong list of open orders"
	stuck        = "not settled"
)

// books is what the checkers know, none of it from inside the gateway.
type books struct {
	requests    []*request
	byID        map[string]*request
	reports     []*report
	delivered   map[string]bool // by ExecID
	lastNumber  map[[2]int]int  // by leg and epoch
	dropped     map[[2]int]bool // reports that the venue gap-filled, by epoch and number
	droppedFrom map[int]int     // the first report of an epoch that a reset cut off

	forgottenUntil time.Duration // while a window may hold messages of a lost tail
}

func newBooks() books {
	return books{
		byID: map[string]*request{}, delivered: map[string]bool{}, lastNumber: map[[2]int]int{},
		dropped: map[[2]int]bool{}, droppedFrom: map[int]int{},
	}
}

type request struct {
	owner    *strategy
	order    *order
	previous *request // that a replace or cancel names
	id       string
	msgType  fix.Type
	message  []byte // nil for a later member of a list

	known               bool // the gateway got it, and no crash has wiped that out
	wasWipedOut         bool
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
	forced          bool
}

// report is an ExecutionReport that the venue made.
type report struct {
	order      *order
	execID     string
	epoch, seq int
	isFill     bool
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
		if r := b.request(value); tag == fix.ClOrdID && r != nil {
			found = append(found, r)
		}
	}
	return found
}

// named returns a request about the order that a report concerns.
func (b *books) named(m *fix.Message) *request {
	for _, tag := range []fix.Tag{fix.ClOrdID, fix.OrigClOrdID, fix.BusinessRejectRefID} {
		if r := b.request(bytes.TrimPrefix(m.Get(tag), []byte("L"))); r != nil {
			return r
		}
	}
	return nil
}

func (w *world) expectCancel(o *order) {
	if !o.forced {
		o.forced = true
		w.counts["force-cancelled orders"]++
	}
}

// audit checks the end state. Two losses are beyond any gateway, and excused: reports that the venue
// itself dropped, and requests that a power cut wiped out and their strategy never sent again.
func (w *world) audit() {
	g := w.gateway
	if why := g.unsettled(); why != "" {
		w.fail(stuck, why)
	}
	if w.failure != "" {
		return
	}
	listed, _, err := g.core.Orders(status.Scope{}, false, math.MaxInt)
	must(err)
	shown := map[*order]string{}
	for _, o := range listed {
		shown[w.byID[o.ClOrdID].order] = o.State
	}
	incomplete := map[*order]bool{}
	for _, r := range w.reports {
		from, reset := w.droppedFrom[r.epoch]
		switch {
		case w.dropped[[2]int{r.epoch, r.seq}] || reset && r.seq >= from:
			incomplete[r.order] = true
		case r.isFill && w.delivered[r.execID]:
			w.counts["fills"]++
		case r.isFill && r.order.opening.known:
			w.fail(fillLost, "ExecID "+r.execID+" of "+r.order.opening.id)
		}
	}
	for _, r := range w.requests {
		o := r.order
		switch {
		case r.denied != "" && r.accepted && !(r.msgType == fix.OrderCancelRequest && r.wasWipedOut): // that is of its second copy
			w.fail(falseReject, r.denied)
		case r.answered, shown[o] == "unknown", !r.known && r.message == nil:
		case r == o.opening, !r.processed && !o.over:
			w.fail(unanswered, r.id)
		}
		switch {
		case r != o.opening || !r.known:
		case o.forced && o.rests:
			w.fail(notCancelled, r.id)
		case o.rests && shown[o] == "":
			w.fail(wrongBooks, r.id+" is open and not shown")
		case !o.rests && shown[o] == "open" && !incomplete[o]:
			w.fail(wrongBooks, r.id+" is shown and not open")
		}
	}
}
