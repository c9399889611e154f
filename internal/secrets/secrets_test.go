package secrets_test

import (
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/secrets"
)

func known() *secrets.Set {
	s := new(secrets.Set)
	for _, password := range []string{"it", "12345678", "swordfish", "swordfish-too"} {
		s.AddPassword(password)
	}
	s.AddLogon("exch", fix.Pipes("553=firm|95=9|96=signature|25035=2|9001=DESK-0001"), map[string]string{"9001": "DESK-0001"})
	return s
}

func TestMaskText(t *testing.T) {
	for text, want := range map[string]string{
		"rate limit: 2 for firm at DESK-0001": "rate limit: 2 for firm at DESK-0001",
		"it is wrong, is it":                  "** is wrong, is **",
		"xswordfish-toox swordfishswordfish":  "x*************x ******************",
		"553=firm 1553=firm 25035=2":          "553=**** 1553=firm 25035=*",
		`\x01553=firm\u000196=sign`:           `\x01553=****\u000196=****`,
		"9001=DESK-0001 9001=DESK-0002":       "9001=********* 9001=DESK-0002",
	} {
		if got := known().MaskText(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestMaskingKeepsWhatTradingDependsOn(t *testing.T) {
	const report = "35=8|49=swordfish|11=swordfish|1=12345678|32=0.12345678|523=firm|9001=DESK-0001|9002=it"
	var m fix.Message
	if err := m.Parse(fix.Pipes(report + "|553=firm|9003=swordfish|379=swordfish")); err != nil {
		t.Fatal(err)
	}
	known().MaskFields(&m)
	if want := fix.Pipes(report + "|553=****|9003=*********|379=*********"); string(m.Bytes()) != string(want) {
		t.Errorf("got %q", m.Bytes())
	}
}

func TestEachSessionKeepsItsLastTwoLogons(t *testing.T) {
	s := known()
	for _, signature := range []string{"first-one", "second-one", "third-one"} {
		s.AddLogon("other", fix.Pipes("554="+signature), nil)
	}
	if got := s.MaskText("signature first-one second-one third-one"); got != "********* first-one ********** *********" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkMaskReport(b *testing.B) {
	s := known()
	var m fix.Message
	_ = m.Parse(fix.Pipes("8=FIX.4.4|9=0|35=8|34=7|49=EXCH|52=20270102-10:00:00.000|56=FIRM|11=order-1|37=V1|17=X1|150=F|39=1|" +
		"55=ABC|54=1|32=1|31=1.50|151=9|14=1|6=1.50|60=20270102-10:00:00.000|10=000"))
	for b.Loop() {
		s.MaskFields(&m)
	}
}
