package session_test

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/session"
)

// awkward holds bodies that the engine alone would reorder, misread or choke on.
var awkward = map[string]string{
	"groups":    "11=groups|453=2|448=B|447=D|452=1|802=2|523=x|803=1|523=y|803=2|448=A|447=D|452=3|55=Z|44=01.500|9001=|1=acct",
	"text":      "11=text|38=1|354=8|355=a|38=999|55=Z",
	"raw":       "11=raw|95=16|96=x|10=000|8=FIX|||55=Z",
	"dataFirst": "354=3|355=a|b|11=dataFirst",
	"seal":      "11=seal|999999998=" + base64.RawStdEncoding.EncodeToString(frame("35=D|11=forged")),
	"large":     "11=large|58=" + strings.Repeat("x", session.MaxMessage-200),
}

func TestBodiesPassByteForByte(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		for id, body := range awkward {
			l.peer.Send("35=D|" + body)
			wantBody(t, l.expect("11="+id), body)
			l.send("35=D|" + body)
			wantBody(t, l.peer.Expect("11="+id), body)
		}
	})
}

func TestBodiesSurviveResends(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		const routing = "115=DESK|212=3|213=a|b|"
		l.gate.Shut(t)
		l.exchange("the read in progress")
		l.Disconnect("test")
		l.awaitLog("logged out")
		for _, body := range awkward {
			l.send("35=D|" + routing + body)
			l.peer.Frames("35=D|" + body)
		}
		l.gate.Open()
		l.recover("test")
		for id, body := range awkward {
			wantBody(t, l.expect("43=Y|11="+id), body)
			resent := l.peer.Expect("43=Y|" + routing + "11=" + id)
			wantBody(t, resent, body)
			if resent.Field(fix.OrigSendingTime) == "" {
				t.Errorf("%s has no OrigSendingTime", id)
			}
		}
		if n := len(l.got("35=D")); n != len(awkward) {
			t.Errorf("%d messages were delivered, want %d", n, len(awkward))
		}
	})
}

func TestHeaderFieldsStayWithTheirMessage(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		l.send("35=D|97=Y|50=TRADER|11=routed")
		l.send("35=D|11=plain")
		l.peer.Expect("97=Y|50=TRADER|11=routed")
		if m := l.peer.Expect("11=plain"); m.Get(fix.SenderSubID) != nil || m.IsResent() {
			t.Errorf("got %s", m)
		}
	})
}

func TestMalformedFieldsWedgeNothing(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		for id, fields := range map[string]string{
			"doubled": "|55=Z", "noTag": "=1|55=Z", "noEquals": "55", "letters": "x5=1", "longTag": "99999999999999999999=1",
			"hugeXML": "212=999999|213=x", "emptyLength": "212=|213=x", "shortData": "354=9|355=x", "twice": "34=1", "earlyEnd": "10=000|55=Z",
		} {
			l.peer.Send("35=8|11=" + id + "|" + fields)
			if l.isVenue {
				l.expect("35=8|11=" + id)
			} else if m := l.peer.Expect("35=3|372=8|373=6"); m.Field(fix.Text) == "" {
				t.Errorf("%s: no reason in %s", id, m)
			}
		}
		l.peer.Send("35=|11=untyped")
		l.peer.Expect("35=3|58=MsgType(35) is missing")
		l.exchange("still alive")
		if n := len(l.got("35=8")); !l.isVenue && n > 0 {
			t.Errorf("%d of a client's malformed messages were delivered", n)
		}
	})
}

func TestVenueReportWithFaultyHeaderIsDelivered(t *testing.T) {
	t.Parallel()
	l := venueLink(t, dialling())
	for id, header := range map[string]string{
		"noTime": l.header, "badTime": l.header + "|52=20270102-99:00:00", "noCompIDs": sendingTime(),
	} {
		l.peer.Write(frame("35=8|" + l.nextSeq() + "|" + header + "|11=" + id))
		l.expect("11=" + id)
	}
	l.peer.Write(frame(l.nextSeq() + "|" + l.header + "|35=8|" + sendingTime() + "|11=lateType"))
	l.expect("11=lateType")
}

func TestDamagedFrameIsAskedForAgain(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		l.peer.Write(bytes.Replace(l.peer.Frames("35=D|11=a|38=100"), []byte("38=100"), []byte("38=900"), 1))
		l.peer.Write([]byte("noise 8=FIX 8=FIX.4.4\x019=9223372036854775807\x01"))
		l.peer.Send("35=D|11=b")
		l.expect("11=b")
		if got := l.got("35=D"); len(got) != 2 || !got[0].Has("11=a|38=100|43=Y") {
			t.Errorf("got %v", got)
		}
	})
}

func TestUnusableBytesEndOnlyTheConnection(t *testing.T) {
	onBothLegs(t, func(_ *testing.T, l *link) {
		for cause, raw := range map[string][]byte{
			"over the limit":      []byte("8=FIX.4.4\x019=999999999999999999\x01"),
			"not FIX messages":    bytes.Repeat([]byte("x"), session.MaxMessage+1),
			"no valid MsgSeqNum(": frame("35=D|34=|" + l.header),
		} {
			l.peer.Write(raw)
			l.recover(cause)
		}
	})
}

func TestUnansweredGapEndsTheConnection(t *testing.T) {
	onBothLegs(t, func(t *testing.T, l *link) {
		l.gate.Shut(t)
		l.exchange("the read in progress")
		l.peer.Frames(fixtest.Order("lost"))
		l.peer.Send(fixtest.Orders("behind", 10_001)...)
		l.awaitLog("does not resend")
		if n := len(l.got("35=D")); n > 0 {
			t.Errorf("%d messages were delivered past the gap", n)
		}
		l.gate.Open()
		l.recover("does not resend")
		if got := l.got("35=D"); len(got) != 10_002 || !got[0].Has("11=lost") {
			t.Errorf("%d messages were delivered, first %s", len(got), got[0])
		}
	})
}
