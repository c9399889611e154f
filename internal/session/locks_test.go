package session_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/session"
)

// archive is a Store that takes only its own lock. Its owner, like the gateway, holds another lock
// around Send, and around Stage and Release.
type archive struct {
	ledger
	*owner
	acceptor  *session.Acceptor
	address   string
	client    fixtest.Client
	ownerLock sync.Mutex
	asked     func() // called as a resend begins

	mu   sync.Mutex
	sent []session.Stored
}

func (a *archive) Numbers() session.Numbers { return session.Numbers{} }

func (a *archive) Sent(from, to int) []session.Stored {
	a.asked()
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.sent), func(m session.Stored) bool { return m.Seq < from || m.Seq > to })
}

func (a *archive) record(message string) {
	seq := a.send(message)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent = append(a.sent, session.Stored{Seq: seq, At: time.Now(), Bare: fix.Pipes(message)})
}

func (a *archive) commit() {
	a.ownerLock.Lock()
	defer a.ownerLock.Unlock()
	a.Stage(nil)
	a.Release()
}

func newArchive(t *testing.T, asked func()) *archive {
	t.Parallel()
	a := &archive{ledger: ledger{woken: make(chan struct{}, 1)}, asked: asked}
	cfg := accepting()
	cfg.Store = a
	a.owner = newOwner(t, cfg)
	listener := fixtest.Listen(t)
	acceptor, err := session.Listen(listener, session.ListenOptions{}, a.Session)
	fixtest.Check(t, err)
	t.Cleanup(acceptor.Close)
	a.acceptor = acceptor
	a.address = listener.Addr().String()
	go func() {
		for {
			select {
			case <-a.woken:
				a.commit()
			case <-t.Context().Done():
				return
			}
		}
	}()
	a.client = fixtest.NewClient(t, fix.FIX44, "ALPHA").LogOn(a.address, "")
	a.awaitLoggedOn(true)
	return a
}

// rejoin makes the client lose all that was sent, and ask for it on a new connection.
func (a *archive) rejoin() {
	a.client.Deafen()
	a.commit()
	a.client.Cut()
	a.awaitLoggedOn(false)
	a.client.LogOn(a.address, "")
}

func TestSendDuringResendWithLaterEngine(t *testing.T) {
	const reports = 64 // far more bytes than a peer may be behind by
	resending := make(chan struct{})
	locked := make(chan struct{})
	a := newArchive(t, sync.OnceFunc(func() {
		close(resending)
		<-locked
	}))
	for range reports {
		a.record("35=8|11=old|58=" + strings.Repeat("x", 32<<10))
	}
	a.rejoin()

	<-resending
	promptly(t, "Send", func() {
		a.ownerLock.Lock()
		defer a.ownerLock.Unlock()
		close(locked)
		later := a.acceptor.ResendLock()
		later.RLock()
		defer later.RUnlock()
		a.record("35=8|11=new")
	})
	a.commit()
	a.client.Expect("11=new")
	if n := len(a.client.Received("43=Y|11=old")); n != reports {
		t.Errorf("%d reports were resent before the new one, want %d", n, reports)
	}
}

func TestResendIncludesReportThatOwnerHasYetToRecord(t *testing.T) {
	a := newArchive(t, func() {})
	a.record("35=8|11=recorded")
	a.send("35=8|97=Y|11=numbered")
	a.rejoin()
	a.client.Expect("43=Y|11=recorded")
	wantBody(t, a.client.Expect("43=Y|97=Y|11=numbered"), "11=numbered")
}

func TestRepeatedResendRequestsWaitForRoom(t *testing.T) {
	t.Parallel()
	const requests = 200
	l := clientLink(t, accepting())
	l.gate.Shut(t)
	l.clog()
	l.peer.Send(slices.Repeat([]string{"35=2|7=1|16=0"}, requests)...)
	l.expect("35=2")
	time.Sleep(time.Second)
	if n := len(l.got("35=2")); n > 5 {
		t.Errorf("%d replays pile up for a peer that does not read", n)
	}
}
