package table

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

var (
	lobsterColumns = [columnCount]int{timeColumn: 1, actionColumn: 2, idColumn: 3, quantityColumn: 4, priceColumn: 5, sideColumn: 6}

	// LOBSTER tells the symbol and the date only in a file's name.
	lobsterName = regexp.MustCompile(`^([A-Z][A-Z0-9.]{0,15})_(\d{4}-\d\d-\d\d)_`)
)

// isLobsterRow allows for one damaged value, so that such a row is refused, not taken for a title.
func isLobsterRow(cells [][]byte) bool {
	const width = 6 // a seventh cell may name the market participant
	if len(cells) < width {
		return false
	}
	numeric := 0
	for _, cell := range cells[:width] {
		if sheet.IsNumber(cell) {
			numeric++
		}
	}
	return numeric >= width-1
}

// holdsLobster reports whether the current row is LOBSTER's, whose header may be that of a CSV. If
// the header names only the first three columns in ways that are known, it fills in the others.
func (t *table) holdsLobster() bool {
	if !sheet.IsNumber(t.cell(actionColumn)) {
		return t.header == nil
	}
	if !slices.Contains(t.at[:sideColumn+1], 0) {
		return true
	}
	if !slices.Equal(t.at[:idColumn+1], lobsterColumns[:idColumn+1]) || !isLobsterRow(t.rows.Cells) {
		return false
	}
	t.at = lobsterColumns
	return true
}

// lobsterFile reads the rows of a LOBSTER message file.
type lobsterFile struct {
	*table
	symbol   []byte
	midnight timestamp.Time
	price    []byte
}

func newLobster(t *table) *lobsterFile {
	f := &lobsterFile{table: t}
	if parts := lobsterName.FindStringSubmatch(filepath.Base(t.opts.Name)); parts != nil {
		f.symbol = []byte(parts[1])
		f.midnight, _ = t.times.On([]byte(parts[2]), 0) // without a valid date, the times have none
	}
	return f
}

func (f *lobsterFile) readRow() error {
	at, err := f.time()
	if err != nil {
		return err
	}
	if !at.Dated() {
		at += f.midnight
	}
	event, err := f.integer(actionColumn)
	if err != nil {
		return err
	}
	switch string(event) {
	case "1":
		return f.add(at, New)
	case "2":
		return f.add(at, Reduce)
	case "3":
		return f.add(at, Cancel)
	case "4":
		f.sink.LeaveOut("fill")
		return f.add(at, Fill)
	case "5":
		f.sink.LeaveOut("hidden fill")
	case "6":
		f.sink.LeaveOut("cross")
	case "7":
		f.sink.LeaveOut("halt")
	default:
		return f.fault(actionColumn, errors.New("is not an event type of a LOBSTER message file, 1 to 7"))
	}
	return nil
}

func (f *lobsterFile) add(at timestamp.Time, e Event) error {
	f.row = Row{Symbol: f.symbol}
	if err := f.readOrder(&f.row); err != nil {
		return err
	}
	return f.sink.Add(nil, at, e, &f.row)
}

func (f *lobsterFile) readOrder(r *Row) (err error) {
	if r.ID, err = f.integer(idColumn); err != nil {
		return err
	}
	if r.Quantity, err = f.integer(quantityColumn); err != nil {
		return err
	}
	price, err := f.integer(priceColumn)
	if err != nil {
		return err
	}
	if !f.opts.TimesOnly {
		f.price = appendShifted(f.price[:0], price, 4)
		r.Price = f.price
	}

	side := f.cell(sideColumn)
	if string(side) != "1" && string(side) != "-1" {
		plain, _ := f.numbers.Plain(side)
		side = sheet.TrimPointZero(plain)
	}
	switch string(side) {
	case "1":
		r.Side = Buy
	case "-1":
		r.Side = Sell
	default:
		return f.fault(sideColumn, errors.New("is not 1 (buy) or -1 (sell)"))
	}
	if symbol := f.cell(symbolColumn); len(symbol) > 0 && bytes.IndexByte(symbol, fix.SOH) < 0 {
		r.Symbol = symbol
	}
	return nil
}

// integer returns the digits of a value that must be a whole number.
func (f *lobsterFile) integer(c column) ([]byte, error) {
	if cell := f.cell(c); sheet.IsDigits(cell) {
		return cell, nil
	}
	plain, err := f.number(c)
	if err != nil {
		return nil, err
	}
	digits := sheet.TrimPointZero(plain)
	if !sheet.IsDigits(digits) {
		return nil, f.fault(c, errors.New("is not a whole number, as LOBSTER writes it"))
	}
	return digits, nil
}
