package journal

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Table returns the named table. Its All is valid until the first commit, and during Reread.
func (j *Journal) Table(name string) record.Table { return j.table(name) }

func (j *Journal) table(name string) *table {
	t := j.tables[name]
	if t == nil {
		t = &table{j: j, number: uint64(len(j.tables)) + 1}
		j.tables[name] = t
		j.names.Put(t.number, []byte(name))
	}
	return t
}

// Names returns the names of the tables, sorted.
func (j *Journal) Names() []string { return slices.Sorted(maps.Keys(j.tables)) }

// table is a record.Table.
type table struct {
	j      *Journal
	number uint64
}

func (t *table) Put(id uint64, value []byte) { t.j.change(opPut, t.number, id, value) }
func (t *table) Delete(id uint64)            { t.j.change(opDelete, t.number, id, nil) }
func (t *table) Trim(id uint64)              { t.j.change(opTrim, t.number, id, nil) }

func (t *table) All() iter.Seq2[uint64, []byte] { return t.j.readable().all(t.number) }

func (j *Journal) readable() *contents { return cmp.Or(j.opened, j.reread) }

// Reread lets use read tables that this run has not touched yet, as a start does. Commits go on while
// the files are loaded.
func (j *Journal) Reread(use func() error) error {
	j.compacting.Lock()
	defer j.compacting.Unlock()
	c, _, err := j.dir.load(j.log.generation)
	if err == nil {
		j.reread = c
		err = use()
		j.reread = nil
	}
	return errors.Join(err, c.close())
}

func (j *Journal) change(o op, table, id uint64, value []byte) {
	j.batch = appendChange(j.batch, o, table, id, value)
}
