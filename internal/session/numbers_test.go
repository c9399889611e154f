package session_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/session"
)

const gapFill = "35=4|43=Y|123=Y|"

// wantDelivered checks what the owner has been given, as "MsgType/MsgSeqNum", once the last has come.
func (o *owner) wantDelivered(want string) {
	o.t.Helper()
	all := func() []fixtest.Message { return o.got("8=FIX.4.4") }
	fixtest.Await(o.t, "the session delivers "+want, func() bool { return len(all()) >= len(strings.Fields(want)) })
	var got []string
	for _, m := range all() {
		got = append(got, fmt.Sprint(m.Type(), "/", m.Field(fix.MsgSeqNum)))
	}
	if strings.Join(got, " ") != want {
		o.t.Errorf("delivered %v, want %s", got, want)
	}
}

func TestVenuesNextExpectedIsHonoured(t *testing.T) {
	t.Parallel()
	t.Run("lower", func(t *testing.T) {
		v := scripted(t, dialling())
		if logon := v.accept("34=10"); logon.Field(fix.NextExpectedMsgSeqNum) != "" {
			t.Errorf("789 was sent unasked: %s", logon)
		}
		v.write("35=A|34=20|789=7")
		v.read(gapFill + "34=7|36=11")
		v.read("35=1|34=11")
		v.expect("35=2|7=7|16=10")
		v.write("35=0|34=21|112=hello")
		v.wantDelivered("2/0 0/21")
	})
	t.Run("equal", func(t *testing.T) {
		v := scripted(t, dialling())
		v.accept("34=10")
		v.write("35=A|34=20|789=11", "35=1|34=21|112=ping")
		v.read("35=1|34=11")
		v.read("35=0|34=12")
		v.wantDelivered("1/21")
	})
	t.Run("higher", func(t *testing.T) {
		v := scripted(t, dialling())
		v.accept("34=10")
		v.write("35=A|34=25|789=500")
		v.read("35=5|58=NextExpectedMsgSeqNum too high, expecting at most 11 but received 500")
		v.awaitError("the venue expects our message 500")
		v.accept("34=12")
		v.awaitNumbers(13, 20)
	})
	t.Run("gaps both ways", func(t *testing.T) {
		v := scripted(t, dialling())
		v.accept("34=10")
		v.write("35=A|34=21|789=9")
		v.read(gapFill + "34=9|36=11")
		v.read("35=1|34=11")
		v.read("35=2|34=12|7=20")
	})
}

func TestOurNextExpected(t *testing.T) {
	t.Parallel()
	t.Run("the venue resends unasked", func(t *testing.T) {
		cfg := dialling("EnableNextExpectedMsgSeqNum", "Y")
		cfg.Sign = func(logon *fix.Message) (fix.Builder, error) {
			return fix.Builder(nil).Bytes(9000, logon.Get(fix.NextExpectedMsgSeqNum)), nil
		}
		v := scripted(t, cfg)
		v.accept("34=10|789=20|9000=20")
		v.write("35=A|34=21|789=11", "35=8|34=20|43=Y|11=missed", gapFill+"34=21|36=22", "35=1|34=22|112=ping")
		v.read("35=1|34=11")
		v.read("35=0|34=12|112=ping") // and no ResendRequest
		v.wantDelivered("8/20 4/21 1/22")
	})
	t.Run("the venue waits to be asked", func(t *testing.T) {
		v := scripted(t, dialling("EnableNextExpectedMsgSeqNum", "Y"))
		v.accept("789=20")
		v.write("35=A|34=21|789=11")
		v.read("35=1|34=11")
		v.read("35=2|34=12|7=20|16=0")
	})
	t.Run("resets", func(t *testing.T) {
		v := scripted(t, dialling("EnableNextExpectedMsgSeqNum", "Y", "ResetOnLogon", "Y"))
		v.accept("34=1|141=Y|789=1")
		v.write("35=A|34=1|141=Y|789=2", "35=0|34=2")
		v.read("35=1|34=2")
		v.write("35=A|34=1|141=Y|789=1")
		v.read("35=A|34=1|141=Y|789=2")
	})
}

func TestUnaskedResetCountsOurLogon(t *testing.T) {
	v := scripted(t, dialling())
	before := v.Info().Epoch
	v.accept("34=10")
	v.write("35=A|34=1|141=Y")
	v.read("35=1|34=2")
	v.awaitNumbers(3, 2)
	if v.Info().Epoch == before {
		t.Error("the owner is not told of the reset")
	}
}

func TestAnswerToOurAnswerToResetIsIgnored(t *testing.T) {
	v := scripted(t, dialling())
	v.logOn()
	v.write("35=A|34=1|141=Y")
	v.read("35=A|34=1|141=Y")
	v.read("35=1|34=2")
	v.write("35=A|34=1|141=Y", "35=1|34=2|112=ping")
	v.read("35=0|34=3")
}

func TestResendRequestBeforeLogon(t *testing.T) {
	t.Parallel()
	t.Run("the venue waits for the gap fill", func(t *testing.T) {
		v := scripted(t, dialling())
		v.accept("34=10")
		for _, seq := range []string{"20", "21"} {
			v.write("35=2|34=" + seq + "|7=7|16=0")
			v.read(gapFill + "34=7|36=11")
		}
		v.write("35=A|34=22", "35=8|34=23|11=a")
		v.read("35=1|34=11")
		v.expect("35=2|7=7|16=10")
		v.wantDelivered("2/0 2/21 8/23")
	})
	t.Run("the Logon comes with it", func(t *testing.T) {
		v := scripted(t, dialling())
		v.accept("34=10")
		v.write("35=2|34=20|7=7|16=9", "35=A|34=21", "35=8|34=22|11=a")
		v.read(gapFill + "34=7|36=10")
		v.read("35=1|34=11")
		v.wantDelivered("2/0 8/22")
	})
	t.Run("no Logon comes", func(t *testing.T) {
		v := scripted(t, dialling("LogonTimeout", "1s"))
		v.accept("34=10")
		v.write("35=2|34=20|7=7|16=0")
		v.awaitLog("sent a ResendRequest, but no Logon")
		v.accept("")
	})
}

func TestTimestampsOfAnyPrecision(t *testing.T) {
	t.Parallel()
	for _, decimals := range []int{1, 2, 7, 12} {
		stamp := time.Now().UTC().Format("20060102-15:04:05.") + strings.Repeat("1", decimals)
		t.Run(fmt.Sprint("venue ", decimals), func(t *testing.T) {
			v := scripted(t, dialling())
			v.accept("34=10")
			v.write("35=A|34=20|52="+stamp, "35=8|34=20|43=Y|122="+stamp+"|52="+stamp, "35=1|34=21|112=ping|52="+stamp)
			v.read("35=1|34=11")
			v.read("35=0|34=12") // and no Reject of the duplicate
		})
		t.Run(fmt.Sprint("client ", decimals), func(t *testing.T) {
			t.Parallel()
			l := clientLink(t, accepting())
			l.peer.Write(frame("35=D|" + l.nextSeq() + "|" + l.header + "|52=" + stamp + "|11=a"))
			l.expect("11=a|52=" + stamp)
		})
	}
}

func TestSlowResendIsAwaited(t *testing.T) {
	if testing.Short() {
		t.Skip("waits eleven seconds")
	}
	v := scripted(t, dialling())
	v.logOn()
	v.write("35=8|34=22|11=second")
	v.read("35=2|7=21")
	time.Sleep(11 * time.Second)
	v.write("35=0|34=23|112=hello", "35=8|34=21|43=Y|11=first")
	v.wantDelivered("8/21 8/22 0/23")
}

func TestHeldReportSurvivesGapFill(t *testing.T) {
	t.Parallel()
	t.Run("on one connection", func(t *testing.T) {
		v := scripted(t, dialling())
		v.logOn()
		v.write("35=8|34=23|11=a", "35=0|34=24", "35=8|34=25|11=b", "35=8|34=26|11=c", "35=8|34=27|11=d")
		v.read("35=2|7=21")
		v.write(gapFill+"34=21|36=22", "35=8|34=22|43=Y", "35=8|34=28")
		v.wantDelivered("4/21 8/22 8/23 0/24 8/25 8/26 8/27 8/28")

		v.write("35=8|34=30|11=e", "35=0|34=31", "35=3|34=32|45=11", "35=8|34=33|11=f")
		v.read("35=2|7=29")
		v.write(gapFill+"34=29|36=33", "35=8|34=30|43=Y|122=20200101-00:00:00", "35=8|34=34")
		v.wantDelivered("4/21 8/22 8/23 0/24 8/25 8/26 8/27 8/28 4/29 8/30 3/32 8/33 8/34")
	})
	t.Run("across a reset", func(t *testing.T) {
		v := scripted(t, dialling())
		v.logOn()
		v.write("35=8|34=21", "35=8|34=23|11=a", "35=3|34=24|45=2", "35=8|34=25|11=b")
		v.read("35=2|7=22")
		_ = v.conn.Close()
		v.accept("34=13")
		v.write("35=A|34=1|141=Y", "35=0|34=2")
		v.wantDelivered("8/21 8/23 8/25 0/2")
		v.awaitNumbers(3, 3)
		if saved := v.Stage(nil); saved.NextIn != 3 {
			t.Errorf("an old number was counted: %+v", saved)
		}
	})
	t.Run("across connections", func(t *testing.T) {
		v := scripted(t, dialling())
		v.logOn()
		v.write("35=8|34=22|11=a")
		v.read("35=2|7=21")
		_ = v.conn.Close()
		v.accept("34=13")
		v.write("35=A|34=23", gapFill+"34=21|36=24", "35=8|34=24")
		v.wantDelivered("4/21 8/22 8/24")
	})
}

func TestRefusedResetChangesNoNumber(t *testing.T) {
	t.Parallel()
	const longAgo = "52=20200101-00:00:00"
	t.Run("ours", func(t *testing.T) {
		v := scripted(t, dialling("ResetOnLogon", "Y", "ReconnectInterval", "1h"))
		v.accept("34=1|141=Y")
		v.write("35=5|34=20|58=no resets during the day")
		v.awaitNumbers(10, 20)
	})
	t.Run("the venue's", func(t *testing.T) {
		v := scripted(t, dialling())
		v.accept("34=10")
		v.write("35=A|34=1|141=Y|" + longAgo)
		v.accept("34=11")
		v.awaitNumbers(12, 20)
	})
	t.Run("a client's", func(t *testing.T) {
		t.Parallel()
		o := newOwner(t, accepting())
		fixtest.Check(t, o.SetNumbers(10, 20))
		before := o.Info()
		address, _ := o.listen(session.ListenOptions{})
		for fields, cause := range map[string]string{
			"34=1|56=SLUICE|" + longAgo:       "SendingTime(52) is over 2m0s from",
			"34=1|56=SLUICE":                  "SendingTime(52) is missing",
			"34=0|56=SLUICE|" + sendingTime(): "MsgSeqNum(34) must be",
			"34=1|56=OTHER|" + sendingTime():  "TargetCompID(56) must be SLUICE",
		} {
			refused(t, fixtest.Dial(t, address), frame("35=A|49=ALPHA|"+fields+"|98=0|108=30|141=Y|"+password))
			if o.Info() != before || !strings.Contains(o.Refusals().Last, cause) {
				t.Errorf("%s: got %+v and %+v", fields, o.Info(), o.Refusals())
			}
		}
	})
}

func TestMessageRejectedOutOfSequenceUsesNoNumber(t *testing.T) {
	onBothLegs(t, func(_ *testing.T, l *link) {
		for _, seq := range []string{"1", "50"} {
			l.peer.Write(frame("35=2|34=" + seq + "|" + l.header + "|" + sendingTime())) // it lacks its range
			l.peer.Expect("35=3|45=" + seq)
			l.exchange("after " + seq)
		}
		l.peer.Send("35=2") // in sequence, it does use its number
		l.peer.Expect("35=3")
		l.exchange("after one in sequence")
		if asked := l.peer.Received("35=2"); len(asked) > 0 {
			l.t.Errorf("got %v", asked)
		}
	})
}

func TestReadAtIsNotWhenGapClosed(t *testing.T) {
	v := scripted(t, dialling())
	v.logOn()
	written := time.Now()
	v.write("35=8|34=22|11=held")
	asked := v.read("35=2").At
	v.write(gapFill + "34=21|36=22")
	if at := v.expect("11=held").At; at.Before(written) || at.After(asked) {
		t.Errorf("it was read between %v and %v, not at %v", written, asked, at)
	}
}

func TestResetDuringGapLeavesNoOldMessageBehind(t *testing.T) {
	t.Parallel()
	for _, chunk := range []string{"0", "1"} {
		t.Run("in chunks of "+chunk, func(t *testing.T) {
			v := scripted(t, dialling("ResendRequestChunkSize", chunk))
			v.logOn()
			v.write("35=8|34=23", "35=8|34=24")
			v.read("35=2|7=21")
			messages, want := []string{"35=A|34=1|141=Y"}, "8/23 8/24"
			for seq := 2; seq < 30; seq++ {
				messages = append(messages, fmt.Sprint("35=1|112=x|34=", seq)) // which the engine must see
				want += fmt.Sprint(" 1/", seq)
			}
			v.write(append(messages, "35=8|34=31")...)
			v.read("35=A|34=1")
			v.wantDelivered(want)
			v.awaitLog("from=30")
			if !v.Info().LoggedOn {
				t.Errorf("the session ended: %s", v.Info().LastError)
			}
		})
	}
}

func TestResendWithAHoleIsAskedForAgain(t *testing.T) {
	const resent = "35=8|43=Y|122=20200101-00:00:00|34="
	v := scripted(t, dialling())
	v.logOn()
	v.write("35=8|34=24")
	v.read("35=2|7=21")
	v.write(resent+"21", resent+"23", resent+"24")
	v.awaitLog("asked for again")
	v.write("35=0|34=25")
	v.read("35=2|7=22")
	v.write(resent+"23", resent+"24", gapFill+"34=25|36=26") // and a second time
	fixtest.Await(t, "it has seen that", func() bool { return strings.Count(v.log.String(), "asked for again") == 2 })
	v.write("35=0|34=26")
	v.read("35=2|7=22")
	v.write(resent+"22", resent+"23", resent+"24", gapFill+"34=25|36=27", "35=8|34=27")
	v.wantDelivered("8/21 8/22 8/23 8/24 4/25 8/27")
}
