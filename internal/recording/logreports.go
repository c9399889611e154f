package recording

import (
	"errors"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/recording/fixlog"
	"github.com/sluice/sluice/internal/recording/table"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// takeOther counts a message that is never played. It still shows which side is the venue.
func (f *logFile) takeOther(m *fixlog.Message, t *messageType) error {
	d, err := f.directions.get(m.Peek(fixlog.SenderCompID), m.Peek(fixlog.TargetCompID), wayOf(m.Prefix))
	if errors.Is(err, errLongCell) {
		f.unreadable++
		return nil
	}
	if err != nil {
		return err
	}
	d.count(t, f.current)
	if t.name != fix.ExecutionReport || f.Options.TimesOnly {
		return nil
	}
	if p := f.profileOfVenue(d); p != nil {
		return f.takeDialectReport(m, d, p)
	}
	if d.reverse == nil || !isFinal(m.Peek(fixlog.OrdStatus)) {
		return nil
	}
	return f.takeEnd(m, d.reverse, m.Peek(fixlog.ClOrdID))
}

// profileOfVenue returns the dialect of a sender of reports, or nil for the standard.
func (l *loader) profileOfVenue(d *direction) *profile.Profile {
	if l.Options.Config == nil {
		return nil
	}
	p, isKnown := l.profiles[d]
	if !isKnown {
		p = l.Options.profileOf(Session{Sender: d.Target, Target: d.Sender})
		l.profiles[d] = p
	}
	return p
}

// takeDialectReport also notes an order's OrderID, by which alone a venue's clients may name it.
func (f *logFile) takeDialectReport(m *fixlog.Message, venue *direction, p *profile.Profile) (err error) {
	client := venue.reverse
	if client == nil { // its messages are in a file that is yet to be read
		client, err = f.directions.get([]byte(venue.key.target), []byte(venue.key.sender), venue.key.way.opposite())
		if err != nil {
			return err
		}
	}
	id, venuesID := m.Peek(fixlog.ClOrdID), m.Peek(fixlog.OrderID)
	if p.Reports.Swapped {
		id, venuesID = m.Peek(fixlog.OrigClOrdID), id
	}
	if isFinal(m.Peek(fixlog.OrdStatus)) {
		return f.takeEnd(m, client, id)
	}
	venuesID = orderID(p, venuesID, m.Peek(fixlog.Symbol))
	if len(id) == 0 || len(venuesID) == 0 || max(len(id), len(venuesID)) > table.MaxCell {
		return nil
	}
	// Whatever the two clocks say, the report lies between the requests that are logged around it.
	at := f.lastOrder
	if at == 0 {
		at, _ = f.timeOf(m.Peek(fixlog.SendingTime))
	}
	return f.addRow(client, &record{time: at, msgType: newOrder, kind: acknowledgement}, &table.Row{ID: id, OrigID: venuesID})
}

// takeEnd notes a report of the end of a client's order.
func (f *logFile) takeEnd(m *fixlog.Message, client *direction, id []byte) error {
	// A cancel that crossed the report on the wire should still find its order.
	const grace = 5 * timestamp.Second
	if len(id) == 0 || len(id) > table.MaxCell {
		return nil
	}
	at, _ := f.timeOf(m.Peek(fixlog.SendingTime))
	// The venue's clock may be behind the sender's, but its report still follows the order.
	return f.finishOrder(client, max(at, f.lastOrder)+grace, id)
}

func isFinal(ordStatus []byte) bool {
	switch string(ordStatus) {
	case "2", "4", "8", "C": // filled, canceled, rejected, expired
		return true
	default:
		return false
	}
}
