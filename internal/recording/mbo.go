package recording

import (
	"bytes"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/recording/sheet"
)

// The actions of a market-by-order file. F is a fill here, and a cancel in a CSV of FIX types.
var mboLetters = map[string]action{"a": adds, "m": modifies, "c": cancels, "f": fills, "t": trades}

// holdsMBO reports whether the table is a market-by-order file.
func (t *table) holdsMBO() bool {
	words := t.sampleWords(t.at[actionColumn])
	hasFIXTypes := words["d"] || words["g"]
	return !hasFIXTypes && (t.isDatabento() || words["a"] || words["m"] || words["c"] || words["t"])
}

func (t *table) isDatabento() bool {
	return slices.Contains(t.names, "tsevent") || slices.Contains(t.names, "tsrecv")
}

// mboFile reads a market-by-order file, as Databento defines it: each row is a change to the venue's
// book. It follows the resting orders, to tell which changes were someone's messages.
type mboFile struct {
	*csvFile
	databento bool // the header is Databento's, so its flags and its prices apply
	book      map[idHash]resting
	price     []byte
}

// resting is an order in the book.
type resting struct {
	size     int64 // 0 if unknown
	isFilled bool  // the row that takes a fill out of the book is still to come
	filledAt Time
}

func newMBO(t *table) *mboFile {
	actions := maps.Clone(actionWords)
	delete(actions, "d")
	delete(actions, "g")
	maps.Copy(actions, mboLetters)
	if t.isDatabento() { // elsewhere these could stand for replace and new
		actions["r"] = clears
		actions["n"] = doesNothing
	}
	return &mboFile{csvFile: newCSV(t, actions), databento: t.isDatabento(), book: map[idHash]resting{}}
}

func (f *mboFile) readRow() error {
	a, err := f.action()
	if err != nil {
		return err
	}
	if a > fills || a == fills && len(f.cell(idColumn)) == 0 {
		f.loader.leaveOut(eventLabels[a], 1)
		return nil
	}
	if label := f.notAnEvent(); label != "" {
		f.loader.leaveOut(label, 1)
		return nil
	}
	var r row
	d, rec, err := f.readRequest(&r, a)
	if err != nil {
		return err
	}
	if f.databento {
		r.price = f.scale(r.price)
	}
	return f.apply(a, d, rec, &r)
}

// notAnEvent names a row that Databento flags as something other than one order's change.
func (f *mboFile) notAnEvent() string {
	const priceLevel, snapshot, topOfBook = 1 << 4, 1 << 5, 1 << 6
	if !f.databento || len(f.cell(flagsColumn)) == 0 {
		return ""
	}
	switch flags := sheet.Whole(f.cell(flagsColumn)); {
	case flags&snapshot != 0:
		return "snapshot"
	case flags&(priceLevel|topOfBook) != 0:
		return "price level"
	default:
		return ""
	}
}

// scale reads Databento's raw prices, which count billionths. A spreadsheet drops the point of a
// price such as 5560.0, so a short number is taken as it stands.
func (f *mboFile) scale(price []byte) []byte {
	const undefined = "9223372036854775807"
	const shortestRaw = len("1000000") // 0.001
	switch {
	case string(price) == undefined:
		return atMarket
	case bytes.IndexByte(price, '.') >= 0:
		return trimZeros(price)
	case len(bytes.TrimPrefix(price, []byte("-"))) < shortestRaw:
		return price
	default:
		f.price = appendShifted(f.price[:0], price, 9)
		return f.price
	}
}

// apply changes the book, and adds the message that caused the change, if one did.
func (f *mboFile) apply(a action, d *direction, rec record, r *row) error {
	if len(f.book) >= maxOpenIDs {
		clear(f.book) // a partial cancel of a forgotten order becomes a cancel: still one message
	}
	id := hashID(d.index, r.id)
	before := f.book[id]
	size := sheet.Whole(r.quantity)
	if a == fills {
		f.book[id] = resting{size: before.size, isFilled: true, filledAt: rec.time}
		f.loader.leaveOut(eventLabels[fills], 1)
		return nil
	}

	switch {
	case a != cancels:
		f.book[id] = resting{size: size}
	case size > 0 && size < before.size:
		f.book[id] = resting{size: before.size - size}
		rec.msgType = replace
		rec.kind = reduction
	default:
		delete(f.book, id)
	}
	// A fill does not change the book. A cancel or modify at the same time does that.
	if a == adds || !before.isFilled || before.filledAt != rec.time {
		return f.loader.addRow(d, rec, r)
	}
	f.loader.leaveOut("book update after a fill", 1)
	if rec.msgType == cancel {
		return f.loader.finishOrder(d, rec.time, r.id)
	}
	return nil
}
