package recording

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/table"
)

const maxSessions = 10_000

var errSessions = fmt.Errorf("more than %d sessions or strategies", maxSessions)

// The names of the two sides in flow that does not name them.
const (
	defaultSender = "STRATEGY"
	defaultTarget = "VENUE"
)

// direction holds what one sender sent to one target. Whether that is a client's order flow may show
// only later, so every direction is spooled, and the choice is made once all inputs are read.
type direction struct {
	Session
	index   uint16
	key     directionKey
	reverse *direction // if it has been seen
	inputs  []int      // that hold its messages

	sent       [sessionMessage + 1]bool // by class
	counts     []int                    // by the type's index
	resends    int                      // of order messages, as are the next
	outOfOrder int
	previous   Time // in the current input
	undated    span
	dated      span
}

// directionKey tells directions apart. The gateway's log of a session is not the same as another's log of it.
type directionKey struct {
	compIDs
	way way
}

// compIDs are as the input spells them.
type compIDs struct{ sender, target string }

// isClient reports whether the sender is the side that a venue's limit applies to. If neither side has
// sent a standard order or a report, that is the side which spoke first.
func (d *direction) isClient() bool {
	switch {
	case d.sent[orderRequest]:
		return true
	case d.sent[report]:
		return false
	case d.reverse == nil:
		return true
	case d.reverse.sent[orderRequest]:
		return false
	default:
		return d.reverse.sent[report] || d.index < d.reverse.index
	}
}

// hasOrders reports whether d is a client's, and holds an order message.
func (d *direction) hasOrders() bool {
	return d.isClient() && (d.sent[orderRequest] || d.sent[orderIfClient])
}

// count notes a message of type t in the given input.
func (d *direction) count(t *messageType, input int) {
	if n := len(d.inputs); n == 0 || d.inputs[n-1] != input {
		d.inputs = append(d.inputs, input)
		d.previous = 0
	}
	for len(d.counts) <= int(t.index) {
		d.counts = append(d.counts, 0)
	}
	d.counts[t.index]++
	d.sent[t.class] = true
}

// timeOrder notes when an order message was sent.
func (d *direction) timeOrder(rec *record) {
	if rec.kind == resend {
		d.resends++
	}
	if rec.time < d.previous {
		d.outOfOrder++
	}
	d.previous = rec.time
	if rec.time.Dated() {
		d.dated.include(span{rec.time, rec.time})
	} else {
		d.undated.include(span{rec.time, rec.time})
	}
}

// span is the times from first to last.
type span struct{ first, last Time }

var emptySpan = span{math.MaxInt64, -1}

func (s *span) include(other span) {
	s.first = min(s.first, other.first)
	s.last = max(s.last, other.last)
}

// directions are all that the inputs hold, in order of appearance.
type directions struct {
	list  []*direction
	byKey map[directionKey]*direction
	last  *direction // found, which is usually the next too
}

// find returns a direction that has been seen, or nil.
func (ds *directions) find(sender, target []byte, w way) *direction {
	if d := ds.last; d != nil && d.key.way == w && d.key.sender == string(sender) && d.key.target == string(target) {
		return d
	}
	ds.last = ds.byKey[directionKey{compIDs{string(sender), string(target)}, w}]
	return ds.last
}

// get returns a direction, which it adds if need be.
func (ds *directions) get(sender, target []byte, w way) (*direction, error) {
	const maxDirections = 3 * maxSessions // leaves room for the venues' side
	if d := ds.find(sender, target, w); d != nil {
		return d, nil
	}
	if len(ds.list) == maxDirections {
		return nil, errSessions
	}
	if max(len(sender), len(target)) > table.MaxCell {
		return nil, errLongCell
	}
	d := &direction{
		Session: Session{printable(sender, defaultSender), printable(target, defaultTarget), fix.FIX44},
		index:   uint16(len(ds.list)),
		key:     directionKey{compIDs{string(sender), string(target)}, w},
		undated: emptySpan,
		dated:   emptySpan,
	}
	ds.list = append(ds.list, d)
	ds.byKey[d.key] = d
	d.reverse = ds.find(target, sender, w.opposite())
	if d.reverse != nil {
		d.reverse.reverse = d
	}
	return d, nil
}

func printable(name []byte, ifEmpty string) string {
	if len(name) == 0 {
		return ifEmpty
	}
	return sheet.Printable(name)
}
