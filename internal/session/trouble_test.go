package session_test

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/framing"
	"github.com/sluice/sluice/internal/secrets"
	"github.com/sluice/sluice/internal/session"
)

func TestEveryFailedLogonHasItsCause(t *testing.T) {
	t.Parallel()
	answer := func(messages ...string) func(*script) { return func(v *script) { v.write(messages...) } }
	for cause, fail := range map[string]func(*script){
		"refused the Logon: account locked":                        answer("35=5|34=20|58=account locked"),
		"refused the Logon: it gave no text (1409=5) (789=31)":     answer("35=5|34=20|1409=5|789=31"),
		"refused the Logon: unnumbered":                            answer("35=5|58=unnumbered"),
		"with a Reject(3): Signature is invalid (371=96)":          answer("35=3|34=1|45=10|371=96|58=Signature is invalid"),
		"with a Reject(3): after all":                              answer("35=2|34=20|7=1|16=0", "35=3|34=21|58=after all"),
		`answered the Logon with MsgType "j": closed`:              answer("35=j|34=20|58=closed"),
		"logged out straight after its Logon: too many logons":     answer("35=A|34=20", "35=5|34=21|58=too many logons"),
		"Logon is not valid: SenderCompID(49) must be EXCH":        answer("35=A|34=20|49=TEST"),
		"Logon is not valid: SendingTime(52) is over":              answer("35=A|34=20|52=20200101-00:00:00"),
		"Logon is not valid: SendingTime(52) is missing, or is no": answer("35=A|34=20|52=noon"),
		"MsgSeqNum too low, expecting 20 but received 3":           answer("35=A|34=3"),
		"Timed out waiting for logon":                              answer(),
		"did not answer the Logon: it closed the connection":       func(v *script) { _ = v.conn.Close() },
		"BeginString(8) must be FIX.4.4": func(v *script) {
			_, _ = v.conn.Write(fix.Builder(nil).Frame(fix.FIX42, fix.Pipes("35=A|34=20|49=EXCH|56=FIRM|"+sendingTime())))
		},
		`garbled bytes came: no FIX message starts here: "HTTP/1.1 400`: func(v *script) {
			_, _ = v.conn.Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n"))
			_ = v.conn.Close()
		},
	} {
		t.Run(cause, func(t *testing.T) {
			v := scripted(t, dialling("ReconnectInterval", "1h", "LogonTimeout", "2s"))
			v.accept("34=10")
			fail(v)
			v.awaitError(cause)
			v.awaitLoggedOn(false)
		})
	}
}

func TestClosedHoursAreShown(t *testing.T) {
	in := func(d time.Duration) string { return time.Now().UTC().Add(d).Format(time.TimeOnly) }
	scripted(t, dialling("StartTime", in(time.Hour), "EndTime", in(2*time.Hour))).awaitError("outside the hours")
}

func TestGarbledBytesAreLoggedAtBoundedRate(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		for range 100 {
			l.peer.Write(append([]byte("noise"), l.peer.Frames("35=0")...))
		}
		l.exchange("after the noise")
		if log := l.log.String(); strings.Count(log, "garbled") != 1 || !strings.Contains(log, `start="noise`) {
			t.Errorf("want one line:\n%s", log)
		}
	})
}

// The venue's ban is a tenth of the five seconds that a real one might use, as is the interval.
func TestBanThatEachLogonRenewsIsOutwaited(t *testing.T) {
	t.Parallel()
	const ban = 500 * time.Millisecond
	for name, refusal := range map[string][]string{
		"Logout": {"35=5|34=20|58=banned"}, "no answer": nil, "Logon and Logout": {"35=A|34=1|141=Y", "35=5|34=2"},
	} {
		t.Run(name, func(t *testing.T) {
			v := scripted(t, dialling("ReconnectInterval", "200ms"))
			var last time.Time
			for tries := 1; ; tries++ {
				at := v.accept("").At
				if tries > 1 && at.Sub(last) > ban {
					break
				}
				if tries == 6 {
					t.Fatal("the logons do not back off")
				}
				last = at
				v.write(refusal...)
				_ = v.conn.(*net.TCPConn).CloseWrite()
			}
			v.write("35=A|34=1|141=Y")
			v.read("35=1|34=2")
		})
	}
}

// Backing off, twelve tries would take over a minute.
func TestOnlyRefusedLogonsBackOff(t *testing.T) {
	t.Parallel()
	const tries = 12
	quick := func(t *testing.T, try func()) {
		promptly(t, "reconnecting", func() {
			for range tries {
				try()
			}
		})
	}
	t.Run("dropped links", func(t *testing.T) {
		t.Parallel()
		l := venueLink(t, dialling())
		quick(t, func() {
			l.peer.Cut()
			l.logOn()
		})
	})
	t.Run("Logons that the owner holds back", func(t *testing.T) {
		t.Parallel()
		venue := fixtest.Listen(t)
		store := ledger{session.Numbers{NextOut: 1, NextIn: 1, Epoch: time.Now().UnixNano()}, make(chan struct{}, 1)}
		cfg := dialling()
		cfg.Store = store
		o := newOwner(t, cfg)
		o.run(session.Dial(o.Session, nil, venue.Addr().String()))
		for range 3 {
			conn, err := venue.Accept()
			fixtest.Check(t, err)
			for isOffered := false; !isOffered; {
				<-store.woken
				o.Stage(func(*fix.Message) bool {
					isOffered = true
					return false
				})
			}
			_ = conn.Close()
		}
		if strings.Contains(o.log.String(), "logons are refused") {
			t.Error("they are taken for refused")
		}
	})
	t.Run("new numbers from the operator", func(t *testing.T) {
		v := scripted(t, dialling())
		quick(t, func() {
			v.accept("")
			fixtest.Check(t, v.SetNumbers(0, 20))
			_ = v.conn.Close()
		})
	})
	t.Run("failed connections beside a standby that refuses", func(t *testing.T) {
		t.Parallel()
		id := fixtest.NewIdentity(t)
		standby := fixtest.NewVenue(t, fix.FIX44)
		broken := fixtest.Listen(t)
		standby.Listener = tls.NewListener(standby.Listener, id.TLS)
		standby.Handle = func(fixtest.Message) bool {
			standby.Send("35=5|58=standby")
			return true
		}
		o := newOwner(t, dialling())
		o.run(session.Dial(o.Session, id.TLS, standby.Serve().Addr(), broken.Addr().String()))
		quick(t, func() {
			conn, err := broken.Accept()
			fixtest.Check(t, err)
			_ = conn.Close()
		})
	})
}

func TestQuotedSecretsAreMasked(t *testing.T) {
	const added = "553=apikey-0123|554=hunter2|9407=k3y5|1=ACCOUNT-77"
	trace := fixtest.NewLog(t)
	cfg := dialling()
	cfg.Secrets = new(secrets.Set)
	cfg.Secrets.AddPassword("a-strategys-password")
	cfg.LogonFields = map[string]string{"1": "ACCOUNT-77"}
	cfg.Sign = func(*fix.Message) (fix.Builder, error) { return fix.Pipes(added), nil }
	cfg.Trace = func(outgoing bool, frame []byte) {
		if !outgoing && framing.CheckSumHolds(frame) {
			_, _ = trace.Write(frame)
		}
	}
	v := scripted(t, cfg)
	quote := strings.ReplaceAll(string(v.accept(added).Bytes()), "\x01", "^A")
	_, _ = v.conn.Write([]byte("denied: hunter2"))
	v.write("35=5|34=20|58=bad logon: " + quote)
	v.awaitError("^A553=***********^A554=*******^A9407=****^A1=**********^A")
	shown := v.Info()

	v.accept(added)
	v.write("35=A|34=20", "35=8|34=21|1=ACCOUNT-77|448=apikey-0123|9407=k3y5|9999=key apikey-0123 is slow|58=a-strategys-password?")
	wantBody(t, v.expect("35=8"), "1=ACCOUNT-77|448=apikey-0123|9407=****|9999=key *********** is slow|58=********************?")
	v.write("35=5|34=22|58=quoted with its SOH: 8=FIX.4.4|" + added)
	v.expect("35=5|554=*******")

	all := shown.LastError + shown.LastLogout + v.log.String() + strings.Replace(trace.String(), "448=apikey-0123", "", 1)
	for _, secret := range []string{"apikey-0123", "hunter2", "k3y5", "a-strategys-password"} {
		if strings.Contains(all, secret) {
			t.Errorf("%s shows in %q", secret, all)
		}
	}
	if n := strings.Count(trace.String(), "\x0110="); n != 4 {
		t.Errorf("%d traced frames have a true CheckSum, want 4", n)
	}
}

func TestClientsRequestIsMaskedOnlyInItsText(t *testing.T) {
	t.Parallel()
	cfg := accepting()
	cfg.Secrets = new(secrets.Set)
	cfg.Secrets.AddPassword("s3cret-too")
	l := clientLink(t, cfg)
	l.peer.Send("35=BE|554=s3cret-too|58=with s3cret-too")
	wantBody(t, l.expect("35=BE"), "554=s3cret-too|58=with **********")
}
