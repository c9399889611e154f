package session

import (
	"bytes"
	"testing"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/socket"
)

// FuzzStandIn shows that the engine can parse whatever the guard makes of a frame.
func FuzzStandIn(f *testing.F) {
	for _, seed := range []string{
		"35=D|34=2|49=A|56=B|52=20270102-10:00:00|11=a", "35=A|34=1|108=0|95=3|96=a|b", "35=8|34=3|212=99|213=x||=|10=000",
		"35=2|34=4|7=1|16=99999999999999999999", "34=5|35=|999999998=AA",
	} {
		f.Add(fix.Pipes(seed))
	}
	f.Fuzz(func(t *testing.T, bare []byte) {
		checkSafeForEngine(t, fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(string(bare))))
	})
}

func checkSafeForEngine(t *testing.T, frame []byte) {
	for _, acceptor := range []bool{true, false} {
		g := newGuard(nil, socket.New(nil))
		g.attach(New(Config{Sender: "A", Target: "B"}))
		g.session.acceptor = acceptor
		if g.pass(frame) != nil {
			return
		}
		standIn := g.reader.standIns.Bytes()
		parsed := quickfix.NewMessage()
		if err := quickfix.ParseMessage(parsed, bytes.NewBuffer(standIn)); err != nil {
			t.Fatalf("%q reaches the engine as %q: %v", frame, standIn, err)
		}
		seq, _ := parsed.Header.GetInt(quickfix.Tag(fix.MsgSeqNum))
		g.inbox.advance(seq)
		if a := g.inbox.take(seq); a == nil || !bytes.Equal(a.Bytes(), frame) {
			t.Fatalf("the stand-in %q does not lead back to %q", standIn, frame)
		}
	}
}
