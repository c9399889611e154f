package core_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
)

var floodSent = regexp.MustCompile(`to X #\d+: 35=.\|\d+=c(\d+)`)

func TestFruitlessFloodsLeaveADailyLimitToOthers(t *testing.T) {
	floods := []struct{ request, refusal string }{
		{"35=F|11=c#|41=a", "35=9|11=c#|41=a|39=0|102=99"},
		{"35=F|11=c#|41=unknown#", "35=9|11=c#|41=unknown#|39=8|102=1"},
		{"35=H|11=c#", "35=8|11=c#|150=I|39=8|103=5"},
		{"35=K|66=c#", "35=j|372=K|379=c#|380=0"},
		{"35=D|11=c#", "35=8|11=c#|150=8|39=8"},
		{"35=G|11=c#|41=a", "35=9|11=c#|41=a|39=0|434=2|102=99"},
	}
	for _, flood := range floods {
		s := newScript(t, fix.FIX44)
		s.run(`venue X limits = [{max = 50, per = "1s"}, {max = 300, per = "24h"}]`)
		s.run("strategy A")
		s.run("strategy B")
		s.run("A> 35=D|11=a|55=IBM|54=1|38=1")
		s.run("X heartbeats")
		for n := range 1000 {
			s.events = nil
			s.run("A> " + strings.ReplaceAll(flood.request, "#", strconv.Itoa(n)))
			s.run("wait 50ms")
			for _, event := range s.events {
				if sent := floodSent.FindStringSubmatch(event); sent != nil {
					s.run("X> " + strings.ReplaceAll(flood.refusal, "#", sent[1]))
				}
			}
		}
		if sent := s.p.Status().Strategies[0].Sent; sent < 20 || sent > 33 {
			t.Errorf("%s: %d left, want most of the allowance of 30, the order, and two cancels that need none", flood.request, sent)
		}
		s.run("X acks")
		s.run("B> 35=D|11=b{1..40}")
		s.run("halt A cancel")
		if st := s.p.Status().Strategies; st[0].Open != 0 || st[1].Sent != 40 {
			t.Errorf("%s: A has %d orders open after its halt, and %d of B's 40 have left", flood.request, st[0].Open, st[1].Sent)
		}
	}
}
