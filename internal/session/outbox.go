package session

import (
	"slices"

	"github.com/sluice/sluice/fix"
)

// outgoing is a frame that waits for Release.
type outgoing struct {
	frame   []byte
	unasked bool // a session message that the engine made
}

// frames is a queue that knows its size.
type frames struct {
	list  []outgoing
	bytes int
}

func (f *frames) push(out outgoing) {
	f.list = append(f.list, out)
	f.bytes += len(out.frame)
}

// outbox holds what a connection has yet to write, in the order in which it must leave.
type outbox struct {
	pending frames
	staged  int  // how many of pending may leave
	isHeld  bool // the owner has held back the next

	// New messages are deferred during a replay, since the peer would take them for another gap, and
	// while a venue that began with a ResendRequest has yet to send its Logon.
	deferred    frames
	replayEnd   int // the last number of the replay, or 0
	awaitsLogon bool

	postponed [][]byte // bare session messages, which are numbered once Stage admits them
	batch     []byte
	scratch   fix.Message
}

func (o *outbox) defers() bool { return o.replayEnd > 0 || o.awaitsLogon }

// add takes a new message.
func (o *outbox) add(out outgoing) {
	if o.defers() {
		o.deferred.push(out)
	} else {
		o.pending.push(out)
	}
}

// addResent takes a message of a replay, which reaches up to the number last.
func (o *outbox) addResent(out outgoing, last int) {
	o.pending.push(out)
	if last >= o.replayEnd {
		o.replayEnd = 0
		o.resume()
	}
}

func (o *outbox) endWaitForLogon() {
	o.awaitsLogon = false
	o.resume()
}

func (o *outbox) resume() {
	if o.defers() {
		return
	}
	for _, out := range o.deferred.list {
		o.pending.push(out)
	}
	o.deferred = frames{}
}

func (o *outbox) postpone(bare []byte) {
	const most = 1000
	if len(o.postponed) == most {
		o.postponed = o.postponed[1:]
	}
	o.postponed = append(o.postponed, bare)
}

// stage marks the pending frames, up to the first that admit holds back. It reports whether that is all.
func (o *outbox) stage(admit func(*fix.Message) bool) bool {
	for ; o.staged < len(o.pending.list); o.staged++ {
		if out := o.pending.list[o.staged]; out.unasked && !o.admits(admit, out.frame) {
			break
		}
	}
	o.isHeld = o.staged < len(o.pending.list)
	return !o.isHeld
}

// nextPostponed takes the oldest postponed message, if there is one and it may leave.
func (o *outbox) nextPostponed(admit func(*fix.Message) bool) []byte {
	if len(o.postponed) == 0 || !o.admits(admit, o.postponed[0]) {
		return nil
	}
	bare := o.postponed[0]
	o.postponed = o.postponed[1:]
	return bare
}

func (o *outbox) admits(admit func(*fix.Message) bool, message []byte) bool {
	return admit == nil || o.scratch.Parse(message) != nil || admit(&o.scratch)
}

// dispatch sees to frames that have just become pending. Without a Store they leave at once. An owner
// stages after its own Send, and must be woken for the rest. It needs the mutex.
func (s *Session) dispatch(wake bool) {
	if s.cfg.Store == nil {
		s.guard.outbox.stage(nil)
		s.guard.writeStaged()
	} else if wake {
		s.wake()
	}
}

// Stage marks what was sent so far as ready to leave, and returns the numbers to save first. admit,
// if not nil, sees each session message that the engine made, and may hold it back, with all behind
// it, until a later Stage. On a session that dials, a Heartbeat comes bare and holds up nothing.
// admit must not call the session.
func (s *Session) Stage(admit func(*fix.Message) bool) Numbers {
	for {
		numbers, postponed := s.stage(admit)
		if postponed == nil {
			return numbers
		}
		s.Send(postponed)
	}
}

func (s *Session) stage(admit func(*fix.Message) bool) (numbers Numbers, postponed []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.guard; g != nil && g.outbox.stage(admit) && s.info.LoggedOn {
		postponed = g.outbox.nextPostponed(admit)
	}
	return s.numbers(), postponed
}

// Release writes what Stage marked, without waiting, and reports whether the peer is keeping up.
func (s *Session) Release() (flowing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guard
	if g == nil {
		return true
	}
	g.writeStaged()
	return g.backlog()+g.outbox.deferred.bytes < congested && g.socket.Err() == nil
}

// writeStaged needs the session's mutex.
func (g *guard) writeStaged() {
	o := &g.outbox
	staged := o.pending.list[:o.staged]
	if len(staged) == 0 {
		return
	}
	o.batch = o.batch[:0]
	for _, out := range staged {
		o.batch = append(o.batch, out.frame...)
		g.session.cfg.Trace(true, out.frame)
	}
	if before := g.session.cfg.BeforeWrite; before != nil {
		before()
	}
	_, _ = g.Conn.Write(o.batch) // the socket closes the connection on an error, which the reader reports
	o.pending.list = slices.Delete(o.pending.list, 0, o.staged)
	o.pending.bytes -= len(o.batch)
	o.staged = 0
	if cap(o.batch) > congested {
		o.batch = nil
	}
	g.signalLocked()
}
