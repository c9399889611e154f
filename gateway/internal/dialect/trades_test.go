package dialect

import "testing"

func TestSameNumber(t *testing.T) {
	groups := [][]string{{"", "0", "0.00", ".0", "00"}, {"100", "100.", "0100.000"}, {"1", "1.0"}, {"10.01", "10.010"}, {"0.1", ".10"}, {"-1", "-1.0"}}
	for i, group := range groups {
		for j, others := range groups {
			for _, a := range group {
				for _, b := range others {
					if got := SameNumber([]byte(a), []byte(b)); got != (i == j) {
						t.Errorf("%q and %q: %t", a, b, got)
					}
				}
			}
		}
	}
}
