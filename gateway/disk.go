package gateway

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/messagelog"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/logline"
)

// disk is the files in data_dir, which share its room. The journal comes first.
type disk struct {
	dir     string
	journal *journal.Journal
	logs    *messagelog.Folder
	free    atomic.Int64

	room       record.Room
	size       int64
	compactNow chan struct{}
}

// openDisk opens the journal and the message logs. The logs of an earlier run may have filled the disk, so
// they give way before anything is written.
func (g *Gateway) openDisk(cfg *config.Config) (*disk, error) {
	d := &disk{dir: filepath.Join(cfg.DataDir, "journal"), compactNow: make(chan struct{}, 1)}
	var err error
	d.logs, err = messagelog.Open(logline.Folder(cfg.DataDir), cfg.MessageLog, &g.secrets, g.log)
	if err != nil {
		return nil, err
	}
	d.journal, err = journal.Open(d.dir)
	if err != nil {
		return nil, err
	}
	if err := d.giveWay(); err != nil {
		d.journal.Abandon()
		return nil, err
	}
	if unrecorded := d.journal.Unrecorded(); unrecorded > 0 {
		g.log.Warn("data_dir is a copy, and its original may have traded since: that use is assumed, and unanswered orders are unknown",
			"since", unrecorded.Round(time.Millisecond))
	} else if d.journal.TailLost() {
		g.log.Warn("the journal may have lost its tail: windows count as full, and unanswered orders as unknown")
	}
	return d, nil
}

// giveWay has the message logs leave the journal the room that it needs, and some to grow into.
func (d *disk) giveWay() error {
	space, err := d.journal.Space()
	if err != nil {
		return err
	}
	d.size = space.Size
	d.free.Store(space.Free)
	d.logs.GiveWay(messagelog.Disk{Dir: d.dir, Size: space.Size, Spare: space.Spare, Headroom: 3 * space.Reserve})
	return nil
}

// checkRoom sets room aside, and tells the core if the disk has filled or has room again. A disk that
// cannot be measured is taken to be as it was.
func (d *disk) checkRoom(l *loop) {
	if d.giveWay() != nil {
		return
	}
	if room, err := d.journal.SetAside(); err == nil && room != d.room {
		d.room = room
		l.step(func(c *core.Core) { c.SetRoom(room) })
	}
	if d.journal.Overgrown() {
		signal(d.compactNow)
	}
}

func (d *disk) keepCompacted(ctx context.Context, l *loop) {
	hadRoom := true
	every(ctx, d.compactNow, func() {
		if !d.journal.Overgrown() {
			return
		}
		err := d.journal.Compact()
		noRoom := errors.Is(err, journal.ErrNoRoom)
		if noRoom && hadRoom {
			l.log.Warn("the journal is not compacted until the disk has room")
		}
		hadRoom = !noRoom
		if err != nil && !noRoom {
			l.View(func(*core.Core) { l.fail(err) })
		}
	})
}
