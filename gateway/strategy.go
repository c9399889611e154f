package gateway

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/pacer"
	"github.com/sluice/sluice/internal/session"
)

// A strategy is asked to prove that it has its reports this long after the first, or after this
// many bytes. The question is repeated if a gap fill swallows it.
const (
	receiptAfter      = 100 * time.Millisecond
	receiptAfterBytes = 1 << 20
	receiptRepeat     = 5 * time.Second
)

// strategyLeg is one strategy: its mailbox, and its session or its embedded handle.
type strategyLeg struct {
	leg
	name        string
	embedded    bool
	version     fix.Version
	applVer     string
	password    [sha256.Size]byte
	box         mailbox
	venue       *venueLeg
	overflowing bool

	loggedOn, flowing bool
	muted             bool          // it sent a request to a full mailbox, and is not read until there is room
	receiptID         string        // of the TestRequest that is outstanding
	receiptCovers     uint64        // the mailbox's sent at that time
	receiptAt         time.Duration // when to ask

	handle  *Strategy
	visible uint64 // the mailbox's end at the last commit
}

func newStrategyLeg(g *Gateway, index int) (*strategyLeg, error) {
	cfg := &g.cfg.Strategies[index]
	v := slices.IndexFunc(g.cfg.Venues, func(v config.Venue) bool { return v.Name == cfg.Venue })
	venue := g.cfg.Venues[v]
	s := &strategyLeg{name: cfg.Name, embedded: cfg.Embedded, version: venue.BeginString, applVer: venue.DefaultApplVerID, receiptAt: never}
	s.leg, s.venue = leg{g: g, index: index, side: s}, g.venues[v]
	if cfg.Embedded {
		return s, nil
	}
	password, err := cfg.Password()
	g.secrets.AddPassword(password)
	s.password = sha256.Sum256([]byte(password))
	return s, err
}

func (s *strategyLeg) open() error {
	g := s.g
	if s.embedded {
		s.touch()
		return s.box.open(g.journal, s.name, 0)
	}
	return cmp.Or(
		s.box.open(g.journal, s.name, max(historyBytes/len(g.strategies), leastHistoryBytes)),
		s.openSession("strategy", s.name, session.Config{Version: s.version, ApplVerID: s.applVer, Sender: g.cfg.Listen.CompID, Target: s.name}),
	)
}

// authenticator compares digests, so that the time taken tells nothing of a password, nor its length.
func authenticator(legs map[*session.Session]*strategyLeg) func(*session.Session, *fix.Message) error {
	return func(s *session.Session, logon *fix.Message) error {
		given := logon.Get(fix.Password)
		if given == nil {
			given = logon.Get(fix.RawData)
		}
		if digest := sha256.Sum256(given); subtle.ConstantTimeCompare(digest[:], legs[s].password[:]) != 1 {
			return errors.New("wrong or missing password")
		}
		return nil
	}
}

func (s *strategyLeg) LoggedOn(*session.Session) {
	_ = s.g.do(func(time.Duration) error {
		if epoch := s.session.Info().Epoch; epoch != s.box.epoch {
			s.box.rewind(epoch)
		}
		s.loggedOn, s.flowing, s.muted, s.receiptID, s.receiptAt = true, true, false, "", never
		s.touch()
		return nil
	})
}

func (s *strategyLeg) LoggedOut(*session.Session) {
	_ = s.g.do(func(now time.Duration) error {
		s.loggedOn = false
		s.g.pacer.StrategyDown(s.index, now)
		s.touch()
		return nil
	})
}

func (s *strategyLeg) Received(_ *session.Session, m *fix.Message) {
	s.g.received(&s.leg, m, func(now time.Duration) {
		switch m.Type() {
		case fix.Heartbeat:
			if s.receiptID != "" && m.Is(fix.TestReqID, s.receiptID) {
				s.box.prove(s.receiptCovers)
				s.receiptID, s.receiptAt = "", never
			}
		case fix.Logout: // no receipt: it may close without reading on
			s.loggedOn = false
		default:
			s.g.pacer.SubmitLate(s.index, m, 0, s.session.Waited(), now)
			// More requests would only bring more reports. A strategy that returns to a full mailbox is
			// not muted before it has asked for what it missed.
			s.muted = s.muted || s.box.isFull() && !m.Type().IsSession()
		}
	})
}

func (s *strategyLeg) Sent(from, to int) []session.Stored {
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	if s.receiptID != "" { // the gap fill is about to swallow it
		s.receiptID, s.receiptAt = "", never
	}
	return s.box.between(from, to)
}

// post takes a message for the strategy. A notice is not worth keeping for one that is far behind.
func (s *strategyLeg) post(bare []byte) {
	if s.box.isFull() && pacer.IsNotice(fix.Type(fix.Find(bare, fix.MsgType))) {
		return
	}
	s.box.post(bare)
	s.touch()
}

func (s *strategyLeg) stage(now time.Duration) {
	s.watchOverflow()
	if s.embedded {
		s.box.save()
		return
	}
	s.offer()
	if s.owesReceipt() {
		if s.receiptAt == never {
			s.receiptAt = now + receiptAfter
		}
		if s.receiptAt <= now {
			s.receiptID = ""
		}
		if s.receiptAt <= now || s.box.unprovedBytes > receiptAfterBytes {
			s.askReceipt(now)
		}
		s.g.mailAt = min(s.g.mailAt, s.receiptAt)
	}
	s.box.save()
	s.stageSession(nil)
}

// offer passes waiting reports to the session, as many as one commit should carry.
func (s *strategyLeg) offer() {
	const most = 256 << 10
	at := time.Now()
	for offered := 0; s.loggedOn && s.flowing && offered < most && s.box.waiting() > 0; {
		bare := s.box.next()
		seq := s.session.Send(bare)
		if seq == 0 {
			s.loggedOn = false
			return
		}
		s.box.markSent(seq, at)
		offered += len(bare)
	}
}

func (s *strategyLeg) owesReceipt() bool { return s.loggedOn && s.box.proved < s.box.sent }

// isBehind reports whether the strategy is connected and may lack some of its reports.
func (s *strategyLeg) isBehind() bool {
	return s.owesReceipt() || (s.loggedOn || s.handle != nil) && s.box.waiting() > 0
}

func (s *strategyLeg) askReceipt(now time.Duration) {
	if s.owesReceipt() && s.receiptID == "" {
		s.receiptID, s.receiptCovers, s.receiptAt = "R"+strconv.FormatInt(int64(now), 36), s.box.sent, now+receiptRepeat
		s.session.Send(fix.Builder(nil).Start(fix.TestRequest).String(fix.TestReqID, s.receiptID))
		s.touch()
	}
}

// watchOverflow stops and resumes the reading of the strategy's venue.
func (s *strategyLeg) watchOverflow() {
	switch {
	case !s.overflowing && s.box.waitingBytes > s.g.overflow:
		s.g.log.Error("the venue is not read until a strategy takes its reports", "strategy", s.name, "reports", s.box.waiting())
		s.venue.overflowing++
	case s.overflowing && s.box.waitingBytes < s.g.overflow/8*7:
		s.venue.overflowing--
	default:
		return
	}
	s.overflowing = !s.overflowing
	s.venue.touch()
}

func (s *strategyLeg) release() {
	if s.embedded {
		s.visible = s.box.letters.End()
		s.handle.signal()
		return
	}
	s.flowing = s.session.Release()
	s.muted = s.muted && s.box.isFull()
	s.session.Pause(s.muted)
	if s.loggedOn && s.flowing && s.box.waiting() > 0 {
		s.Wake()
	}
}
