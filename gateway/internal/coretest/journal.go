package coretest

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/gateway/internal/record"
)

// Journal is a journal in memory, which nothing ever has to wait for. A power cut takes it back to its
// last Flush.
type Journal struct {
	opened, written, flushed tables
	tailLost                 bool
}

type tables map[string]map[uint64][]byte

func (t tables) clone() tables {
	copied := tables{}
	for name, records := range t {
		copied[name] = maps.Clone(records)
	}
	return copied
}

// NewJournal returns an empty journal.
func NewJournal() *Journal { return &Journal{written: tables{}} }

// Flush makes all so far survive a power cut.
func (j *Journal) Flush() { j.flushed = j.written.clone() }

// Reopen returns the journal as the next run finds it.
func (j *Journal) Reopen(powerCut bool) *Journal {
	kept := j.written
	if powerCut {
		kept = j.flushed
	}
	return &Journal{opened: kept.clone(), written: kept.clone(), flushed: kept.clone(), tailLost: powerCut}
}

// Names lists the tables.
func (j *Journal) Names() []string { return slices.Collect(maps.Keys(j.opened)) }

// TailLost reports whether the last run ended in a power cut.
func (j *Journal) TailLost() bool { return j.tailLost }

// Unrecorded returns 0: the journal is never a copy.
func (*Journal) Unrecorded() time.Duration { return 0 }

// Risk does nothing.
func (*Journal) Risk(float64) {}

// Append does nothing: changes take effect as they are made.
func (*Journal) Append(time.Duration) error { return nil }

// Progress says that all is flushed.
func (*Journal) Progress() (appended, flushed uint64) { return 0, 0 }

// Table returns the named table.
func (j *Journal) Table(name string) record.Table {
	if j.written[name] == nil {
		j.written[name] = map[uint64][]byte{}
	}
	return &table{j.opened[name], j.written[name]}
}

type table struct{ opened, written map[uint64][]byte }

func (t *table) Put(id uint64, value []byte) { t.written[id] = bytes.Clone(value) }
func (t *table) Delete(id uint64)            { delete(t.written, id) }

func (t *table) Trim(below uint64) {
	maps.DeleteFunc(t.written, func(id uint64, _ []byte) bool { return id < below })
}

func (t *table) All() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for _, id := range slices.Sorted(maps.Keys(t.opened)) {
			if !yield(id, t.opened[id]) {
				return
			}
		}
	}
}
