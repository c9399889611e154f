package recording

import (
	"bufio"

	"github.com/sluice/sluice/internal/recording/table"
)

func (l *loader) readTable(lay *table.Layout, text *bufio.Reader, name string) error {
	summary, err := lay.Read(text, tableSink{l}, table.Options{Name: name, DateOrder: l.Options.DateOrder, TimesOnly: l.Options.TimesOnly})
	l.Stats.SkippedLines += summary.SkippedLines
	l.zones |= summary.Zones
	return err
}

// tableSink turns the rows of a table into records.
type tableSink struct{ *loader }

var recordOfEvent = [...]record{
	table.New:     {msgType: newOrder, kind: request},
	table.Replace: {msgType: replace, kind: request},
	table.Reduce:  {msgType: replace, kind: reduction},
	table.Cancel:  {msgType: cancel, kind: request},
	table.Fill:    {msgType: cancel, kind: fill},
	table.Finish:  {msgType: cancel, kind: finish},
}

func (s tableSink) Add(strategy []byte, at Time, e table.Event, r *table.Row) error {
	d, err := s.directions.get(strategy, nil, otherLog)
	if err != nil {
		return err
	}
	rec := recordOfEvent[e]
	rec.time = at
	return s.addRow(d, rec, r)
}

func (s tableSink) LeaveOut(label string) { s.leaveOut(label, 1) }
