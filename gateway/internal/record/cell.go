package record

import (
	"bytes"
	"iter"
)

// Cell is a table of one record, which is written only when it has changed. Its owner can offer its
// whole state at each commit, and need not remember what changed.
type Cell struct {
	table        Table
	saved, draft Writer
}

// OpenCell returns the named cell. If it holds a record, read is called with in set to its start.
func OpenCell(store Store, name string, in *Decoder, read func()) *Cell {
	c := &Cell{table: store.Table(name)}
	for _, value := range in.All(c.table) {
		c.saved = bytes.Clone(value)
		read()
	}
	return c
}

// Draft returns an empty record to fill and pass to Set.
func (c *Cell) Draft() Writer { return c.draft[:0] }

// Set stores a record that began as Draft.
func (c *Cell) Set(w Writer) {
	c.draft = w
	if !bytes.Equal(w, c.saved) {
		c.table.Put(0, w)
		c.saved, c.draft = w, c.saved
	}
}

// Discard is a store that keeps nothing, for a gateway that will never restart.
type Discard struct{}

// Table returns a table that stays empty.
func (d Discard) Table(string) Table { return d }

// Put does nothing.
func (Discard) Put(uint64, []byte) {}

// Delete does nothing.
func (Discard) Delete(uint64) {}

// Trim does nothing.
func (Discard) Trim(uint64) {}

// All yields nothing.
func (Discard) All() iter.Seq2[uint64, []byte] { return func(func(uint64, []byte) bool) {} }

// Keeps reports whether records for a table are worth encoding.
func Keeps(t Table) bool {
	_, discards := t.(Discard)
	return !discards
}
