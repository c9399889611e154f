package recording

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/fix"
)

var (
	lobsterColumns = [columnCount]int{timeColumn: 1, typeColumn: 2, idColumn: 3, quantityColumn: 4, priceColumn: 5, sideColumn: 6}

	// LOBSTER tells the symbol and the date only in a file's name.
	lobsterName = regexp.MustCompile(`^([A-Z][A-Z0-9.]{0,15})_(\d{4}-\d\d-\d\d)_`)
)

// isLobsterRow allows for one damaged value, so that such a row is refused, not taken for a title.
func isLobsterRow(cells [][]byte) bool {
	const width = 6 // a seventh cell may name the market participant
	numeric := 0
	for _, cell := range cells[:min(width, len(cells))] {
		if _, err := new(numbers).plain(cell); err == nil {
			numeric++
		}
	}
	return len(cells) >= width && numeric >= width-1
}

// holdsLobster reports whether the current row is LOBSTER's, whose header may be that of a CSV. If
// the header names only the first three columns in ways that are known, it fills in the others.
func (t *table) holdsLobster() bool {
	if _, err := new(numbers).plain(t.cell(typeColumn)); err != nil {
		return t.header == nil
	}
	if !slices.Contains(t.at[:sideColumn+1], 0) {
		return true
	}
	if !slices.Equal(t.at[:idColumn+1], lobsterColumns[:idColumn+1]) || !isLobsterRow(t.cells) {
		return false
	}
	t.at = lobsterColumns
	return true
}

// lobsterFile reads the rows of a LOBSTER message file.
type lobsterFile struct {
	*table
	loader   *loader
	symbol   []byte
	midnight Time
	session  int // -1 until the first order
	price    []byte
}

func newLobster(l *loader, t *table, name string) *lobsterFile {
	f := &lobsterFile{table: t, loader: l, session: -1}
	if parts := lobsterName.FindStringSubmatch(filepath.Base(name)); parts != nil {
		f.symbol = []byte(parts[1])
		f.midnight, _ = firstLayout(parts[2], dateLayouts...)
	}
	return f
}

func (f *lobsterFile) readRow() (err error) {
	var rec record
	if rec.time, err = f.time(); err != nil {
		return err
	}
	if !rec.time.dated() {
		rec.time += f.midnight
	}
	event, err := f.integer(typeColumn)
	if err != nil {
		return err
	}
	switch string(event) {
	case "1":
		rec.kind, rec.msgType = listed, newOrder
	case "2":
		rec.kind, rec.msgType = reduced, replace
	case "3":
		rec.kind, rec.msgType = listed, cancel
	case "4":
		rec.kind = executed
		f.loader.Stats.Others++
	case "5", "6", "7": // a hidden trade, a cross, a halt
		f.loader.Stats.Others++
		return nil
	default:
		return f.fault(typeColumn, errors.New("is not an event type of a LOBSTER message file, 1 to 7"))
	}
	r := row{symbol: f.symbol}
	if err := f.readOrder(&r); err != nil {
		return err
	}
	if f.session < 0 {
		session, err := f.loader.session(nil, nil, fix.FIX44)
		if err != nil {
			return err
		}
		f.session = int(session)
	}
	rec.session = uint16(f.session)
	return f.loader.addRow(rec, &r)
}

func (f *lobsterFile) readOrder(r *row) (err error) {
	if r.id, err = f.integer(idColumn); err != nil {
		return err
	}
	if r.quantity, err = f.integer(quantityColumn); err != nil {
		return err
	}
	price, err := f.integer(priceColumn)
	if err != nil {
		return err
	}
	r.price = f.dollars(price)
	side := f.cell(sideColumn)
	if len(side) > len("-1") {
		side, _ = f.numbers.plain(side)
		side, _, _ = bytes.Cut(side, []byte("."))
	}
	switch string(side) {
	case "1":
		r.side = buy
	case "-1":
		r.side = sell
	default:
		return f.fault(sideColumn, errors.New("is not 1 (buy) or -1 (sell)"))
	}
	if symbol := f.cell(symbolColumn); len(symbol) > 0 && bytes.IndexByte(symbol, fix.SOH) < 0 {
		r.symbol = symbol
	}
	return nil
}

// integer returns the digits of a value that must be a whole number.
func (f *lobsterFile) integer(c column) ([]byte, error) {
	if _, ok := whole(f.cell(c)); ok {
		return f.cell(c), nil
	}
	plain, err := f.number(c)
	if err != nil {
		return nil, err
	}
	digits, fraction, _ := bytes.Cut(plain, []byte("."))
	n, ok := whole(digits)
	if !ok || len(bytes.Trim(fraction, "0")) > 0 {
		return nil, f.fault(c, errors.New("is not a whole number, as LOBSTER writes it"))
	}
	return strconv.AppendInt(nil, n, 10), nil
}

// dollars moves the decimal point of a price in ten-thousandths.
func (f *lobsterFile) dollars(digits []byte) []byte {
	const places = 4
	point := len(digits) - places
	if point > 0 {
		f.price = append(append(append(f.price[:0], digits[:point]...), '.'), digits[point:]...)
	} else {
		f.price = append(append(f.price[:0], "0.0000"[:len("0.")-point]...), digits...)
	}
	end := len(f.price)
	for f.price[end-1] == '0' {
		end--
	}
	if f.price[end-1] == '.' {
		end--
	}
	return f.price[:end]
}
