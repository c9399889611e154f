// Package upgrade moves the records of journal version 1 to the tables of version 2, so that no other
// part need know them. The move is part of the run's first commit, so it happens whole or not at all.
package upgrade

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/gateway/internal/record"
)

// FromVersion1 returns a store that holds what the given one does, in the present format. names lists its tables.
func FromVersion1(old record.Store, names []string, in *record.Decoder) record.Store {
	s := &store{Store: old, moved: map[string]record.Writer{}, crashMattersUntil: map[string]int64{}}
	for _, name := range slices.Backward(slices.Sorted(slices.Values(names))) { // venues before their strategies
		switch kind, rest, _ := strings.Cut(name, "/"); kind {
		case "pacer":
			for range s.take(name, in) {
				s.put("halt", 0, record.Writer(nil).Bool(in.Bool()))
			}
		case "venue":
			for range s.take(name, in) {
				s.moveVenue(rest, in)
			}
		case "strategy":
			s.moveStrategy(rest, in)
		case "past":
			if rest == "" {
				s.movePast(in)
			}
		}
	}
	return s
}

func (s *store) moveVenue(venue string, in *record.Decoder) {
	halted := in.Bool()
	epoch := in.Int()
	catchingUp := in.Bool()
	skipped := in.Bool()
	crashMattersUntil := in.Int()
	lease := in.Int()
	s.crashMattersUntil[venue] = crashMattersUntil
	firstSent := in.Int()
	lastForgotten := in.Int()

	var received int64
	for range in.All(s.Store.Table("proofs/" + venue)) {
		in.Int() // the time of the proof
		if proofEpoch, seq := in.Int(), in.Int(); proofEpoch == epoch {
			received = seq
		}
	}
	reconcile := false
	for range s.take("sweep/"+venue, in) {
		reconcile = in.Bool()
	}
	var w record.Writer
	s.put("halt/"+venue, 0, w.Bool(halted))
	s.put("lease/"+venue, 0, w.Int(lease))
	s.put("recovery/"+venue, 0, w.Int(epoch).Int(received).Bool(skipped).Bool(reconcile).Bool(catchingUp).Int(crashMattersUntil))

	// The number of the first entry is the count of those that were forgotten, of whatever sender, type and place.
	for forgotten := range in.All(s.Store.Table("sent/" + venue)) {
		if forgotten > 0 {
			s.put("summary/"+venue, 1, w.Int(firstSent).Int(lastForgotten).String("").String("").String("").String("").Bool(true).Int(int64(forgotten)))
		}
		break
	}
}

// moveStrategy also notes that the journal has held the strategy's session. Version 1 kept a record of a
// strategy only after a halt or a power cut.
func (s *store) moveStrategy(label string, in *record.Decoder) {
	for range s.Store.Table("resends/" + label).All() {
		return // it has been moved
	}
	var halted, sentNothingNew bool
	for range s.take("strategy/"+label, in) {
		halted = in.Bool()
		sentNothingNew = in.Bool()
	}
	var w record.Writer
	s.put("halt/"+label, 0, w.Bool(halted))
	venue, _, _ := strings.Cut(label, "/")
	s.put("resends/"+label, 0, w.Bool(sentNothingNew).Int(s.crashMattersUntil[venue]-int64(24*time.Hour)))
}

// movePast gives each strategy a table of the IDs that are done with.
func (s *store) movePast(in *record.Decoder) {
	const (
		markBits = 4
		hours    = 1 << 12
	)
	now := int64(in.Now.Hours())
	next := map[string]uint64{}
	var w record.Writer
	old := s.Store.Table("past")
	end := uint64(0)
	for n := range in.All(old) {
		table := "past/" + in.Text()
		w = w[:0].Int(in.Int()).Bytes(in.Bytes()).Int(in.Int())
		marks := in.Int()
		age := (now + hours - marks>>markBits%hours) % hours
		s.put(table, next[table], w.Int(marks&(1<<markBits-1)).Int(now-age))
		next[table]++
		end = n + 1
	}
	if end > 0 {
		old.Trim(end)
	}
}

// store shows the moved records as if the journal had held them when it was opened.
type store struct {
	record.Store
	moved             map[string]record.Writer // by table: pairs of ID and record
	crashMattersUntil map[string]int64         // by venue: a day after the last power cut
}

// take yields a table's records, and deletes them.
func (s *store) take(name string, in *record.Decoder) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		table := s.Store.Table(name)
		for id := range in.All(table) {
			table.Delete(id)
			if !yield(id) {
				return
			}
		}
	}
}

func (s *store) put(table string, id uint64, value []byte) {
	s.Store.Table(table).Put(id, value)
	s.moved[table] = s.moved[table].Int(int64(id)).Bytes(value)
}

func (s *store) Table(name string) record.Table {
	if records, isMoved := s.moved[name]; isMoved {
		delete(s.moved, name)
		return &movedTable{s.Store.Table(name), records}
	}
	return s.Store.Table(name)
}

type movedTable struct {
	record.Table
	records []byte
}

// All yields the records once, and then lets go of them.
func (t *movedTable) All() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		var in record.Reader
		in.Start(t.records)
		t.records = nil
		for in.More() {
			if !yield(uint64(in.Int()), in.Bytes()) {
				return
			}
		}
	}
}
