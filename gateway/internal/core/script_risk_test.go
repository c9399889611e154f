package core_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/status"
)

// riskCommand carries out a story's command about positions and prices.
func (s *script) riskCommand(verb string, args []string) error {
	number := func(text string) decimal.Decimal { return decimal.RequireFromString(cmp.Or(text, "0")) }
	switch verb {
	case "price":
		return s.p.At(s.now).SetPrice(args[0], args[1], number(args[2]))
	case "position":
		return s.p.At(s.now).SetPosition(args[0], args[1], number(args[2]), number(args[3]))
	default:
		s.showRisk()
		return nil
	}
}

func (s *script) showRisk() {
	for _, st := range s.p.At(s.now).Status().Strategies {
		positions, err := s.p.Positions(status.Scope{Strategy: st.Name})
		s.must(err)
		var facts []string
		for _, p := range positions {
			facts = append(facts, fmt.Sprintf("%s %s at %s", p.Symbol, p.Quantity, p.Price.Decimal))
		}
		slices.Sort(facts)
		if facts == nil {
			facts = []string{"flat"}
		}
		for _, check := range st.Checks {
			if check.Used.Valid {
				facts = append(facts, fmt.Sprintf("%s %s of %s%s", check.Key, check.Used.Decimal, check.Allowed, check.Unit))
			}
		}
		if len(st.Unbanded) > 0 {
			facts = append(facts, "no band for "+strings.Join(st.Unbanded, ", "))
		}
		if st.Halted {
			facts = append(facts, fmt.Sprintf("halted %q, reduce only: %t", st.HaltedFor, st.ReduceOnly))
		}
		s.note("%s: %s", st.Name, strings.Join(facts, "; "))
	}
}
