package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
)

func TestAReconciliationAsksOnceAboutEveryOpenOrder(t *testing.T) {
	const orders = 1000 // enough for most to be packed
	s := newScript(t, fix.FIX44)
	s.run(`venue X limits = [{max = 100000, per = "1s"}]`)
	s.run("strategy A")
	s.run("strategy B")
	var want []string
	for _, name := range []string{"A", "B"} {
		for n := range orders {
			id := fmt.Sprint(name, n)
			if s.run(name + "> 35=D|55=IBM|54=1|11=" + id); n%7 == 0 || n/100 == 3 {
				s.run("X> 35=8|150=F|39=2|11=" + id)
			} else {
				want = append(want, id)
			}
		}
	}
	s.events = nil
	s.run("X resets")
	for _, id := range want {
		if got := strings.Join(s.events, "\n"); strings.Count(got, "35=H") != 1 || !strings.Contains(got, "35=H|11="+id+"|") {
			t.Fatalf("want one question, about %s:\n%s", id, got)
		}
		s.events = nil
		s.run("X> 35=8|150=I|39=0|11=" + id)
		s.run("wait 1ms")
	}
	s.run("wait 1m")
	if got := strings.Join(s.events, "\n"); strings.Contains(got, "35=H") {
		t.Errorf("it goes on:\n%s", got)
	}
}
