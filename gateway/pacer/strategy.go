package pacer

import (
	"bytes"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
)

// strategy is one client. Inside the pacer its IDs carry its prefix, as the venue sees them.
type strategy struct {
	venue   *venue
	index   int
	cfg     config.Strategy
	limits  []*limit // its own, then its venue's
	halted  bool
	doubted bool              // since a power cut it has sent nothing new, so what it resends may have left already
	orders  map[uint32]*order // those at hand; the others are on the shelf
	shelf   shelf
	lastKey uint32
	tables  strategyTables

	classes  [ranks][]*class
	queued   [ranks]int
	bounded  [ranks]int // those of them that count towards max_queue
	unvalued int        // those that are quotes or crosses
	aging    chain
	counted  []*limit // scratch

	places      [ranks]int64 // in line
	oldestPlace int64
	hasSaved    bool // one of its requests may be saving up slots

	open, unknown          int
	received, sent, netted uint64
	rejected               map[status.Cause]uint64
	waits                  status.Waits
}

func newStrategy(v *venue, index int, cfg config.Strategy) *strategy {
	s := &strategy{venue: v, index: index, cfg: cfg, orders: map[uint32]*order{}, rejected: map[status.Cause]uint64{}}
	s.shelf.pages = map[uint32]record.Writer{}
	v.strategies = append(v.strategies, s)
	return s
}

func (s *strategy) ownLimits() []*limit { return s.limits[:len(s.limits)-len(s.venue.limits)] }

// deadline returns when the strategy's oldest request expires.
func (s *strategy) deadline() time.Duration {
	if s.aging.first == nil {
		return never
	}
	return s.aging.first.born + time.Duration(s.cfg.MaxWait)
}

// StrategyDown reports that a strategy has disconnected. Its cancels still go.
func (p *Pacer) StrategyDown(strategy int, now time.Duration) {
	p.at(now)
	p.strategies[strategy].leave(status.Disconnected, "the strategy disconnected while the request was queued")
}

func (s *strategy) leave(cause status.Cause, text string) {
	s.emptyQueue(cause, text)
	if s.cfg.CancelOnDisconnect {
		s.cancelAll()
	}
}

// emptyQueue rejects all that waits, except cancels and the gateway's own requests.
func (s *strategy) emptyQueue(cause status.Cause, text string) {
	for s.aging.first != nil {
		s.reject(s.aging.first, cause, text)
	}
}

// hasID reports whether a field holds an ID that a strategy chooses, and id_prefix applies to.
func hasID(tag fix.Tag) bool {
	return tag == fix.ClOrdID || tag == fix.OrigClOrdID || tag == fix.ListID
}

// prefixed returns a bare copy of m with the IDs that the venue will see.
func (s *strategy) prefixed(m *fix.Message) []byte {
	p := s.venue.p
	if p.bare = m.AppendBare(p.bare[:0]); s.cfg.IDPrefix == "" {
		return bytes.Clone(p.bare)
	}
	return rewrite(make([]byte, 0, len(p.bare)+2*len(s.cfg.IDPrefix)), p.bare, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
		if hasID(tag) && len(value) > 0 {
			return b.String(tag, s.id(value))
		}
		return b.Bytes(tag, value)
	})
}

// id returns one of the strategy's IDs as the venue sees it.
func (s *strategy) id(own []byte) string {
	if len(own) == 0 || s.cfg.IDPrefix == "" {
		return string(own)
	}
	return s.cfg.IDPrefix + string(own)
}

// reply passes a message to the strategy, with its IDs as it chose them.
func (s *strategy) reply(bare fix.Builder) {
	p := s.venue.p
	p.buf = bare
	if prefix := s.cfg.IDPrefix; prefix != "" {
		p.bare = rewrite(p.bare[:0], bare, func(b fix.Builder, tag fix.Tag, value []byte) fix.Builder {
			if (hasID(tag) || tag == fix.BusinessRejectRefID) && len(value) > len(prefix) {
				value = bytes.TrimPrefix(value, []byte(prefix))
			}
			return b.Bytes(tag, value)
		})
		bare = p.bare
	}
	p.out.Reply(s.index, bare)
}

func (s *strategy) notify(headline, text string) {
	if s.cfg.Notify {
		s.reply(s.venue.p.buf.Notice(headline, text))
	}
}
