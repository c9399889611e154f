package recording

import (
	"bufio"

	"github.com/sluice/sluice/internal/recording/table"
)

func (l *loader) readTable(lay *table.Layout, text *bufio.Reader, name string) error {
	summary, err := lay.Read(text, &tableSink{loader: l}, table.Options{Name: name, DateOrder: l.Options.DateOrder, TimesOnly: l.Options.TimesOnly})
	l.Stats.SkippedLines += summary.SkippedLines
	l.zones |= summary.Zones
	for _, note := range summary.Notes {
		l.warn("%s: %s", l.sources[l.current].title(), note)
	}
	return err
}

// tableSink turns the rows of a table into records.
type tableSink struct {
	*loader
	unnamed *direction // of the rows that name no strategy, as in most tables
}

var recordOfEvent = [...]record{
	table.New:     {msgType: newOrder, kind: request},
	table.Replace: {msgType: replace, kind: request},
	table.Reduce:  {msgType: replace, kind: reduction},
	table.Cancel:  {msgType: cancel, kind: request},
	table.Fill:    {msgType: cancel, kind: fill},
	table.Finish:  {msgType: cancel, kind: finish},
}

func (s *tableSink) Add(strategy []byte, at Time, e table.Event, r *table.Row) error {
	d, err := s.directionOf(strategy)
	if err != nil {
		return err
	}
	of := &recordOfEvent[e]
	return s.addRow(d, &record{time: at, msgType: of.msgType, kind: of.kind}, r)
}

func (s *tableSink) directionOf(strategy []byte) (d *direction, err error) {
	if len(strategy) > 0 {
		return s.directions.get(strategy, nil, otherLog)
	}
	if s.unnamed == nil {
		s.unnamed, err = s.directions.get(nil, nil, otherLog)
	}
	return s.unnamed, err
}

func (s *tableSink) LeaveOut(label string) { s.leaveOut(label, 1) }
