package table

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// column is something that a table can tell about an order message.
type column int

const (
	timeColumn column = iota
	actionColumn
	idColumn // the last that a table must have
	quantityColumn
	priceColumn
	sideColumn // the last of LOBSTER's
	origIDColumn
	strategyColumn
	symbolColumn
	dateColumn
	ordTypeColumn
	flagsColumn
	columnCount
)

// headings are the names of each column, the better first. They match as keywords.
var headings = [columnCount][]string{
	timeColumn:     {"time", "timestamp", "microtimestamp", "datetime", "sendingtime", "transacttime", "eventtime", "ts", "tsevent", "tsrecv", "seconds"},
	actionColumn:   {"type", "msgtype", "messagetype", "eventtype", "event", "action"},
	idColumn:       {"id", "clordid", "clientorderid", "orderid"},
	quantityColumn: {"quantity", "qty", "orderqty", "size", "shares", "volume"},
	priceColumn:    {"price", "px", "limitprice"},
	sideColumn:     {"side", "direction"},
	origIDColumn:   {"origid", "originalid", "origclordid", "originalclordid", "origorderid", "originalorderid", "orig"},
	strategyColumn: {"strategy", "sender", "sendercompid"},
	symbolColumn:   {"symbol", "ticker", "instrument", "instrumentid"},
	dateColumn:     {"date", "tradedate"},
	ordTypeColumn:  {"ordtype", "ordertype", "type"},
	flagsColumn:    {"flags"},
}

// timeUnits may end the time column's name, as in time_ms.
var timeUnits = map[string]time.Duration{
	"": 0, "utc": 0, "s": time.Second, "sec": time.Second, "seconds": time.Second,
	"ms": time.Millisecond, "us": time.Microsecond, "μs": time.Microsecond, "ns": time.Nanosecond,
}

// Layout is what the start of a CSV or LOBSTER file shows of it.
type Layout struct {
	offset, line int // of the header or, if there is none, the first row
	titleLines   int // of text above that
	separator    byte
	header       [][]byte
	names        []string         // the header's, as keywords
	at           [columnCount]int // the cell of each column, counted from 1; 0 if there is none
	units        []timestamp.Time // by cell, of a time that is a number; 0 if the header does not say
	unit         timestamp.Time   // that of the time column
	sample       [][][]byte       // the cells of the first rows
}

// Find looks for a header or a LOBSTER row in the first lines of an input. If there is none,
// the error says what came closest.
func Find(head []byte) (*Layout, error) {
	const maxTitleLines = 100
	closest := ErrNoTable
	titleLines := 0
	rest := head
	for number := 1; number <= maxTitleLines && len(rest) > 0; number++ {
		line, after := cutLine(rest)
		for _, separator := range []byte(",;\t|") {
			rows := sheet.NewRows(bytes.NewReader(line), separator, number)
			if !rows.Next() {
				continue
			}
			lay := &Layout{offset: len(head) - len(rest), line: number, titleLines: titleLines, separator: separator}
			err := lay.read(rows.Cells, after)
			if err == nil {
				return lay, nil
			}
			if !errors.Is(err, ErrNoTable) {
				closest = fmt.Errorf("line %d: %w", number, err)
			}
		}
		if sheet.Keyword(line) != "" {
			titleLines++
		}
		rest = after
	}
	return nil, closest
}

// cutLine cuts text at its first LF, CR LF or CR.
func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, nil
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return text[:end], text[end+2:]
	default:
		return text[:end], text[end+1:]
	}
}

// read takes cells as the table's first row. below is the text under it.
func (lay *Layout) read(cells [][]byte, below []byte) error {
	if isLobsterRow(cells) {
		lay.at = lobsterColumns
		return nil
	}
	lay.header = cells
	for _, cell := range cells {
		name, unit := cutUnit(sheet.Keyword(cell))
		lay.names = append(lay.names, name)
		lay.units = append(lay.units, unit)
	}
	if err := lay.findColumns(); err != nil {
		return err
	}
	lay.unit = lay.units[lay.at[timeColumn]-1]
	lay.takeSample(below)
	lay.chooseActionColumn()
	return nil
}

// cutUnit splits a time column's name, such as "timems", into its heading and its unit.
func cutUnit(name string) (string, timestamp.Time) {
	for _, heading := range headings[timeColumn] {
		rest, found := strings.CutPrefix(name, heading)
		if unit, isUnit := timeUnits[rest]; found && isUnit {
			return heading, timestamp.Time(unit)
		}
	}
	return name, 0
}

func (lay *Layout) findColumns() error {
	known := map[string]bool{}
	for c, choices := range headings {
		choice := slices.IndexFunc(choices, func(heading string) bool { return slices.Contains(lay.names, heading) })
		if choice < 0 {
			continue
		}
		heading := choices[choice]
		i := slices.Index(lay.names, heading)
		if slices.Contains(lay.names[i+1:], heading) {
			return fmt.Errorf("the header has two columns named %s", heading)
		}
		lay.at[c] = i + 1
		known[heading] = true
	}
	if len(known) < 2 {
		return ErrNoTable
	}
	if lay.at[timeColumn] == 0 {
		lay.at[timeColumn] = lay.at[dateColumn]
		lay.at[dateColumn] = 0
	}
	if c := slices.Index(lay.at[:idColumn+1], 0); c >= 0 {
		return fmt.Errorf("the header has no column named %s; a CSV of orders needs time, type and id", headings[c][0])
	}
	return nil
}

func (lay *Layout) takeSample(text []byte) {
	const sampleRows = 1000
	rows := sheet.NewRows(bytes.NewReader(text), lay.separator, 0)
	for len(lay.sample) < sampleRows && rows.Next() {
		var cells [][]byte
		for _, cell := range rows.Cells {
			cells = append(cells, bytes.Clone(cell))
		}
		lay.sample = append(lay.sample, cells)
	}
}

// sampleWords returns the different keywords that the first rows hold in a cell, counted from 1.
func (lay *Layout) sampleWords(at int) map[string]bool {
	words := map[string]bool{}
	for cell := range lay.sampleCells(at) {
		words[sheet.Keyword(cell)] = true
	}
	return words
}

// sampleCells yields what the first rows hold in a cell, counted from 1.
func (lay *Layout) sampleCells(at int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, cells := range lay.sample {
			if at > 0 && at <= len(cells) && !yield(cells[at-1]) {
				return
			}
		}
	}
}

// chooseActionColumn goes by the values where several columns could say what a row does. Under "type"
// some files have new and cancel, and others limit and market. Under "action" some have buy and sell.
func (lay *Layout) chooseActionColumn() {
	most := 0
	for _, heading := range slices.Backward(headings[actionColumn]) {
		at := slices.Index(lay.names, heading) + 1
		if at == 0 {
			continue
		}
		actions := 0
		for word := range lay.sampleWords(at) {
			if isAction(word) {
				actions++
			}
		}
		if actions > most {
			most = actions
			lay.at[actionColumn] = at
		}
	}
	if at := slices.Index(lay.names, "action") + 1; lay.at[sideColumn] == 0 && at > 0 {
		if words := lay.sampleWords(at); words["buy"] || words["sell"] {
			lay.at[sideColumn] = at
		}
	}
}

func isAction(word string) bool { return actionWords[word] != 0 || mboLetters[word] != 0 }

// name returns the heading of a column.
func (lay *Layout) name(c column) string {
	if i := lay.at[c] - 1; i >= 0 && i < len(lay.names) && slices.Contains(headings[c], lay.names[i]) {
		return sheet.Printable(lay.header[i])
	}
	return headings[c][0]
}
