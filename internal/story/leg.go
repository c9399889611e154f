package story

import (
	"bytes"
	"os"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/logline"
	"github.com/sluice/sluice/internal/recording/fixlog"
)

// leg is the logs of one session.
type leg struct {
	dir, role, peer string
	requestsComeIn  bool
}

// ids is a set of the values of one field.
type ids map[string]bool

// trace returns a leg's messages about an order. It adds to clOrdIDs all that the order has had.
func (l leg) trace(clOrdIDs ids) ([]Event, error) {
	files, err := logline.Files(l.dir, l.role, l.peer)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Backward(files) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		l.addEarlierIDs(text, clOrdIDs)
	}
	t := trail{leg: l, clOrdIDs: clOrdIDs, orderIDs: ids{}, seqNums: ids{}, holds: map[string]string{}}
	for _, path := range files {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(text) {
			t.follow(line)
		}
	}
	return t.events, nil
}

// addEarlierIDs follows replaces and cancels back to the order's first ClOrdID.
func (l leg) addEarlierIDs(text []byte, clOrdIDs ids) {
	for len(text) > 0 {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		line, ok := logline.Parse(text[start:])
		text = text[:start]
		if ok && l.isRequest(line) && clOrdIDs[string(fixlog.ClOrdID.In(line.Text))] {
			clOrdIDs.add(fixlog.OrigClOrdID.In(line.Text))
		}
	}
}

func (set ids) add(id []byte) {
	if len(id) > 0 {
		set[string(id)] = true
	}
}

func (l leg) isRequest(line logline.Line) bool {
	return line.Kind != logline.Held && (line.Kind == logline.In) == l.requestsComeIn
}

// trail collects the messages about one order, as a log is read from its start.
type trail struct {
	leg
	clOrdIDs, orderIDs ids
	seqNums            ids               // of its requests, by which a Reject(3) names them
	holds              map[string]string // by MsgSeqNum, the limits that held the requests about to leave
	events             []Event
}

func (t *trail) follow(text []byte) {
	line, ok := logline.Parse(text)
	switch {
	case !ok:
	case line.Kind == logline.Held:
		seq, limit := line.Hold()
		t.holds[seq] = limit
	case t.isRequest(line):
		t.followRequest(line)
	case t.isAnswer(line.Text):
		if id := fixlog.OrderID.In(line.Text); string(id) != fix.NoID {
			t.orderIDs.add(id)
		}
		t.keep(line, "")
	}
}

func (t *trail) followRequest(line logline.Line) {
	seq := fixlog.MsgSeqNum.In(line.Text)
	heldBy := t.holds[string(seq)]
	delete(t.holds, string(seq))
	delete(t.seqNums, string(seq)) // after a reset it names another message
	namesOrder := t.clOrdIDs[string(fixlog.OrigClOrdID.In(line.Text))] || t.namesByOrderID(line.Text)
	if namesOrder {
		t.clOrdIDs.add(fixlog.ClOrdID.In(line.Text))
	}
	if namesOrder || t.hasClOrdID(line.Text) {
		t.seqNums.add(seq)
		t.keep(line, heldBy)
	}
}

// hasClOrdID looks at each ClOrdID(11) of a message, since a list has many.
func (t *trail) hasClOrdID(message []byte) bool {
	for len(message) > 0 {
		var id []byte
		id, message = fixlog.ClOrdID.Cut(message)
		if t.clOrdIDs[string(id)] {
			return true
		}
	}
	return false
}

// namesByOrderID reports whether a message has nothing but the venue's ID to name the order by. Some
// venues take that in OrigClOrdID(41).
func (t *trail) namesByOrderID(message []byte) bool {
	if len(t.orderIDs) == 0 {
		return false
	}
	origID := fixlog.OrigClOrdID.In(message)
	if len(origID) == 0 {
		return t.orderIDs[string(fixlog.OrderID.In(message))]
	}
	return t.orderIDs[string(origID)] && len(fixlog.ClOrdID.In(message)) == 0
}

func (t *trail) isAnswer(message []byte) bool {
	return t.hasClOrdID(message) || t.clOrdIDs[string(fixlog.OrigClOrdID.In(message))] || t.namesByOrderID(message) ||
		t.clOrdIDs[string(fixlog.BusinessRejectRefID.In(message))] || t.seqNums[string(fixlog.RefSeqNum.In(message))]
}

func (t *trail) keep(line logline.Line, heldBy string) {
	e := Event{At: line.Time(), From: gateway, To: t.peer, Message: new(fix.Message), HeldBy: heldBy}
	if line.Kind == logline.In {
		e.From = t.peer
		e.To = gateway
	}
	_ = e.Message.Parse(bytes.Clone(line.Text)) // what is well-formed still shows
	t.events = append(t.events, e)
}
