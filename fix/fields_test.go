package fix_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
)

func TestBuilder(t *testing.T) {
	at := time.Date(2027, 1, 2, 10, 30, 0, 123456789, time.FixedZone("CET", 3600))
	b := fix.Builder("left over").Start(fix.ExecutionReport).
		String(fix.Account, "").
		String(fix.Text, "no\x0138=999").
		Bytes(fix.Symbol, nil).
		Char(fix.ExecType, '8').
		Int(fix.AvgPx, -5).
		Time(fix.TransactTime, at)
	equal(t, "fields", pipes(b), "35=8|58=no 38=999|55=|150=8|6=-5|60=20270102-09:30:00.123|")
}

func TestFrame(t *testing.T) {
	// A Logout from Binance's FIX manual, with the length and sum that it gives.
	const bare = "35=5|34=3|49=GhQHzrLR|52=20240611-09:44:25.543|56=SPOT|"
	equal(t, "frame", pipes(fix.Builder("before ").Frame(fix.FIX44, fix.Pipes(bare))), "before 8=FIX.4.4|9=55|"+bare+"10=249|")
}

func TestCopy(t *testing.T) {
	kept := fix.Builder(nil).Copy(fix.Pipes("11=a|junk|354=5|355=|11=b|55=X|95=7|96=short"), func(tag fix.Tag) bool {
		return tag != fix.ClOrdID
	})
	equal(t, "copy", pipes(kept), "354=5|355=|11=b|55=X|")
}

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"66=L|73=2|11=a|38=1|11=b|354=5|355=|11=c": "66=L|73=2| [11=a|38=1| 11=b|354=5|355=|11=c|]",
		"11=a": " [11=a|]",
		"66=L": "66=L| []",
	} {
		before, entries := fix.Split(fix.Pipes(text), fix.ClOrdID)
		equal(t, text, pipes(fmt.Appendf(nil, "%s %s", before, entries)), want)
	}
}

func TestParseDecimal(t *testing.T) {
	for text, want := range map[string]string{
		"1.50": "1.5", "-0.1": "-0.1", "007": "7", "5.": "5", ".5": "0.5", "-.5": "-0.5",
		"12345678901234567890.123456789": "12345678901234567890.123456789",
	} {
		if d, err := fix.ParseDecimal([]byte(text)); err != nil || d.String() != want {
			t.Errorf("%s gave %v, %v", text, d, err)
		}
	}
	for _, text := range []string{"", "-", ".", "+1", "1e999999999", "1,5", "1.2.3", " 1", "--1", "NaN", strings.Repeat("9", 41)} {
		if d, err := fix.ParseDecimal([]byte(text)); err == nil {
			t.Errorf("%q was read as %v", text, d)
		}
	}
}

func TestParseTime(t *testing.T) {
	for fraction, want := range map[string]int{"": 0, ".123": 123e6, ".123456": 123456e3, ".123456789": 123456789, ".123456789012": 123456789} {
		got, err := fix.ParseTime([]byte("20270102-09:30:00" + fraction))
		if err != nil || !got.Equal(time.Date(2027, 1, 2, 9, 30, 0, want, time.UTC)) {
			t.Errorf("with %q: %v, %v", fraction, got, err)
		}
	}
	if got, err := fix.ParseTime([]byte("2027-01-02 09:30:00")); err == nil {
		t.Errorf("another spelling was read as %v", got)
	}
}

func TestSessionTypes(t *testing.T) {
	for msgType, want := range map[fix.Type]bool{"0": true, "5": true, "A": true, "6": false, "AB": false, "j": false, "": false} {
		equal(t, string(msgType), msgType.IsSession(), want)
	}
}
