package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
)

func TestAFloodOfRejectsLeavesAnotherStrategysPastAlone(t *testing.T) {
	const remembered = 1000
	s := newScript(t, fix.FIX44)
	s.remember = remembered
	s.run(`venue X limits = [{max = 100000, per = "1s"}]`)
	s.run(`strategy A max_order_qty = "1"`)
	s.run("strategy B")
	s.run("journal")
	s.run("B> 35=D|11=b{1..400}|55=IBM|54=1|38=1")
	s.run("X> 35=8|11=b{1..400}|150=F|39=2")
	s.run(fmt.Sprintf("A> 35=D|11=a{1..%d}|55=IBM|54=1|38=2", 10*remembered))
	s.run("restart")
	s.run("wait 25h") // so that a resend is not doubted for the journal's youth
	s.run("X up")
	s.events = nil
	s.run("X> 35=8|11=b1|150=H|39=0|55=IBM|54=1|38=1")
	s.run("B> 35=D|97=Y|11=b1|55=IBM|54=1|38=1")
	want := []string{"to B: 35=8|11=b1|150=H", "netted: 35=D|97=Y|11=b1"}
	if len(s.events) != len(want) || !strings.Contains(s.events[0], want[0]) || !strings.Contains(s.events[1], want[1]) {
		t.Errorf("got %q, want %q", s.events, want)
	}
}

func TestQueuedBytesAreBoundedForEachStrategy(t *testing.T) {
	const sent, fit = 40, 16
	padding := "|58=" + strings.Repeat("x", 1<<20-100)
	for _, flood := range []string{"35=F|41=unknown%d|11=c%[1]d", "35=F|41=a%d|11=c%[1]d", "35=D|11=d%d", "35=K|66=L%d"} {
		s := newScript(t, fix.FIX44)
		s.run(`venue X limits = [{max = 100000, per = "1s"}]`)
		s.run("strategy A")
		s.run("strategy B")
		s.run(fmt.Sprintf("A> 35=D|11=a{1..%d}", sent))
		s.run("B> 35=D|11=b")
		s.run("X down")
		for n := 1; n <= sent; n++ {
			s.run("A> " + fmt.Sprintf(flood, n) + padding)
		}
		s.run("B> 35=F|41=b|11=c")
		s.run("B> 35=D|11=b2")
		st := s.p.Status().Strategies
		if st[0].Queued != fit || st[0].Rejected["queue full"] != sent-fit || st[1].Queued != 2 {
			t.Errorf("%s: A has %d queued and %v rejected, and B %d queued", flood, st[0].Queued, st[0].Rejected, st[1].Queued)
		}
	}
}

func TestWhatIsKeptOfARequestIsBounded(t *testing.T) {
	long := strings.Repeat("x", 300)
	for _, message := range []string{
		"35=" + long, "35=S|117=" + long, "35=D|11=a|48=" + long, "35=D|11=a|453=20" + strings.Repeat("|448="+long, 20),
	} {
		s := newScript(t, fix.FIX44)
		s.run(`venue X limits = [{max = 9, per = "1s"}]`)
		s.run("A> " + message)
		if len(s.events) != 1 || !strings.Contains(s.events[0], "58=invalid: ") || !strings.Contains(s.events[0], " longer than ") {
			t.Errorf("%.20s: %.200q", message, s.events)
		}
	}
}

func TestUnknownResendsAreBounded(t *testing.T) {
	const sent, least, most = 140_000, 100_000, 131_072
	s := newScript(t, fix.FIX44)
	s.run(`venue X limits = [{max = 9, per = "1s"}]`)
	s.run("journal")
	s.run("X down")
	s.run(fmt.Sprintf("A> 35=D|43=Y|11=a{1..%d}|55=IBM|54=1", sent))
	st := s.p.Status().Strategies[0]
	if last := s.events[len(s.events)-1]; st.Open < least || st.Open > most || !strings.Contains(last, "35=j|") {
		t.Errorf("%d are followed, and the last got %s", st.Open, last)
	}
}

func TestOnlyTheLatestOfManyResentReplacesAreFollowed(t *testing.T) {
	const sent = 1000
	s := newScript(t, fix.FIX44)
	s.run(`venue X limits = [{max = 9, per = "1s"}]`)
	s.run("journal")
	s.run("X down")
	for n := range sent {
		s.run(fmt.Sprintf("A> 35=G|43=Y|11=a%d|41=a%d|55=IBM|54=1|38=1", n+1, n))
	}
	if questions := s.p.Status().Strategies[0].Queued; questions < 100 || questions > 200 {
		t.Errorf("%d questions wait", questions)
	}
	s.run("X> 35=8|11=a1000|41=a999|37=V|150=5|39=0|55=IBM|54=1|38=1")
	s.events = nil
	s.run("orders all")
	if !strings.Contains(s.events[0], "A a1000 is ") {
		t.Errorf("the order is listed as %q", s.events)
	}
}

func TestLargeMessagesWaitUntilTheVenueHasReadTheLast(t *testing.T) {
	s := newScript(t, fix.FIX44)
	s.run(`venue X limits = [{max = 99, per = "1s"}]`)
	s.run("strategy A")
	s.run("strategy B")
	s.run("A> 35=D|11=small")
	s.run("X silent")
	expect := func(sentOfA, sentOfB uint64) {
		t.Helper()
		if st := s.p.Status().Strategies; st[0].Sent != sentOfA || st[1].Sent != sentOfB {
			t.Fatalf("A has sent %d and B %d, want %d and %d", st[0].Sent, st[1].Sent, sentOfA, sentOfB)
		}
	}
	s.run("A> 35=D|11=a{1..9}|58=" + strings.Repeat("x", 200<<10))
	s.run("B> 35=D|11=b{1..9}")
	s.run("A> 35=F|11=c|41=small")
	expect(1+3+1, 9)
	s.run("X> 35=8|11=a2|37=V|150=0|39=0")
	expect(1+5+1, 9)
}
