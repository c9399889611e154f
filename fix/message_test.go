package fix_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
)

func pipes(raw []byte) string { return strings.ReplaceAll(string(raw), "\x01", "|") }

func parse(t *testing.T, text string) *fix.Message {
	t.Helper()
	m := new(fix.Message)
	if err := m.Parse(fix.Pipes(text)); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return m
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

const order = "8=FIX.4.4|9=0|35=D|34=7|49=ALPHA|50=DESK|52=20270102-09:30:00.000|56=SLUICE|" +
	"11=a1|453=2|448=X|448=Y|55=AAPL|54=1|38=0100|44=1.50|9001=own|10=000|"

func TestReadingFields(t *testing.T) {
	m := parse(t, order)
	equal(t, "type", m.Type(), fix.NewOrderSingle)
	equal(t, "price", string(m.Get(fix.Price)), "1.50")
	equal(t, "first of a group", string(m.Get(448)), "X")
	equal(t, "custom tag", string(m.Get(9001)), "own")
	equal(t, "absent", m.Get(fix.Account) == nil && m.Get(9002) == nil && m.Get(-1) == nil, true)
	equal(t, "Is", m.Is(fix.Symbol, "AAPL") && !m.Is(fix.Symbol, "AAP"), true)
	equal(t, "Char", m.Char(fix.Side), '1')
	equal(t, "Char of a word", m.Char(fix.Symbol), 0)
	equal(t, "body", pipes(m.Body()), "11=a1|453=2|448=X|448=Y|55=AAPL|54=1|38=0100|44=1.50|9001=own|")
	equal(t, "plain", m.IsPlain(), true)

	_ = append(m.Get(fix.Symbol), 'x')
	equal(t, "after appending to a value", pipes(m.Bytes()), order)
}

func TestInt(t *testing.T) {
	for value, want := range map[string]string{
		"0100": "100 true", "0": "0 true", "": "0 false", "-1": "0 false", "1.0": "0 false", "18446744073709551617": "0 false",
	} {
		equal(t, value, fmt.Sprint(parse(t, "35=D|38="+value).Int(fix.OrderQty)), want)
	}
}

func TestReuseForgetsTheLastMessage(t *testing.T) {
	m := parse(t, "35=D|43=Y|50=DESK|38=1|38=2|354=1|355=x")
	equal(t, "before", m.IsResent() && m.Repeats(fix.OrderQty) && !m.Repeats(fix.Price) && !m.IsPlain(), true)
	equal(t, "error", m.Parse(fix.Pipes("35=0")), nil)
	equal(t, "after", m.IsResent() || m.Repeats(fix.OrderQty) || !m.IsPlain() || m.Get(fix.OrderQty) != nil, false)
	equal(t, "bare", pipes(m.AppendBare(nil)), "35=0|")
}

func TestDataFieldsHideNoFields(t *testing.T) {
	m := parse(t, "35=D|354=8|355=a|38=999|38=1|93=2|89=|||10=000")
	equal(t, "quantity", string(m.Get(fix.OrderQty)), "1")
	equal(t, "data", pipes(m.Get(355)), "a|38=999")
	equal(t, "signature", pipes(m.Get(89)), "||")
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"35=D||11=a|":                           "malformed field at byte 5",
		"35=D|11=a|x=1|":                        "malformed field at byte 10",
		"35=D|11=a|0=1|":                        "malformed field",
		"35=D|11=a|18446744073709551654=1|":     "malformed field",
		"35=D|11=a|55=AAPL":                     "malformed field",
		"35=D|354=9|355=ab|11=a|":               "not the length announced",
		"35=D|354=-1|355=ab|11=a|":              "malformed field",
		"35=D|95=999999999999999999|96=a|11=a|": "not the length announced",
		"35=D|11=a|35=F|":                       "header tag 35 appears twice",
		"11=a|":                                 "MsgType(35) is missing",
		"35=|11=a|":                             "MsgType(35) is missing",
	} {
		var m fix.Message
		if err := m.Parse([]byte(strings.ReplaceAll(text, "|", "\x01"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
		equal(t, "a well-formed field of "+text, string(m.Get(fix.ClOrdID)), "a")
	}
}

func TestAppendBare(t *testing.T) {
	for text, want := range map[string]string{
		order: "35=D|50=DESK|11=a1|453=2|448=X|448=Y|55=AAPL|54=1|38=0100|44=1.50|9001=own|",
		"35=D|43=Y|122=x|369=3|1128=9|11=a|93=1|89=s|10=000": "35=D|1128=9|11=a|",
		"35=D|11=a|34=9|57=FLOOR|55=X":                       "35=D|57=FLOOR|11=a|55=X|",
		"35=D|212=3|213=a|b|354=4|355=|34=|11=a":             "35=D|212=3|213=a|b|354=4|355=|34=|11=a|",
		// Brought next to 355, the stray length would swallow the quantity.
		"35=D|354=6|49=A|355=a|38=1": "35=D|355=a|38=1|",
	} {
		equal(t, text, pipes(parse(t, text).AppendBare(nil)), want)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		order: order,
		"35=A|49=A|98=0|108=30|141=Y|553=key|554=pw|9407=key|": "35=A|49=A|98=0|108=30|141=Y|553=***|554=**|9407=***|",
		"35=A|95=5|96=a|1=b|":           "35=A|95=5|96=*****|",
		"35=A|95=9|96=ab|":              "35=A|95=9|*****|",
		"35=BE|553=me|554=old|925=new|": "35=BE|553=me|554=***|925=***|",
		"35=BE|96=pw|1402=pw|":          "35=BE|96=**|1402=**|",
		"35=BE|554=pa|ss|":              "35=BE|554=**|**|",
	} {
		var m fix.Message
		_ = m.Parse(fix.Pipes(text)) // damaged messages are logged too
		equal(t, text, m.String(), want)
	}
}

func TestMaskedFrameIsStillAFrame(t *testing.T) {
	frame := func(bare string) []byte { return fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(bare)) }
	m := parse(t, pipes(frame("35=A|554=secret")))
	equal(t, "masked", pipes(m.AppendMasked([]byte("in: "))), "in: "+pipes(frame("35=A|554=******")))
}

type field struct {
	tag   fix.Tag
	value string
}

func fieldsOf(raw []byte, keep func(fix.Tag) bool) (fields []field) {
	for tag, value := range fix.Fields(raw) {
		if keep(tag) {
			fields = append(fields, field{tag, string(value)})
		}
	}
	return fields
}

func FuzzMessage(f *testing.F) {
	for _, text := range []string{
		order, "35=A|95=3|96=a|b|554=pw|10=123", "35=BE|96=pw", "35=D|354=6|49=A|355=a|38=1", "35=D|212=1|11=a|213=bc||=|38=1.5",
	} {
		f.Add(fix.Pipes(text))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		var m fix.Message
		original := bytes.Clone(raw)
		_ = m.Parse(raw) // the view must hold after an error too
		checkGet(t, &m)
		checkMasked(t, &m)
		checkBare(t, &m)
		equal(t, "input", string(raw), string(original))
	})
}

func checkGet(t *testing.T, m *fix.Message) {
	first := map[fix.Tag][]byte{fix.MsgType: nil, fix.ClOrdID: nil, fix.OrderQty: nil, fix.Password: nil}
	for tag, value := range m.Fields() {
		if first[tag] == nil {
			first[tag] = value
		}
		_, err := fix.ParseDecimal(value)
		equal(t, "IsDecimal of "+string(value), fix.IsDecimal(value), err == nil)
	}
	for tag, want := range first {
		if got := m.Get(tag); !bytes.Equal(got, want) || (got == nil) != (want == nil) {
			t.Errorf("tag %d: Get gives %q, Fields %q", tag, got, want)
		}
	}
}

func checkMasked(t *testing.T, m *fix.Message) {
	masked := m.AppendMasked(nil)
	equal(t, "masked length", len(masked), len(m.Bytes()))
	for _, secret := range fieldsOf(masked, fix.Tag.IsSecret) {
		equal(t, "what is left of a secret", strings.Trim(secret.value, "*"), "")
	}
}

// checkBare holds the forwarded message to the fields that the gateway saw in the original.
func checkBare(t *testing.T, m *fix.Message) {
	if m.Type() == "" {
		return
	}
	var bare fix.Message
	if err := bare.Parse(m.AppendBare(nil)); err != nil {
		t.Fatalf("the bare message does not parse: %v", err)
	}
	travels := func(tag fix.Tag) bool { return !tag.IsHeader() }
	want, got := fieldsOf(m.Bytes(), travels), fieldsOf(bare.Body(), travels)
	if !m.IsPlain() {
		// A length that stands apart from its data may be dropped.
		isLength := func(f field) bool {
			return new(fix.Message).Parse(fix.Pipes(fmt.Sprintf("35=D|%d=x", f.tag))) != nil
		}
		want, got = slices.DeleteFunc(want, isLength), slices.DeleteFunc(got, isLength)
	}
	if bare.Type() != m.Type() || !slices.Equal(got, want) {
		t.Errorf("the bare message has %v, the original %v", got, want)
	}
}
