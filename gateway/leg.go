package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/session"
)

// seqLease is how many sequence numbers a session may use beyond what is flushed. After a power cut
// it skips that many, so that none is used twice. It is part of the journal's format.
const seqLease = 100_000

// leg is what the gateway's two sides have in common: a session whose numbers are journaled.
type leg struct {
	g       *Gateway
	index   int
	side    side
	session *session.Session // nil for an embedded strategy
	table   record.Table
	saved   session.Numbers
	w       record.Writer
	isDirty bool
	isRung  bool // under rungMu
}

// side is a leg's part in a commit: before the journal is written, and after.
type side interface {
	session.Handler
	session.Store
	stage(now time.Duration)
	release()
}

// openSession restores the leg's numbers and prepares its session. role is "venue" or "strategy".
func (l *leg) openSession(role, name string, cfg session.Config) error {
	g := l.g
	l.table = g.journal.Table(fmt.Sprintf("session/%s/%s/%s/%s", role, cfg.Version, cfg.Sender, cfg.Target) +
		optional(cfg.SenderSub, cfg.SenderLoc, cfg.TargetSub, cfg.TargetLoc))
	var in record.Reader
	for _, value := range l.table.All() {
		l.saved = session.Numbers{NextOut: int(in.Start(value).Int()), NextIn: int(in.Int()), Epoch: in.Int()}
		if min(l.saved.NextOut, l.saved.NextIn) < 1 {
			return cmp.Or(in.Err, fmt.Errorf("the stored sequence numbers of %s %s are below 1", role, name))
		}
		if g.journal.TailLost() {
			l.saved.NextOut += seqLease
			l.write()
		}
	}
	cfg.Handler, cfg.Store, cfg.Logger = l.side, l.side, g.log.With(role, name)
	cfg.Secrets = &g.secrets
	if !g.cfg.MessageLog.Off {
		log := newMessageLog(g.cfg, role+"-"+name, g.log, &g.secrets)
		g.logs, cfg.Trace = append(g.logs, log), log.add
	}
	l.session = session.New(cfg)
	l.touch()
	return in.Err
}

// optional adds the parts of a session's identity that most sessions lack.
func optional(senderSub, senderLoc, targetSub, targetLoc string) string {
	if senderSub+senderLoc+targetSub+targetLoc == "" {
		return ""
	}
	return fmt.Sprintf("/%s/%s/%s/%s", senderSub, senderLoc, targetSub, targetLoc)
}

func (l *leg) touch() {
	if !l.isDirty {
		l.isDirty, l.g.dirty = true, append(l.g.dirty, l)
	}
}

// stageSession journals the numbers of all that the session is about to write.
func (l *leg) stageSession(admit func(*fix.Message) bool) {
	numbers := l.session.Stage(admit)
	if numbers == l.saved {
		return
	}
	if numbers.Epoch != l.saved.Epoch {
		l.g.journal.Risk(1) // a lease on the old numbers says nothing of the new
	} else {
		l.g.journal.Risk(float64(numbers.NextOut-l.saved.NextOut) / seqLease)
	}
	l.saved = numbers
	l.write()
}

func (l *leg) write() {
	l.w = l.w[:0].Int(int64(l.saved.NextOut)).Int(int64(l.saved.NextIn)).Int(l.saved.Epoch)
	l.table.Put(0, l.w)
}

func (l *leg) Numbers() session.Numbers { return l.saved }

// Wake may run under the engine's locks, so it must not take the gateway's.
func (l *leg) Wake() {
	g := l.g
	g.rungMu.Lock()
	if !l.isRung {
		l.isRung, g.rung = true, append(g.rung, l)
	}
	g.rungMu.Unlock()
	select {
	case g.bell <- struct{}{}:
	default:
	}
}

func (l *leg) describe() status.Session {
	info := l.session.Info()
	return status.Session{
		LoggedOn: info.LoggedOn, NextOut: info.NextOut, NextIn: info.NextIn, LastLogout: info.LastLogout, LastError: info.LastError,
	}
}
