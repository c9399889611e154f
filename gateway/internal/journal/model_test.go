package journal_test

import (
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/gateway/internal/journal"
)

type key struct {
	table string
	id    uint64
}

// state is what the journal should hold after a commit that ended at some offset of the log.
type state struct {
	records map[key]string
	floors  map[string]uint64
	end     int64
}

func (s state) clone() state { return state{maps.Clone(s.records), maps.Clone(s.floors), s.end} }

func TestAgainstAModel(t *testing.T) {
	machine, dir, tables := journal.FakeMachine(t), scratch(t), []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		j := open(t, image{}.into(t, dir))
		defer func() { j.Abandon() }()
		now := state{records: map[key]string{}, floors: map[string]uint64{}}
		commits := []state{now.clone()} // the last that was flushed, and those since
		noteCommit := func(err error) {
			check(t, err)
			_, _, now.end = j.Unflushed()
			commits = append(commits, now.clone())
		}
		noteCommit(j.Append(0))
		drawKey := func(t *rapid.T) key {
			table := rapid.SampledFrom(tables).Draw(t, "table")
			return key{table, now.floors[table] + rapid.Uint64Range(0, 9).Draw(t, "id")}
		}
		reopen := func(t *rapid.T, want state, lost bool) {
			j = open(t, dir)
			got := map[key]string{}
			for _, table := range tables {
				var ids []uint64
				for id, value := range j.Table(table).All() {
					got[key{table, id}] = string(value)
					ids = append(ids, id)
				}
				if !slices.IsSorted(ids) || len(slices.Compact(ids)) != len(ids) {
					t.Fatalf("table %s yields %v", table, ids)
				}
			}
			if !maps.Equal(got, want.records) || j.TailLost() != lost {
				t.Fatalf("got %v with tail lost %v, want %v with %v", got, j.TailLost(), want.records, lost)
			}
			now = want.clone()
			commits = nil
			noteCommit(j.Append(0))
		}
		put := func(t *rapid.T) {
			for range rapid.IntRange(1, 5).Draw(t, "records") {
				k, value := drawKey(t), rapid.StringN(0, 20, -1).Draw(t, "value")
				j.Table(k.table).Put(k.id, []byte(value))
				now.records[k] = value
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": put,
			"put and commit": func(t *rapid.T) {
				put(t)
				noteCommit(j.Append(0))
			},
			"commit": func(*rapid.T) { noteCommit(j.Append(0)) },
			"flush":  func(t *rapid.T) { check(t, j.Flush()) },
			"delete": func(t *rapid.T) {
				k := drawKey(t)
				j.Table(k.table).Delete(k.id)
				delete(now.records, k)
			},
			"trim": func(t *rapid.T) {
				floor := drawKey(t)
				j.Table(floor.table).Trim(floor.id)
				now.floors[floor.table] = floor.id
				maps.DeleteFunc(now.records, func(k key, _ string) bool { return k.table == floor.table && k.id < floor.id })
			},
			"compact": func(t *rapid.T) {
				check(t, j.Compact())
				commits = commits[len(commits)-1:]
				commits[0].end = 0
			},
			"close": func(t *rapid.T) {
				check(t, j.Close(0))
				if rapid.Bool().Draw(t, "reboot") {
					machine.Boot = rand.Text()
				}
				reopen(t, now, false)
			},
			"kill": func(t *rapid.T) {
				j.Abandon()
				reopen(t, commits[len(commits)-1], false)
			},
			"power cut": func(t *rapid.T) {
				path, from, to := j.Unflushed()
				j.Abandon()
				kept := rapid.Int64Range(from, to).Draw(t, "kept")
				check(t, os.Truncate(path, kept))
				machine.Boot = rand.Text()
				commits = slices.DeleteFunc(commits, func(s state) bool { return s.end > kept })
				reopen(t, commits[len(commits)-1], true)
			},
		})
	})
}
