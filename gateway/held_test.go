package gateway_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// skipAll answers a ResendRequest as a venue does that keeps no messages.
func skipAll(venue *fixtest.Venue, request fixtest.Message) {
	var last fix.Message
	_ = last.Parse(venue.Frames("35=0")) // only for its number
	seq, _ := last.Int(fix.MsgSeqNum)
	gapFill := fix.Builder(nil).Start(fix.SequenceReset).Bytes(fix.MsgSeqNum, request.Get(fix.BeginSeqNo)).
		String(fix.SenderCompID, "EXCH").String(fix.TargetCompID, "FIRM").Time(fix.SendingTime, time.Now()).
		Char(fix.GapFillFlag, 'Y').Int(fix.NewSeqNo, seq+1)
	venue.Write(fix.Builder(nil).Frame(fix.FIX44, gapFill))
}

func TestAReportBehindAGapSurvivesACrash(t *testing.T) {
	for _, venue := range []string{"resends", "fills the gap", "resets"} {
		t.Run(venue, func(t *testing.T) {
			s := setup{}
			if venue == "resets" {
				s.engine = "ResetOnLogon = true"
			}
			b := prepare(t, s)
			var hasCrashed atomic.Bool
			b.exch.Handle = func(m fixtest.Message) bool {
				switch {
				case m.Type() != fix.ResendRequest:
					return b.exch.Acknowledge(m)
				case hasCrashed.Load() && venue == "resends":
					return false
				case hasCrashed.Load():
					skipAll(b.exch, m)
				}
				return true
			}
			b.exch.Serve()
			alpha := b.start().client("ALPHA")
			alpha.place("a")
			b.exch.Frames("35=0") // which is lost
			b.exch.Send(fixtest.Fill("a", "held"))
			b.exch.Expect("35=2")
			b.crash()
			hasCrashed.Store(true)

			b.start()
			alpha.rejoin("")
			alpha.Expect("17=held")
			b.restart()
			alpha.rejoin("")
			alpha.place("b")
			wantCount(t, alpha.Peer, "17=held", 1)
		})
	}
}
