package session_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/framing"
	"github.com/sluice/sluice/internal/session"
)

func logon(fields string) []byte {
	return frame("35=A|34=1|49=ALPHA|56=SLUICE|" + sendingTime() + "|98=0|" + fields)
}

// refused writes to a connection, which must then be closed with no answer.
func refused(t *testing.T, conn net.Conn, raw []byte) {
	t.Helper()
	_ = conn.SetDeadline(time.Now().Add(fixtest.Patience))
	_, _ = conn.Write(raw) // it may be closed already
	if answer, err := io.ReadAll(conn); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%.80q got %q, %v", raw, answer, err)
	}
}

func TestRefusedLogonLeavesTheSessionAsItWas(t *testing.T) {
	t.Parallel()
	o := newOwner(t, accepting())
	client := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	address, _ := o.listen(session.ListenOptions{})
	try := func() {
		before := o.Info()
		for _, raw := range [][]byte{
			logon("108=30|141=Y|554=guess"),
			logon("108=30|141=Y"),
			logon("108=30|212=999999|213=x|" + password),
			frame("35=A|34=|49=ALPHA|56=SLUICE|" + password),
			frame("35=A|34=1|49=BETA|56=SLUICE|" + password),
			frame("35=D|34=1|49=ALPHA|56=SLUICE|" + password),
			fix.Builder(nil).Frame(fix.FIX42, fix.Pipes("35=A|34=1|49=ALPHA|56=SLUICE|"+password)),
			[]byte("8=FIX.4.4\x019=999999\x01"),
			[]byte(strings.Repeat("x", 17<<10)),
		} {
			refused(t, fixtest.Dial(t, address), raw)
		}
		if after := o.Info(); after != before {
			t.Errorf("the session went from %+v to %+v", before, after)
		}
	}
	try()
	client.LogOn(address, password)
	fixtest.Await(t, "the Logon is counted", func() bool { return o.Info().NextIn == 2 })
	try()
	refused(t, fixtest.Dial(t, address), logon("108=30|141=Y|"+password)) // it is connected already
	client.Send("35=B|148=undisturbed")
	o.expect("34=2|148=undisturbed")
	if got := o.Refusals(); got != (session.Refusals{Count: 13, Last: "it is already connected"}) {
		t.Errorf("six in each try and the last one name the session, but it counts %+v", got)
	}
	if log := o.log.String(); !strings.Contains(log, "wrong password") || strings.Contains(log, "guess") || strings.Contains(log, "s3cret") {
		t.Errorf("the log must give the cause and no password:\n%s", log)
	}
}

func TestApplicationVersionMustMatch(t *testing.T) {
	t.Parallel()
	cfg := accepting()
	cfg.Version = fix.FIXT11
	cfg.ApplVerID = "9"
	address, _ := newOwner(t, cfg).listen(session.ListenOptions{})
	other := "35=A|34=1|49=ALPHA|56=SLUICE|" + sendingTime() + "|98=0|108=30|1137=7|" + password
	refused(t, fixtest.Dial(t, address), fix.Builder(nil).Frame(fix.FIXT11, fix.Pipes(other)))
	fixtest.NewClient(t, fix.FIXT11, "ALPHA").LogOn(address, password)
}

func TestIdleConnectionsMakeWayAndTimeOut(t *testing.T) {
	t.Parallel()
	o := newOwner(t, accepting())
	address, _ := o.listen(session.ListenOptions{})
	var idle []net.Conn
	for range 600 {
		idle = append(idle, fixtest.Dial(t, address))
	}
	fixtest.NewClient(t, fix.FIX44, "ALPHA").LogOn(address, password)
	for _, conn := range idle {
		refused(t, conn, nil)
	}
	if !o.Info().LoggedOn {
		t.Error("the time for a Logon also ended the session")
	}
}

func TestOddLogonsAreAccepted(t *testing.T) {
	t.Parallel()
	o := newOwner(t, accepting())
	address, _ := o.listen(session.ListenOptions{})
	for fields, interval := range map[string]string{
		"108=0": "30", "108=": "30", "108=999999999999999999": "3600", "108=5|50=DESK|57=ANY": "5", "108=5|95=3|96=a|b": "5",
	} {
		conn := fixtest.Dial(t, address)
		_ = conn.SetDeadline(time.Now().Add(fixtest.Patience))
		_, _ = conn.Write(append(logon(fields+"|141=Y|"+password), frame("35=1|34=2|49=ALPHA|56=SLUICE|"+sendingTime()+"|112=hi")...))
		answers := framing.NewReader(conn)
		for _, want := range []string{"\x01108=" + interval + "\x01", "\x01112=hi\x01"} {
			if answer, err := answers.Next(); !strings.Contains(string(answer), want) {
				t.Fatalf("%s: got %q, %v, want %q", fields, answer, err, want)
			}
		}
		_ = conn.Close()
	}
}

func TestLogonWithUsedNumberIsToldWhy(t *testing.T) {
	t.Parallel()
	o := newOwner(t, accepting())
	fixtest.Check(t, o.SetNumbers(0, 9))
	address, _ := o.listen(session.ListenOptions{})
	client := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	client.Start(fixtest.Dial(t, address), password)
	client.Expect("35=5|58=MsgSeqNum too low, expecting 9 but received 1")
	o.awaitLog("too low")
	client.Cut()
	client.Reset()
	client.LogOn(address, "141=Y|"+password)
}

func TestHeartbeatsKeepTheSessionAndSilenceEndsIt(t *testing.T) {
	t.Parallel()
	l := venueLink(t, dialling("HeartBtInt", "1"))
	l.peer.ExpectCount(2, "35=1")
	l.gate.Shut(t)
	l.awaitLog("Session Timeout")
}

func TestReportsAloneShowThatTheVenueIsAlive(t *testing.T) {
	v := scripted(t, dialling("HeartBtInt", "2"))
	v.logOn()
	for seq := 21; seq < 21+60; seq++ { // for longer than the engine bears a silent peer
		v.write(fmt.Sprint("35=8|34=", seq))
		time.Sleep(100 * time.Millisecond)
	}
	v.write("35=8|34=81|11=last")
	v.expect("11=last")
	if v.logouts.Load() > 0 {
		t.Errorf("the session ended: %s", v.Info().LastError)
	}
}

func TestLogoutThatAnswersLogonIsShown(t *testing.T) {
	t.Parallel()
	venue := fixtest.Listen(t)
	o := newOwner(t, dialling())
	o.run(session.Dial(o.Session, nil, venue.Addr().String()))
	conn, err := venue.Accept()
	fixtest.Check(t, err)
	defer conn.Close()
	_, _ = conn.Write(frame("35=5|34=1|49=EXCH|56=FIRM|" + sendingTime() + "|58=account locked"))
	o.awaitLog("account locked")
	if info := o.Info(); info.LastLogout != "account locked" || info.LoggedOn {
		t.Errorf("got %+v", info)
	}
}

func TestSigner(t *testing.T) {
	t.Parallel()
	cfg := dialling()
	calls := 0
	cfg.Sign = func(logon *fix.Message) (fix.Builder, error) {
		calls++
		if calls == 1 {
			return nil, errors.New("no key yet")
		}
		return fix.Builder(nil).Bytes(9000, logon.Get(fix.SendingTime)), nil
	}
	l := venueLink(t, cfg)
	if m := l.peer.Received("35=A")[0]; m.Field(9000) != m.Field(fix.SendingTime) {
		t.Errorf("got %s", m)
	}
	l.awaitLog("cannot sign the Logon: no key yet")
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	id := fixtest.NewIdentity(t)
	o := newOwner(t, accepting())
	address, _ := o.listen(session.ListenOptions{TLS: id.TLS})
	anonymous := id.TLS.Clone()
	impostor := id.TLS.Clone()
	anonymous.Certificates = nil
	impostor.Certificates = fixtest.NewIdentity(t).TLS.Certificates
	refused(t, tls.Client(fixtest.Dial(t, address), anonymous), logon("108=30|"+password))
	refused(t, tls.Client(fixtest.Dial(t, address), impostor), logon("108=30|"+password))
	refused(t, fixtest.Dial(t, address), logon("108=30|"+password))
	silent := fixtest.Dial(t, address)

	client := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	client.Start(tls.Client(fixtest.Dial(t, address), id.TLS), password)
	client.Expect("35=A|34=1")
	refused(t, silent, nil)
}

func TestFailover(t *testing.T) {
	t.Parallel()
	id := fixtest.NewIdentity(t)
	o := newOwner(t, dialling())
	impostor := fixtest.NewVenue(t, fix.FIX44)
	venue := fixtest.NewVenue(t, fix.FIX44)
	impostor.Listener = tls.NewListener(impostor.Listener, fixtest.NewIdentity(t).TLS)
	venue.Listener = tls.NewListener(venue.Listener, id.TLS)
	silent := fixtest.Listen(t)
	o.run(session.Dial(o.Session, id.TLS, impostor.Serve().Addr(), silent.Addr().String(), venue.Serve().Addr()))
	venue.Expect("35=A|34=1") // failed connections use no number
	o.awaitLoggedOn(true)
	o.awaitLog("certificate")
	venue.Cut()
	venue.Expect("35=A|34=2")
	if n := strings.Count(o.log.String(), "cannot connect"); n != 2 {
		t.Errorf("%d connections failed, want 2: it should stay with an address that works", n)
	}
}

func TestCloseDuringSilentHandshake(t *testing.T) {
	t.Parallel()
	silent := fixtest.Listen(t)
	o := newOwner(t, dialling())
	stop := o.run(session.Dial(o.Session, fixtest.NewIdentity(t).TLS, silent.Addr().String()))
	conn, err := silent.Accept()
	fixtest.Check(t, err)
	defer conn.Close()
	promptly(t, "Close", stop)
	if cause := o.Info().LastError; cause != "" {
		t.Errorf("Close waited for the handshake to fail: %s", cause)
	}
}

func TestSchedule(t *testing.T) {
	t.Parallel()
	opens := time.Now().UTC().Truncate(time.Second).Add(3 * time.Second)
	cfg := dialling("StartTime", opens.Format(time.TimeOnly), "EndTime", opens.Add(4*time.Second).Format(time.TimeOnly))
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	o := newOwner(t, cfg)
	fixtest.Check(t, o.SetNumbers(40, 50))
	yesterday := o.Info().Epoch
	o.run(session.Dial(o.Session, nil, venue.Addr()))
	if m := venue.Expect("35=A"); m.At.Before(opens) || !m.Has("34=1") || o.Info().Epoch == yesterday {
		t.Errorf("the session opens at %v with new numbers, but at %v sent %s", opens, m.At, m)
	}
	if m := venue.Expect("35=5"); m.At.Before(opens.Add(4 * time.Second)) {
		t.Errorf("it logged out early, at %v", m.At)
	}
}

func TestSameSessionTwiceInOneProcess(t *testing.T) {
	t.Parallel()
	broken := newOwner(t, dialling("StartTime", "noon", "EndTime", "dusk"))
	if _, err := session.Dial(broken.Session, nil, fixtest.Listen(t).Addr().String()); err == nil {
		t.Error("a bad setting was accepted")
	}
	links := []*link{clientLink(t, accepting()), clientLink(t, accepting()), venueLink(t, dialling()), venueLink(t, dialling())}
	for i, l := range links {
		l.exchange(string(rune('a' + i)))
	}
	for _, l := range links {
		l.stop()
		if len(l.got("35=B")) != 1 || len(l.peer.Received("35=B")) != 1 {
			t.Error("a message went to another session of the same name")
		}
	}
}

// The engine's timers for a Logon and a Logout each strand a goroutine if they outlast the session.
// This test is not parallel, so that it sees only its own goroutines.
func TestNoGoroutineOutlivesClose(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("sessions", func(t *testing.T) {
		for _, l := range []*link{clientLink(t, accepting()), venueLink(t, dialling("LogoutTimeout", "1ms"))} {
			for range 5 {
				// The engine logs out on the first of these, while its reader holds another.
				l.peer.Write([]byte(strings.Repeat(string(frame("35=0|34=1|"+l.header+"|"+sendingTime())), 500)))
				l.peer.Expect("35=5")
				if !l.isVenue {
					l.peer.Cut()
				}
				l.logOn()
			}
		}
	})
	var err error
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); {
		if err = goleak.Find(before,
			goleak.IgnoreTopFunction("github.com/quickfixgo/quickfix.(*stateMachine).Connect.func1"),
			goleak.IgnoreTopFunction("github.com/quickfixgo/quickfix.(*session).initiateLogoutInReplyTo.func1"),
		); err == nil {
			return
		}
	}
	t.Error(err)
}

func TestVenueMayLeaveOutItsApplicationVersion(t *testing.T) {
	cfg := dialling()
	cfg.Version = fix.FIXT11
	cfg.ApplVerID = "9"
	v := scripted(t, cfg)
	v.accept("1137=9")
	_, _ = v.conn.Write(fix.Builder(nil).Frame(fix.FIXT11, fix.Pipes("35=A|34=20|49=EXCH|56=FIRM|"+sendingTime())))
	v.read("35=1")
}

func TestFailedLogonIsNoLogout(t *testing.T) {
	v := scripted(t, dialling())
	v.accept("34=10")
	_ = v.conn.Close()
	v.accept("34=11")
	if n := v.logouts.Load(); n != 0 {
		t.Errorf("the owner was told of %d logouts", n)
	}
}

func TestListenerNeedNotBeTCP(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	fixtest.Check(t, err)
	acceptor, err := session.Listen(listener, session.ListenOptions{}, newOwner(t, accepting()).Session)
	fixtest.Check(t, err)
	t.Cleanup(acceptor.Close)
	conn, err := net.Dial("unix", listener.Addr().String())
	fixtest.Check(t, err)
	client := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	client.Start(conn, "")
	client.Expect("35=A")
}

func TestFailedStartLeavesNothingInTheEnginesRegistry(t *testing.T) {
	t.Parallel()
	o := newOwner(t, dialling("SocketTimeout", "soon")) // which the engine reads only as it starts
	if _, err := session.Dial(o.Session, nil, fixtest.Listen(t).Addr().String()); err == nil {
		t.Fatal("a bad setting was accepted")
	}
	if seq := o.send("35=B"); seq != 0 {
		t.Errorf("the engine still knows the session, and gave number %d", seq)
	}
}
