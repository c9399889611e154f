package table

import (
	"bytes"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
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
	databento bool               // the header is Databento's, so its flags and its prices apply
	book      map[uint64]resting // by a hash of the strategy and the ID
	price     []byte
}

// resting is an order in the book.
type resting struct {
	size     int64 // 0 if unknown
	isFilled bool  // the row that takes a fill out of the book is still to come
	filledAt timestamp.Time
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
	return &mboFile{csvFile: newCSV(t, actions), databento: t.isDatabento(), book: map[uint64]resting{}}
}

func (f *mboFile) readRow() error {
	a, err := f.action()
	if err != nil {
		return err
	}
	if a > fills || a == fills && len(f.cell(idColumn)) == 0 {
		f.sink.LeaveOut(eventLabels[a])
		return nil
	}
	if label := f.notAnEvent(); label != "" {
		f.sink.LeaveOut(label)
		return nil
	}
	at, err := f.readRequest(a)
	if err != nil {
		return err
	}
	if f.databento {
		f.row.Price = f.scale(f.row.Price)
	}
	return f.apply(a, at)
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
		return AtMarket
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
func (f *mboFile) apply(a action, at timestamp.Time) error {
	const mostResting = 1 << 19
	if len(f.book) >= mostResting {
		clear(f.book) // a partial cancel of a forgotten order becomes a cancel: still one message
	}
	r := &f.row
	strategy := f.strategy()
	id := xxhash.Sum64(r.ID) + 3*xxhash.Sum64(strategy)
	before := f.book[id]
	size := sheet.Whole(r.Quantity)
	if a == fills {
		f.book[id] = resting{size: before.size, isFilled: true, filledAt: at}
		f.sink.LeaveOut(eventLabels[fills])
		return nil
	}

	event := events[a]
	switch {
	case a != cancels:
		f.book[id] = resting{size: size}
	case size > 0 && size < before.size:
		f.book[id] = resting{size: before.size - size}
		event = Reduce
	default:
		delete(f.book, id)
	}
	// A fill does not change the book. A cancel or modify at the same time does that.
	if a == adds || !before.isFilled || before.filledAt != at {
		return f.sink.Add(strategy, at, event, r)
	}
	f.sink.LeaveOut("book update after a fill")
	if event == Cancel {
		return f.sink.Add(strategy, at, Finish, r)
	}
	return nil
}
