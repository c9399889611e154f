package sim_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quickfixgo/quickfix"
	"github.com/quickfixgo/quickfix/datadictionary"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

// validators check messages against the engine's stock dictionaries.
var validators = sync.OnceValues(func() (map[fix.Version]quickfix.Validator, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/quickfixgo/quickfix").Output()
	if err != nil {
		return nil, err
	}
	specs := map[string]*datadictionary.DataDictionary{}
	for _, name := range []string{"FIX42", "FIX44", "FIX50SP2", "FIXT11"} {
		if specs[name], err = datadictionary.Parse(filepath.Join(strings.TrimSpace(string(dir)), "spec", name+".xml")); err != nil {
			return nil, err
		}
	}
	strict := quickfix.ValidatorSettings{CheckFieldsOutOfOrder: true, RejectInvalidMessage: true, CheckUserDefinedFields: true}
	return map[fix.Version]quickfix.Validator{
		fix.FIX42:  quickfix.NewValidator(strict, specs["FIX42"], nil),
		fix.FIX44:  quickfix.NewValidator(strict, specs["FIX44"], nil),
		fix.FIXT11: quickfix.NewValidator(strict, specs["FIX50SP2"], specs["FIXT11"]),
	}, nil
})

func validate(t *testing.T, v fix.Version, bare []byte) {
	t.Helper()
	all, err := validators()
	if err != nil {
		t.Fatal(err)
	}
	msgType, body, _ := bytes.Cut(bare, []byte{fix.SOH})
	header := fix.Pipes(string(msgType) + "|34=1|49=EXCH|52=20240102-09:30:00.000|56=FIRM")
	msg := quickfix.NewMessage()
	if err := quickfix.ParseMessage(msg, bytes.NewBuffer(fix.Builder{}.Frame(v, append(header, body...)))); err != nil {
		t.Fatal(err)
	}
	if err := all[v].Validate(msg); err != nil {
		t.Errorf("not valid %s: %v (tag %v) in %q", v, err, *err.RefTagID(), bare)
	}
}

func parse(t testing.TB, text string) *fix.Message {
	t.Helper()
	m := new(fix.Message)
	if err := m.Parse(fix.Pipes(text)); err != nil {
		t.Fatal(err)
	}
	return m
}

// play sends the lines of a transcript that start with ">". In FIX 4.4 the replies must hold the
// fields of the lines that start with "<". In every version they must be valid.
func play(t *testing.T, rules sim.Rules, transcript string) {
	t.Helper()
	for _, rules.Version = range []fix.Version{fix.FIX42, fix.FIX44, fix.FIXT11} {
		var replies []string
		s := sim.NewVenue().Open(rules, func(bare []byte) {
			validate(t, rules.Version, bare)
			if rules.Version == fix.FIX44 {
				replies = append(replies, "|"+strings.ReplaceAll(string(bare), "\x01", "|"))
			}
		})
		seq := 0
		for line := range strings.Lines(strings.TrimSpace(transcript)) {
			line = strings.TrimSpace(line)
			switch {
			case line[0] == '>' && len(replies) > 0:
				t.Fatalf("before %s, unexpected %s", line, replies)
			case line[0] == '>':
				seq++
				s.Receive(parse(t, line[2:]), seq, 0)
			case rules.Version != fix.FIX44:
			case len(replies) == 0:
				t.Fatalf("no reply for %s", line)
			default:
				for field := range strings.SplitSeq(line[2:], "|") {
					if !strings.Contains(replies[0], "|"+field+"|") {
						t.Fatalf("want %s, got %s", line, replies[0])
					}
				}
				replies = replies[1:]
			}
		}
		if len(replies) > 0 {
			t.Fatalf("unexpected %s", replies)
		}
	}
}

func TestOrders(t *testing.T) {
	for name, transcript := range map[string]string{
		"price, then time": `
			> 35=D|11=a|55=X|54=2|38=10|40=2|44=0.30
			< 35=8|150=0|39=0|11=a|37=1|44=0.30|151=10|14=0
			> 35=D|11=b|55=X|54=2|38=10|40=2|44=0.1
			< 11=b
			> 35=D|11=c|55=X|54=2|38=10|40=2|44=0.100
			< 11=c
			> 35=D|11=elsewhere|55=Y|54=1|38=10|40=2|44=9
			< 11=elsewhere|150=0
			> 35=D|11=d|55=X|54=1|38=25|40=2|44=0.3
			< 11=d|150=0
			< 11=b|150=F|39=2|32=10|31=0.1|151=0
			< 11=d|150=F|39=1|151=15
			< 11=c|39=2
			< 11=d|14=20|6=0.100
			< 11=a|39=1|32=5|151=5
			< 11=d|39=2|14=25|6=0.14`,
		"a smaller order keeps its place, a larger one loses it": `
			> 35=D|11=a|55=X|54=1|38=10|40=2|44=5
			< 11=a
			> 35=D|11=b|55=X|54=1|38=10|40=2|44=5
			< 11=b
			> 35=G|11=a2|41=a|55=X|54=1|38=8|40=2|44=5
			< 150=5|39=0|11=a2|41=a|151=8
			> 35=D|11=s|55=X|54=2|38=0.5|40=1
			< 11=s
			< 11=a2|151=7.5
			< 11=s|39=2
			> 35=G|11=a3|41=a2|55=X|54=1|38=0.5|40=2|44=5
			< 35=9|434=2|39=1
			> 35=G|11=a3|41=a2|55=X|54=1|38=20|40=2|44=5
			< 150=5|39=1|151=19.5
			> 35=D|11=t|55=X|54=2|38=1|40=1
			< 11=t
			< 11=b|151=9
			< 11=t|39=2`,
		"time in force": `
			> 35=D|11=a|55=X|54=2|38=10|40=2|44=5
			< 11=a
			> 35=D|11=fok|55=X|54=1|38=11|40=2|44=5|59=4
			< 150=0
			< 150=4|14=0
			> 35=D|11=stop|55=X|54=1|38=11|40=3|99=1
			< 150=0
			> 35=D|11=ioc|55=X|54=1|38=11|40=2|44=5|59=3
			< 150=0
			< 11=a|39=2
			< 11=ioc|39=1
			< 11=ioc|150=4|14=10|151=0`,
		"cancels and status": `
			> 35=D|11=a|55=X|54=1|38=10|40=2|44=5
			< 11=a
			> 35=G|11=b|41=a|55=X|54=1|38=10|40=2|44=6
			< 11=b|44=6
			> 35=F|11=c|41=a|55=X|54=1
			< 35=9|11=c|41=a|434=1|39=0
			> 35=F|11=a|41=b|55=X|54=1
			< 35=9|102=6
			> 35=H|11=a|55=X|54=1
			< 150=I|39=0|11=b|41=a
			> 35=F|11=c|37=1|55=X|54=1
			< 150=4|39=4|11=c|41=b|151=0
			> 35=F|11=d|41=c|55=X|54=1
			< 35=9|102=0|39=4
			> 35=F|11=d|41=nobody|55=X|54=1
			< 35=9|102=1|39=8
			> 35=H|11=c|55=X|54=1
			< 150=I|39=4
			> 35=H|11=nobody|55=X|54=1
			< 150=I|39=8|103=5|11=nobody`,
		"lists and mass cancels": `
			> 35=E|66=L|394=3|68=2|73=2|11=a|67=1|55=X|54=1|38=1|40=2|44=5|11=b|67=2|55=Y|54=1|38=1|40=2|44=5
			< 11=a|66=L|55=X
			< 11=b|66=L|55=Y
			> 35=D|11=c|55=X|54=2|38=1|40=2|44=6
			< 11=c
			> 35=q|11=m|530=1|55=X|54=1
			< 35=r|531=1|533=1
			< 11=a|150=4
			> 35=K|66=L
			< 11=b|150=4
			> 35=q|11=n|530=3
			< 35=r|531=0
			> 35=q|11=o|530=7
			< 35=r|533=1
			< 11=c|150=4
			> 35=K|66=L
			< 35=j|380=1|379=L`,
		"bad requests": `
			> 35=D|11=a|55=X|54=1|38=1e9|40=2|44=5
			< 150=8|103=99
			> 35=D|11=a|55=X|54=1|38=1|40=2
			< 150=8
			> 35=D|11=a|54=1|38=1|40=1
			< 35=j|45=3|380=5|379=a
			> 35=D|11=a|55=X|54=1|38=1|40=2|44=-5
			< 150=0
			> 35=D|11=a|55=X|54=1|38=1|40=2|44=5
			< 150=8|103=6
			> 35=V|262=x
			< 35=j|372=V|380=3
			> 35=j|372=8|380=0
			> 35=1|112=ping
			< 35=0|112=ping`,
	} {
		t.Run(name, func(t *testing.T) { play(t, sim.Rules{}, transcript) })
	}
}

func limit(size int, per time.Duration) []config.Limit {
	return []config.Limit{{Max: size, Per: config.Duration(per)}}
}

func TestRefusals(t *testing.T) {
	for by, want := range map[sim.RejectBy][3]any{
		sim.ByReport:   {"35=8|39=8|103=99|11=b", "35=9|39=0|102=99|11=c", "35=j|45=4"},
		sim.ByBusiness: {"35=j|45=2|379=b", "35=j|45=3|372=F", "35=j|45=4"},
		sim.BySession:  {"35=3|45=2", "35=3|45=3", "35=3|45=4"},
	} {
		play(t, sim.Rules{Throttle: sim.Throttle{Limits: limit(1, time.Second), RejectBy: by}}, fmt.Sprintf(`
			> 35=D|11=a|55=X|54=1|38=1|40=2|44=5
			< 150=0
			> 35=D|11=b|55=X|54=1|38=1|40=2|44=5
			< %s|58=Rate limit exceeded
			> 35=F|11=c|41=a|55=X|54=1
			< %s
			> 35=H|11=a|55=X|54=1
			< %s`, want[:]...))
	}
}

func TestOldIDsAreForgottenAndOpenOrdersAreNot(t *testing.T) {
	var last fix.Message
	s := sim.NewVenue().Open(sim.Rules{Version: fix.FIX44, Remember: 10}, func(bare []byte) { _ = last.Parse(bytes.Clone(bare)) })
	for i := range 1000 {
		s.Receive(parse(t, fmt.Sprintf("35=D|11=o%d|55=X|54=1|38=1|40=2|44=%d", i, i%7)), 0, 0)
		if i%10 != 0 {
			s.Receive(parse(t, fmt.Sprintf("35=F|11=c%d|41=o%d", i, i)), 0, 0)
		}
	}
	for id, want := range map[string]string{"o0": "0", "o500": "0", "o1": "8", "o999": "4"} {
		if s.Receive(parse(t, "35=H|55=X|54=1|11="+id), 0, 0); !last.Is(fix.OrdStatus, want) {
			t.Errorf("%s: want status %s, got %s", id, want, &last)
		}
	}
	s.Receive(parse(t, "35=D|11=sweep|55=X|54=2|38=1000|40=1"), 0, 0)
	if !last.Is(fix.CumQty, "100") || s.Stats().Open != 0 {
		t.Errorf("a sweep of the 100 open orders ended with %s and %+v", &last, s.Stats())
	}
}
