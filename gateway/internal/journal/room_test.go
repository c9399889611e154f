package journal_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/disktest"
)

// On a disk of 32 MiB the reserve is 2 MiB.
const diskMB, reserve = 32, 2 << 20

var page = strings.Repeat("x", 16<<10)

func setAside(t *testing.T, j *journal.Journal) record.Room {
	t.Helper()
	room, err := j.SetAside()
	check(t, err)
	return room
}

func onFullDisk(t *testing.T) (disk disktest.Disk, dir string, j *journal.Journal) {
	disk = disktest.New(t, diskMB)
	dir = filepath.Join(disk.Dir, "journal")
	j = open(t, dir)
	put(t, j, 0, "a")
	if room := setAside(t, j); room != record.RoomEnough {
		t.Fatalf("an empty disk has room %d", room)
	}
	disk.Fill()
	return disk, dir, j
}

func TestCompactionsWinTheReserveBackOnAFullDisk(t *testing.T) {
	disk, dir, j := onFullDisk(t)
	for n := range 10 * reserve / len(page) {
		put(t, j, 1, page)
		if room := setAside(t, j); room != record.RoomReserve {
			t.Fatalf("after %d commits the room is %d", n, room)
		}
		if j.Overgrown() {
			check(t, j.Compact())
		}
		if n%100 == 99 {
			j.Abandon()
			disk.Fill()
			j = open(t, dir)
		}
		disk.Fill()
	}
	put(t, j, 1, "b")
	disk.Free()
	if room := setAside(t, j); room != record.RoomEnough {
		t.Errorf("with the disk free again the room is %d", room)
	}
	check(t, j.Close(0))
	expect(t, dir, "0=a 1=b", false)
}

func TestACompactionThatDoesNotFitHarmsNothing(t *testing.T) {
	for name, knowsItIsFull := range map[string]bool{"foreseen": true, "half-way": false} {
		t.Run(name, func(t *testing.T) {
			disk, dir, j := onFullDisk(t)
			const records = reserve * 5 / 8 / (16 << 10)
			for id := range uint64(records) {
				put(t, j, 1+id, page)
			}
			if knowsItIsFull && setAside(t, j) != record.RoomLastHalf {
				t.Error("the reserve is more than half used, and nothing says so")
			}
			if err := j.Compact(); !errors.Is(err, journal.ErrNoRoom) || j.Overgrown() {
				t.Fatalf("Compact returned %v; to be tried again at once: %v", err, j.Overgrown())
			}
			disk.Fill()
			j.Table("t").Trim(1 + records)
			put(t, j, 1+records, "z")
			check(t, j.Close(0))

			if !knowsItIsFull { // the attempt has used the drafts up
				disk.Free()
			}
			j = open(t, dir)
			check(t, j.Append(0))
			setAside(t, j)
			check(t, j.Compact()) // now that little is left
			check(t, j.Close(0))
			expect(t, dir, "81=z", false)
		})
	}
}
