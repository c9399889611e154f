package session_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/session"
)

var bulky = "35=B|148=bulk|58=" + strings.Repeat("x", 32<<10)

// clog sends until the peer, which must have stopped reading, is reported not to keep up.
func (l *link) clog() (sent int) {
	for backlog := 0; backlog < 32; sent++ {
		l.send(bulky)
		if !l.Release() {
			backlog++
		}
	}
	return sent
}

// promptly fails unless a call returns well before a stalled peer would be given up.
func promptly(t *testing.T, what string, call func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	select {
	case <-done:
	case <-time.After(20 * time.Second):
		t.Fatalf("%s hangs", what)
	}
}

func TestPeerThatStopsReadingLosesNothing(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		l.gate.Shut(t)
		sent := l.clog()
		l.gate.Open()
		l.peer.ExpectCount(sent, "148=bulk")
		fixtest.Await(t, "the backlog is gone", l.Release)
	})
}

func TestPeerThatNeverReadsIsCutOff(t *testing.T) {
	if testing.Short() {
		t.Skip("waits half a minute")
	}
	onBothLegs(t, func(t *testing.T, l *link) {
		l.gate.Shut(t)
		sent := l.clog()
		time.Sleep(20 * time.Second) // with Patience, more than the stall that is allowed
		l.awaitLog("has stopped reading")
		l.gate.Open()
		l.recover("has stopped reading")
		if got := len(l.peer.Received("148=bulk")); got != sent {
			t.Errorf("%d of %d messages came in the end", got, sent)
		}
	})
}

func TestCloseDoesNotWaitForPeerThatStopsReading(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		l.gate.Shut(t)
		l.clog()
		promptly(t, "Close", l.stop)
	})
}

func TestCloseDoesNotWaitForResend(t *testing.T) {
	t.Parallel()
	l := clientLink(t, accepting())
	l.gate.Shut(t)
	l.clog()
	l.peer.Send("35=2|7=1|16=0", "35=2|7=1|16=0") // the second waits for room
	l.expect("35=2")
	promptly(t, "Close", l.stop)
}

func TestLiveMessagesWaitForReplay(t *testing.T) {
	t.Parallel()
	const stored, live = 3000, 3000
	l := clientLink(t, accepting())
	for range stored {
		l.send("35=B|148=stored")
	}
	l.peer.ExpectCount(stored, "148=stored")
	l.peer.Send("35=5")
	l.awaitLog("logged out")
	l.peer.Cut()
	for range stored {
		l.send("35=B|148=missed")
	}
	l.logOn()
	l.peer.Expect("148=missed")
	for range live {
		l.send("35=B|148=live")
	}
	if first := l.peer.ExpectCount(live, "148=live")[0]; first.IsResent() {
		t.Errorf("a live message cut into the replay, and had to be asked for again: %s", first)
	}
}

func TestConcurrentSendersAreNumberedInOrder(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		const senders, each = 4, 2000
		var wg sync.WaitGroup
		var numbers sync.Map
		for sender := range senders {
			wg.Go(func() {
				for i := range each {
					id := fmt.Sprint(sender, "-", i)
					numbers.Store(id, strconv.Itoa(l.send("35=D|11="+id)))
				}
			})
		}
		for range 100 {
			l.peer.Send("35=1|112=ping") // the engine numbers its answers meanwhile
		}
		wg.Wait()
		for _, m := range l.peer.ExpectCount(senders*each, "35=D") {
			if seq, _ := numbers.Load(m.Field(fix.ClOrdID)); seq != m.Field(fix.MsgSeqNum) || m.IsResent() {
				t.Fatalf("Send returned %v for %s", seq, m)
			}
		}
	})
}

func TestSendNumbersSessionMessages(t *testing.T) {
	onBothLegs(t, func(_ *testing.T, l *link) {
		for _, message := range []string{"35=1|112=TEST", "35=3|45=1|58=no"} {
			l.peer.Expect(message + "|34=" + strconv.Itoa(l.send(message)))
		}
	})
}

// A TestRequest is framed by the engine, and an order by the session.
func TestPlainHeaderIsTheEngines(t *testing.T) {
	t.Parallel()
	cfg := dialling()
	cfg.SenderSub = "DESK"
	cfg.SenderLoc = "NY"
	cfg.TargetSub = "SPOT"
	cfg.TargetLoc = "LDN"
	l := venueLink(t, cfg)
	header := func(message string) string {
		l.send(message)
		varying := regexp.MustCompile(`\|(9|10|34)=\d+|\|(35|112|11)=\w+|\d{8}-\d\d:\d\d:\d\d\.\d{3}\b`)
		return varying.ReplaceAllString(l.peer.Expect(message).String(), "~")
	}
	if engines, own := header("35=1|112=T"), header("35=D|11=a"); own != engines || !strings.Contains(own, "|143=LDN") {
		t.Errorf("the session writes %s, and the engine %s", own, engines)
	}
}

// ledger is a Store whose owner releases only when told to.
type ledger struct {
	numbers session.Numbers
	woken   chan struct{}
}

func (l ledger) Numbers() session.Numbers     { return l.numbers }
func (ledger) Sent(int, int) []session.Stored { return nil }

func (l ledger) Wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

func TestDurableSessionSendsOnlyWhatIsReleased(t *testing.T) {
	t.Parallel()
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	cfg := dialling()
	store := ledger{session.Numbers{NextOut: 7, NextIn: 1, Epoch: time.Now().UnixNano()}, make(chan struct{}, 1)}
	var mu sync.Mutex
	var written []string
	cfg.Store = store
	cfg.Trace = func(outgoing bool, frame []byte) {
		mu.Lock()
		defer mu.Unlock()
		if outgoing {
			written = append(written, string(fix.Find(frame, fix.MsgType))+string(fix.Find(frame, fix.MsgSeqNum)))
		}
	}
	o := newOwner(t, cfg)
	release := func(admit bool, nextOut int, want string) {
		t.Helper()
		numbers := o.Stage(func(*fix.Message) bool { return admit })
		o.Release()
		mu.Lock()
		defer mu.Unlock()
		if got := strings.Join(written, " "); got != want || numbers.NextOut != nextOut {
			t.Fatalf("wrote %q with %+v, want %q and NextOut %d", got, numbers, want, nextOut)
		}
	}
	o.run(session.Dial(o.Session, nil, venue.Addr()))
	<-store.woken
	if seq := o.send("35=D|11=early"); seq != 0 {
		t.Errorf("a message got number %d before the logon", seq)
	}
	release(false, 8, "")
	release(true, 8, "A7")
	<-store.woken // the venue asks for 1 to 7
	release(true, 8, "A7 41")
	o.send("35=D|11=staged")
	o.Stage(nil)
	o.send("35=D|11=unstaged")
	o.Release()
	release(true, 10, "A7 41 D8 D9")
	venue.Expect("11=unstaged")

	// An owner that took a dead connection for a fast one would pour reports into it.
	o.Pause(true)
	o.Disconnect("test")
	if o.Release() && o.Info().LoggedOn {
		t.Error("a connection that was cut is said to keep up")
	}
}
