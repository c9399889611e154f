package recording

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/fix"
)

var (
	typeWords = map[string]orderType{
		"new": newOrder, "d": newOrder, "order": newOrder, "neworder": newOrder, "newordersingle": newOrder, "add": newOrder,
		"replace": replace, "g": replace, "amend": replace, "modify": replace, "cancelreplace": replace, "ordercancelreplacerequest": replace,
		"cancel": cancel, "f": cancel, "delete": cancel, "ordercancelrequest": cancel,
	}
	sideWords = map[string][]byte{
		"buy": buy, "b": buy, "bid": buy, "1": buy,
		"sell": sell, "s": sell, "ask": sell, "offer": sell, "2": sell, "-1": sell,
		"short": sellShort, "sellshort": sellShort, "5": sellShort,
	}
)

// vocabulary looks keywords up, and remembers how a file spells them.
type vocabulary[T any] struct{ words, spellings map[string]T }

func newVocabulary[T any](words map[string]T) vocabulary[T] {
	return vocabulary[T]{words, map[string]T{}}
}

func (v vocabulary[T]) find(cell []byte) (T, bool) {
	const maxSpellings = 1000
	meaning, ok := v.spellings[string(cell)]
	if ok {
		return meaning, true
	}
	if meaning, ok = v.words[string(cell)]; !ok {
		meaning, ok = v.words[keyword(cell)]
	}
	if ok && len(v.spellings) < maxSpellings && len(cell) <= maxCell {
		v.spellings[string(cell)] = meaning
	}
	return meaning, ok
}

// csvFile reads the rows of a CSV of orders.
type csvFile struct {
	*table
	loader *loader
	types  vocabulary[orderType]
	sides  vocabulary[[]byte]
}

func newCSV(l *loader, t *table) *csvFile {
	return &csvFile{t, l, newVocabulary(typeWords), newVocabulary(sideWords)}
}

func (f *csvFile) readRow() (err error) {
	if len(f.cells) > len(f.header) {
		return fmt.Errorf("%d values under a header of %d: a value that holds %q needs quotes", len(f.cells), len(f.header), f.separator)
	}
	rec, ok := record{kind: listed}, false
	if rec.time, err = f.time(); err != nil {
		return err
	}
	if rec.msgType, ok = f.types.find(f.cell(typeColumn)); !ok {
		if _, numeric := whole(f.cell(typeColumn)); numeric {
			return f.fault(typeColumn, errors.New("is a number as in LOBSTER, but the columns are not LOBSTER's six"))
		}
		return f.fault(typeColumn, errors.New("is not new, replace or cancel (or D, G or F)"))
	}
	var r row
	if err := f.readOrder(&r, rec.msgType); err != nil {
		return err
	}
	if rec.session, err = f.loader.session(composed(f.cell(strategyColumn)), nil, fix.FIX44); err != nil {
		return err
	}
	return f.loader.addRow(rec, &r)
}

func (f *csvFile) readOrder(r *row, t orderType) (err error) {
	for _, c := range [...]column{idColumn, origIDColumn, symbolColumn} {
		if cell := f.cell(c); bytes.IndexByte(cell, fix.SOH) >= 0 || len(cell) > maxCell {
			return f.fault(c, fmt.Errorf("holds SOH, which ends a FIX field, or is longer than %d bytes", maxCell))
		}
	}
	r.id, r.origID, r.symbol = composed(f.cell(idColumn)), composed(f.cell(origIDColumn)), composed(f.cell(symbolColumn))
	if len(r.id) == 0 && t != newOrder {
		r.id = r.origID
	}
	if len(r.id) == 0 {
		return f.fault(idColumn, nil)
	}
	if cell, ok := f.cell(sideColumn), false; len(cell) > 0 {
		if r.side, ok = f.sides.find(cell); !ok {
			return f.fault(sideColumn, errors.New("is not buy, sell or short (or 1, 2 or 5)"))
		}
	}
	if r.quantity, err = f.number(quantityColumn); err != nil {
		return err
	}
	if bytes.HasPrefix(r.quantity, []byte("-")) {
		return f.fault(quantityColumn, errors.New("is negative: a sale is a side of sell"))
	}
	if price := f.cell(priceColumn); bytes.EqualFold(price, atMarket) || len(price) == 0 && t == newOrder && f.at[priceColumn] != 0 {
		r.price = atMarket
		return nil
	}
	r.price, err = f.number(priceColumn)
	return err
}

// composed spells accents one way, so that names which look alike are alike.
func composed(name []byte) []byte { return norm.NFC.Bytes(name) }
