package sim

import (
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/session"
)

// seat joins one session of the venue to its FIX session. The server's lock guards it.
type seat struct {
	server  *Server
	index   int
	session *Session
	peer    *session.Session
	logouts int
	hangUp  *time.Timer   // set from a Logout until the connection ends
	ended   chan struct{} // closed when the latest connection has ended

	everReset atomic.Bool // by the dialect, so that the numbers are no leftover of an earlier run
	// The engine asks for these under its send lock, which the server takes while it holds its own.
	logonFields atomic.Pointer[fix.Builder]
}

// admit has the dialect vet a Logon before the engine sees it, since the engine cannot refuse one
// in a venue's words. It returns the refusal as a frame, or nil.
func (t *seat) admit(logon *fix.Message, at time.Duration) []byte {
	t.server.mu.Lock()
	ended := t.ended
	t.server.mu.Unlock()
	select { // a client may be back before its last connection is seen to end
	case <-ended:
	case <-time.After(2 * time.Second):
	}

	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	client := t.server.opts.Clients[t.index]
	admission := t.session.vet(logon, at)
	if admission.Refusal != nil {
		t.server.opts.Logger.Warn("logon refused", "client", client.CompID, "cause", string(fix.Find(admission.Refusal, fix.Text)))
		return frameRefusal(client, admission.Refusal, time.Unix(0, int64(at)))
	}
	if admission.Reset {
		t.everReset.Store(true)
		_ = t.peer.SetNumbers(1, 1) // fails only for a second connection, which the engine refuses
	}
	t.logonFields.Store(&admission.Fields)
	return nil
}

// frameRefusal numbers the refusal 1: no session has begun, so it uses up no number.
func frameRefusal(c Client, refusal fix.Builder, now time.Time) []byte {
	bare := fix.Builder{}.Bytes(fix.MsgType, fix.Find(refusal, fix.MsgType)).Int(fix.MsgSeqNum, 1)
	bare = bare.String(fix.SenderCompID, c.VenueCompID).String(fix.TargetCompID, c.CompID).Time(fix.SendingTime, now)
	bare = bare.Copy(refusal, func(tag fix.Tag) bool { return tag != fix.MsgType })
	return fix.Builder{}.Frame(c.Version, bare)
}

func (t *seat) addToLogon(*fix.Message) (fix.Builder, error) { return *t.logonFields.Load(), nil }

// tooLow is how the QuickFIX engines name the number that they wanted, as they log out.
var tooLow = regexp.MustCompile(`MsgSeqNum too low, expecting (\d{1,9})\b`)

// adoptNumbers lets a client carry on from an earlier run of the server, which kept nothing. Such a
// client refuses the first Logon as too low, and the next is answered with the number that it named.
// Once a session has been synchronised, its numbers are as strict as any venue's.
func (t *seat) adoptNumbers(logon *fix.Message) error {
	info := t.peer.Info()
	wanted := tooLow.FindStringSubmatch(info.LastLogout)
	if info.NextIn > 1 || wanted == nil || t.everReset.Load() {
		return nil
	}
	nextOut, _ := strconv.Atoi(wanted[1]) // nine digits fit
	nextIn, _ := logon.Int(fix.MsgSeqNum)
	return t.peer.SetNumbers(nextOut, nextIn)
}

func (t *seat) LoggedOn(*session.Session) {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	if !t.session.client.LoggedOn { // or else the client has reset the numbers of a running session
		t.ended = make(chan struct{})
		t.session.setTime(t.server.opts.Now())
		t.session.connect()
	}
}

func (t *seat) LoggedOut(*session.Session) {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	if t.hangUp != nil {
		t.hangUp.Stop()
		t.hangUp = nil
	}
	if t.session.client.LoggedOn {
		t.session.Disconnected(t.server.opts.Now())
		close(t.ended)
	}
}

func (t *seat) Received(peer *session.Session, stamped *fix.Message) {
	const graceToLogOut = time.Second
	s := t.server
	var m fix.Message
	at := unstamp(stamped.Bytes(), &m)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opts.Observe != nil {
		s.opts.Observe(t.index, stamped, at)
	}
	if !t.session.client.LoggedOn { // a Logout can come before the engine has announced the Logon
		return
	}
	seq, _ := m.Int(fix.MsgSeqNum)
	breaches := t.session.client.Breaches
	if t.session.receive(&m, seq, at) != LoggedOut || t.hangUp != nil {
		return
	}
	if t.session.client.Breaches > breaches {
		t.logouts++
	}
	why := t.session.client.LogoutText
	peer.Send(t.session.Logout())
	t.hangUp = time.AfterFunc(graceToLogOut, func() { peer.Disconnect(why) })
}
