package journal_test

import (
	"testing"

	"github.com/sluice/sluice/gateway/internal/journal"
)

func TestALogCutBelowWhatTheLeasesCoverIsRefused(t *testing.T) {
	for name, risks := range map[string][]float64{"a command": {1}, "leases flushed in the background": {0.4, 0.4, 0.4}} {
		t.Run(name, func(t *testing.T) {
			machine, dir := journal.FakeMachine(t), scratch(t)
			j := open(t, dir)
			put(t, j, 1, "a")
			_, _, before := j.Unflushed()
			for _, risk := range risks {
				j.Risk(risk)
				put(t, j, 2, "b")
				check(t, j.Flush())
			}
			_, _, floor := j.Unflushed()
			killed := capture(t, dir)
			for range 3 {
				put(t, j, 2, "b")
			}
			check(t, j.Close(0))
			closed := capture(t, dir)
			cut := func(files image, size int64) string {
				return files.with(firstLog, files[firstLog][:size]).into(t, dir)
			}

			for _, machine.Boot = range []string{"first", "second"} {
				for size := int64(headerSize); size <= before; size++ {
					refused(t, cut(closed, size), firstLog, "cut short")
				}
				for size := floor; size < int64(len(closed[firstLog])); size++ {
					expect(t, cut(closed, size), "1=a 2=b", true)
				}
				torn := open(t, cut(killed, floor-1)) // whatever the last write held
				torn.Abandon()
				if !torn.TailLost() {
					t.Error("a torn write passed for no loss")
				}
			}
		})
	}
}

func TestAnEmptiedLogAfterACompactionIsRefused(t *testing.T) {
	const log = "00000002.log"
	dir := scratch(t)
	j := open(t, dir)
	put(t, j, 1, "a")
	check(t, j.Compact())
	j.Risk(1)
	put(t, j, 2, "b")
	check(t, j.Close(0))
	files := capture(t, dir)
	refused(t, files.with(log, files[log][:headerSize]).into(t, dir), log, "cut short")
}
