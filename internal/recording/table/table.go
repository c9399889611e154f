// Package table reads order flow from tables: a CSV of orders, a LOBSTER message file, or a market-by-order
// file. It finds the columns, tells the formats apart, and hands each row's event to a Sink.
package table

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// Event is what a row says has happened to an order.
type Event uint8

// The first four are a strategy's messages. The others only tell which orders are open.
const (
	New Event = iota
	Replace
	Reduce // a replace that lowers the order's quantity by the row's
	Cancel
	Fill   // a trade of the row's quantity
	Finish // the order is over
)

// Row is an order message from a source that does not speak FIX. What it leaves empty comes from
// the order that it names.
type Row struct {
	ID, OrigID, Symbol, Side, Quantity, Price []byte
}

// The values of Side(54), and the price that marks a market order.
var (
	Buy       = []byte("1")
	Sell      = []byte("2")
	SellShort = []byte("5")
	AtMarket  = []byte("market")
)

// MaxCell is the longest value that a Row may hold.
const MaxCell = 255

// Sink takes what a table holds. It must keep neither the strategy's name nor the Row.
type Sink interface {
	Add(strategy []byte, at timestamp.Time, e Event, r *Row) error
	// LeaveOut counts a row that is no strategy's message.
	LeaveOut(label string)
}

// Options say how to read a table.
type Options struct {
	Name      string // of the file, in which LOBSTER tells the symbol and the date
	DateOrder timestamp.DateOrder
	TimesOnly bool // the sink needs no prices
}

// Summary is what a table has told besides its rows.
type Summary struct {
	SkippedLines int
	Zones        timestamp.Zones
	Notes        []string // on what could be read another way
}

// ErrNoTable means that nothing at the start of an input looks like a header or a LOBSTER row.
var ErrNoTable = errors.New("no table of orders")

// Read reads the rows of a table whose start text has buffered.
func (lay *Layout) Read(text *bufio.Reader, sink Sink, opts Options) (Summary, error) {
	if _, err := text.Discard(lay.offset); err != nil {
		return Summary{}, err
	}
	t := &table{
		Layout:  *lay,
		opts:    opts,
		sink:    sink,
		rows:    sheet.NewRows(text, lay.separator, lay.line),
		times:   timestamp.Parser{Order: opts.DateOrder},
		numbers: sheet.Numbers{Separator: lay.separator},
	}
	for _, c := range [...]column{timeColumn, quantityColumn, priceColumn} {
		for cell := range lay.sampleCells(lay.at[c]) {
			t.numbers.Preview(cell)
		}
	}
	t.preferFinerTimes()
	t.calendar.runsOn = t.sampleRunsOn()
	if err := t.readRows(); err != nil {
		return Summary{}, fmt.Errorf("line %d: %w", t.rows.Line, err)
	}
	return Summary{lay.titleLines + t.skipped, t.zones(), t.notes}, nil
}
