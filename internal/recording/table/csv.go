package table

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording/sheet"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

// action is what a row of a CSV does.
type action uint8

const (
	adds action = iota + 1
	modifies
	cancels
	// The others are the venue's events, and no messages.
	fills // of a resting order
	trades
	clears
	doesNothing
)

var (
	actionWords = meanings(map[action]string{
		adds:     "new d order neworder newordersingle add added create created ordercreated insert inserted place placed submit submitted",
		modifies: "replace g replaced cancelreplace ordercancelreplacerequest amend amended modify modified change changed orderchanged update updated",
		cancels:  "cancel f canceled cancelled cxl ordercancelrequest delete deleted orderdeleted remove removed",
		fills:    "fill filled partialfill partiallyfilled execute executed execution",
		trades:   "trade traded match",
	})
	sideWords = map[string][]byte{
		"buy": Buy, "b": Buy, "bid": Buy, "1": Buy,
		"sell": Sell, "s": Sell, "ask": Sell, "a": Sell, "offer": Sell, "2": Sell, "-1": Sell,
		"short": SellShort, "sellshort": SellShort, "5": SellShort,
		"none": nil, "n": nil,
	}

	events      = [...]Event{adds: New, modifies: Replace, cancels: Cancel, fills: Fill}
	eventLabels = [...]string{fills: "fill", trades: "trade", clears: "clear", doesNothing: "no action"}
)

func meanings(words map[action]string) map[string]action {
	byWord := map[string]action{}
	for a, list := range words {
		for word := range strings.FieldsSeq(list) {
			byWord[word] = a
		}
	}
	return byWord
}

// csvFile reads the rows of a CSV of orders.
type csvFile struct {
	*table
	actions sheet.Vocabulary[action]
	sides   sheet.Vocabulary[[]byte]
}

func newCSV(t *table, actions map[string]action) *csvFile {
	return &csvFile{t, sheet.NewVocabulary(actions), sheet.NewVocabulary(sideWords)}
}

func (f *csvFile) readRow() error {
	a, err := f.action()
	if err != nil {
		return err
	}
	if a >= fills {
		f.sink.LeaveOut(eventLabels[a])
		return nil
	}
	at, err := f.readRequest(a)
	if err != nil {
		return err
	}
	return f.sink.Add(f.strategy(), at, events[a], &f.row)
}

// readRequest fills the Row, and returns its time.
func (f *csvFile) readRequest(a action) (timestamp.Time, error) {
	at, err := f.time()
	if err != nil {
		return 0, err
	}
	f.row = Row{}
	return at, f.readOrder(&f.row, a)
}

func (f *csvFile) strategy() []byte { return composed(f.cell(strategyColumn)) }

// action is the first thing to read of a row, so it also checks the row's width.
func (f *csvFile) action() (action, error) {
	if len(f.rows.Cells) > len(f.header) {
		return 0, fmt.Errorf("%d values under a header of %d: a value that holds %q needs quotes", len(f.rows.Cells), len(f.header), f.separator)
	}
	if a, ok := f.actions.Find(f.cell(actionColumn)); ok {
		return a, nil
	}
	if sheet.IsDigits(f.cell(actionColumn)) {
		return 0, f.fault(actionColumn, errors.New("is a number as in LOBSTER, but the columns are not LOBSTER's six"))
	}
	return 0, f.fault(actionColumn, errors.New("is not new, replace or cancel (or all through the file D, G and F, or A, M and C)"))
}

func (f *csvFile) readOrder(r *Row, a action) error {
	if a != adds {
		f.clearMissing()
	}
	if err := f.readNames(r, a); err != nil {
		return err
	}
	if cell := f.cell(sideColumn); len(cell) > 0 {
		side, ok := f.sides.Find(cell)
		if !ok {
			return f.fault(sideColumn, errors.New("is not buy, sell or short (or 1, 2 or 5)"))
		}
		r.Side = side
	}
	var err error
	r.Quantity, err = f.number(quantityColumn)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(r.Quantity, []byte("-")) {
		return f.fault(quantityColumn, errors.New("is negative: a sale is a side of sell"))
	}
	if f.isAtMarket(a) {
		r.Price = AtMarket
		return nil
	}
	r.Price, err = f.number(priceColumn)
	return err
}

// clearMissing empties the cells of a cancel or replace that say that they have no value, as R and
// databases write them.
func (f *csvFile) clearMissing() {
	for _, c := range [...]column{origIDColumn, sideColumn, quantityColumn, priceColumn} {
		switch string(f.cell(c)) {
		case "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", `\N`:
			f.rows.Cells[f.at[c]-1] = nil
		}
	}
}

func (f *csvFile) readNames(r *Row, a action) error {
	for _, c := range [...]column{idColumn, origIDColumn, symbolColumn} {
		if cell := f.cell(c); bytes.IndexByte(cell, fix.SOH) >= 0 || len(cell) > MaxCell {
			return f.fault(c, fmt.Errorf("holds SOH, which ends a FIX field, or is longer than %d bytes", MaxCell))
		}
	}
	r.ID = composed(sheet.TrimPointZero(f.cell(idColumn)))
	r.OrigID = composed(sheet.TrimPointZero(f.cell(origIDColumn)))
	r.Symbol = composed(f.cell(symbolColumn))
	if len(r.ID) == 0 && a != adds {
		r.ID = r.OrigID
	}
	if len(r.ID) == 0 {
		return f.fault(idColumn, nil)
	}
	return nil
}

func (f *csvFile) isAtMarket(a action) bool {
	price := f.cell(priceColumn)
	lacksPrice := a == adds && f.at[priceColumn] != 0 && len(price) == 0
	return lacksPrice || saysMarket(price) || saysMarket(f.cell(ordTypeColumn))
}

func saysMarket(cell []byte) bool {
	return bytes.EqualFold(cell, AtMarket) || bytes.EqualFold(cell, []byte("mkt"))
}

// composed spells accents one way, so that names which look alike are alike.
func composed(name []byte) []byte {
	if len(name) == 0 {
		return nil
	}
	return norm.NFC.Bytes(name)
}
