package journal_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAQueueIsReadBackFromWhereverItLies(t *testing.T) {
	dir := scratch(t)
	rapid.Check(t, func(t *rapid.T) {
		j := open(t, image{}.into(t, dir))
		defer func() { j.Abandon() }()
		q := j.Queue("q")
		check(t, j.Append(0))
		var values []string
		first := 0
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				for range rapid.IntRange(1, 8).Draw(t, "records") {
					value := fmt.Sprint(len(values), strings.Repeat("x", rapid.IntRange(0, 20).Draw(t, "KiB")<<10))
					q.Put(uint64(len(values)), []byte(value))
					j.Table("other").Put(uint64(len(values)), []byte("not of the queue"))
					values = append(values, value)
				}
				check(t, j.Append(0))
			},
			"trim": func(t *rapid.T) {
				first = rapid.IntRange(first, len(values)).Draw(t, "first")
				q.Trim(uint64(first))
				check(t, j.Append(0))
			},
			"compact": func(t *rapid.T) { check(t, j.Compact()) },
			"restart": func(t *rapid.T) {
				j.Abandon()
				j = open(t, dir)
				q = j.Queue("q")
				check(t, j.Append(0))
			},
			"": func(t *rapid.T) {
				for next := first; next < len(values); {
					check(t, q.Read(uint64(next), func(value []byte) {
						if string(value) != values[next] {
							t.Fatalf("record %d reads as %.10s", next, value)
						}
						next++
					}))
				}
			},
		})
	})
}

func TestDamageUnderAQueueIsReported(t *testing.T) {
	dir := scratch(t)
	j := open(t, dir)
	defer j.Abandon()
	q := j.Queue("q")
	q.Put(0, []byte("a"))
	check(t, j.Append(0))
	path, _, end := j.Unflushed()
	check(t, os.WriteFile(path, flipped(capture(t, dir)[firstLog], int(end-1)), 0o600))
	err := q.Read(0, func([]byte) { t.Error("a damaged record was passed on") })
	if err == nil || !strings.Contains(err.Error(), "damaged at byte 12") {
		t.Errorf("got %v", err)
	}
}
