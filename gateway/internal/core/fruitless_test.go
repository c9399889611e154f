package core_test

import (
	"fmt"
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
		if sent := s.p.Status().Strategies[0].Sent; sent < 15 || sent > 33 {
			t.Errorf("%s: %d left, want over half of the allowance of 30, the order, and two cancels that need none", flood.request, sent)
		}
		s.run("X acks")
		s.run("B> 35=D|11=b{1..40}")
		s.run("halt A cancel")
		if st := s.p.Status().Strategies; st[0].Open != 0 || st[1].Sent != 40 {
			t.Errorf("%s: A has %d orders open after its halt, and %d of B's 40 have left", flood.request, st[0].Open, st[1].Sent)
		}
	}
}

var (
	cancelSent = regexp.MustCompile(`to X #\d+: 35=F\|.*`)
	cancelIDs  = regexp.MustCompile(`\|(11|41)=[^|]+`)
)

// refuseCancels has a venue that only heartbeats refuse each cancel in the script's events, and each that follows at
// once. It returns how many.
func (s *script) refuseCancels() (refused int) {
	for len(s.events) > 0 {
		events := s.events
		s.events = nil
		for _, event := range events {
			if sent := cancelSent.FindString(event); sent != "" {
				ids := cancelIDs.FindAllString(sent, -1)
				s.run("X> 35=9|39=0|102=99" + strings.Join(ids, ""))
				refused++
			}
		}
	}
	return refused
}

func TestFiveSecondsOfRefusedCancelsLeaveAWayOut(t *testing.T) {
	for _, orders := range []int{60, 80, 100} {
		for _, by := range []string{"a halt", "many halts", "the strategy"} {
			s := newScript(t, fix.FIX44)
			s.run(`venue X limits = [{max = 100, per = "1s"}, {max = 300, per = "24h"}]`)
			s.run("strategy A")
			s.run("strategy B")
			s.run(fmt.Sprintf("A> 35=D|11=a{1..%d}|55=IBM|54=1|38=1", orders))
			s.run("wait 2s")
			s.run("X heartbeats")
			refused := 0
			for n := range 500 {
				switch {
				case by == "the strategy":
					s.run(fmt.Sprintf("A> 35=F|11=c%d|41=a%d", n, n%orders+1))
				case n == 0, by == "many halts" && n%200 == 0:
					s.run("halt A cancel")
				}
				s.run("wait 10ms")
				refused += s.refuseCancels()
			}
			s.run("X acks")
			s.run("wait 3s")
			if by == "the strategy" { // which has yet to repeat those that were refused last
				s.run("halt A cancel")
			}
			s.run("B> 35=D|11=b{1..20}")
			s.run("wait 2s")
			if st := s.p.Status().Strategies; st[0].Open != 0 || st[1].Sent != 20 {
				t.Errorf("%d orders, cancelled by %s: after %d refusals %d stay open, and %d of B's 20 have left", orders, by, refused, st[0].Open, st[1].Sent)
			}
		}
	}
}

func TestWhatASpellOfRefusalsCostsDoesNotGrowWithTheStrategies(t *testing.T) {
	const open = 390
	for _, strategies := range []int{1, 2, 6, 30} {
		for _, restarts := range []bool{false, true} {
			s := newScript(t, fix.FIX44)
			s.run("journal")
			s.run(`venue X limits = [{max = 1000, per = "24h"}]`)
			for i := range strategies {
				s.run(fmt.Sprintf("strategy S%d", i))
			}
			for i := range strategies {
				s.run(fmt.Sprintf("S%d> 35=D|11=s%d-{1..%d}|55=IBM|54=1|38=1", i, i, open/strategies))
			}
			s.run("wait 2s")
			s.run("X heartbeats")
			s.run("halt all cancel")
			refused := 0
			for n := range 200 {
				if restarts && (n == 100 || strategies < 30 && n%50 == 25) {
					s.run("restart")
					s.run("X up")
				}
				refused += s.refuseCancels()
				s.run("wait 50ms")
			}
			refused += s.refuseCancels()
			s.run("X acks")
			s.run("wait 20s")
			if left := s.openOrders(); left != 0 || refused < 20 {
				t.Errorf("%d strategies (restart: %v): after %d refusals %d orders stay open", strategies, restarts, refused, left)
			}
		}
	}
}

func (s *script) openOrders() (orders int) {
	for _, st := range s.p.Status().Strategies {
		orders += st.Open
	}
	return orders
}

func TestARepeatedCancelPassesItsStrategysCancelsOfUnknownOrders(t *testing.T) {
	for limit, slotEvery := range map[string]string{
		`max = 10, per = "1s"`: "1s", `max = 120, per = "1m"`: "1m", `max = 20, refill = "2/1s"`: "1s",
	} {
		s := newScript(t, fix.FIX44)
		s.run("venue X limits = [{" + limit + "}]")
		s.run("A> 35=D|11=a|55=IBM|54=1|38=1")
		s.run("X heartbeats")
		s.run("A> 35=F|11=c|41=a")
		s.run("X> 35=9|11=c|41=a|39=0|102=99")
		for n := range 600 {
			s.run(fmt.Sprintf("A> 35=F|11=j%d|41=unknown%d", n, n))
		}
		s.run("X acks")
		s.run("halt A cancel")
		s.run("wait " + slotEvery)
		s.run("wait 500ms")
		if s.openOrders() != 0 {
			t.Errorf("%s: the order is still open", limit)
		}
	}
}
