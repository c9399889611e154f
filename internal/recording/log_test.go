package recording_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
)

// framed returns an intact message from sender to EXCH, or from EXCH to A.
func framed(msgType, sender, sent, body string) string {
	target := "EXCH"
	if sender == target {
		target = "A"
	}
	return frame(fmt.Sprintf("35=%s|34=1|49=%s|52=%s|56=%s|%s", msgType, sender, sent, target, body))
}

func frame(bare string) string { return string(fix.Builder(nil).Frame(fix.FIX42, fix.Pipes(bare))) }

var cleanLog = strings.Join([]string{
	framed("A", "A", "20240315-09:30:00", "98=0|554=hunter2"),
	framed("D", "A", "20240315-09:30:01.125", "11=1|55=AAPL|44=1.50"),
	framed("8", "EXCH", "20240315-09:30:01.100", "11=1|37=X|39=0"),
	framed("F", "A", "20240315-09:30:02.000250", "11=2|37=X|41=1|58=FIX.4.4|55=AAPL"),
}, "\n") + "\n"

const cleanLogEvents = `
2024-03-15 09:30:01.125 A>EXCH 35=D|11=1~1|55=AAPL|44=1.50|
2024-03-15 09:30:02.000250 A>EXCH 35=F|11=2~2|41=1~1|58=FIX.4.4|55=AAPL|
`

// around rewrites each line of text as template, in which $0 is that line.
func around(text, template string) string {
	return regexp.MustCompile(`.+`).ReplaceAllString(text, template)
}

func TestLogsAsTheyAreWritten(t *testing.T) {
	layouts := map[string]string{
		"plain": "$0", "prefix": "20240315-09:30:00.000 : $0", "prefix that ends in a digit": "17$0", "CRLF": "$0\r",
		"brackets": "<09:30:00, FIX.4.2:A->EXCH, outgoing> ($0) sent", "JSON": `{"msg":"$0"}`,
	}
	for _, separator := range []string{
		"\x01", "|", ";", ",", "^", "~", "\t", " ", " | ", ", ", "^A", "␁", "☺", "\ufffd", "<SOH>", "[SOH]", "{SOH}", "<0x01>", "<U+0001>", "[01]",
		"#001", `\001`, `\1`, `\x01`, `\\x01`, `\u0001`, `\\u0001`, `\u{1}`, "%01", "0x01", "&#1;", "&#x01;", "_x0001_",
	} {
		log := strings.ReplaceAll(cleanLog, "\x01", separator)
		texts := map[string]string{
			"back to back":      strings.ReplaceAll(log, "\n", ""),
			"CR":                strings.ReplaceAll(log, "\n", "\r"),
			"no last separator": strings.ReplaceAll(log, separator+"\n", "\n"),
		}
		for name, layout := range layouts {
			texts[name] = around(log, layout)
		}
		for name, text := range texts {
			t.Run(fmt.Sprintf("%s with %q", name, separator), func(t *testing.T) {
				rec := load(t, text, recording.Options{})
				wantTranscript(t, rec, cleanLogEvents)
				if want := (recording.Stats{Messages: 2, Others: 2}); rec.Stats != want || rec.Sessions[0].Version != fix.FIX42 {
					t.Errorf("counted %+v in %v", rec.Stats, rec.Sessions)
				}
			})
		}
	}
}

func TestOdditiesAreCountedNotFatal(t *testing.T) {
	rec := load(t, strings.Join([]string{
		"Connecting to EXCH",
		"",
		"8=FIX.4.4|9=5|35=D|49=A|56=EXCH|52=20240315-09:30:03|11=1|58=a|b|10=000|",
		"8=FIX.4.4|35=D|49=A|56=EXCH|52=20240315-09:30:02|11=2",
		framed("D", "A", "20240315-09:30:04", "43=Y|11=1"),
		framed("D", "A", "20240315-09:30:05", "97=Y|11=1"),
		framed("D", "A", "yesterday", "11=3"),
		"Disconnected",
		"8=FIX.4.4|9=60|35=D|49=A|52=20240315-09:30:06|56=EX",
	}, "\n"), recording.Options{})
	wantTranscript(t, rec, `
2024-03-15 09:30:02.000 A>EXCH 35=D|11=2~1|
2024-03-15 09:30:03.000 A>EXCH 35=D|11=1~2|58=a|b|
2024-03-15 09:30:04.000 A>EXCH resent D
2024-03-15 09:30:05.000 A>EXCH resent D
`)
	want := recording.Stats{Messages: 4, Resends: 2, SkippedLines: 2, Unreadable: 2, BadLengths: 3, BadChecksums: 3, OutOfOrder: 1}
	if rec.Stats != want {
		t.Errorf("counted %+v, want %+v", rec.Stats, want)
	}
}

func TestSeparatorThatEndsInDigitsBeforeAnyHeaderField(t *testing.T) {
	for _, fields := range []string{"35=D|49=A|52=T", "49=A|35=D|52=T", "52=T|35=D|49=A", "34=1|35=D|49=A|52=T", "1128=9|35=D|49=A|52=T"} {
		rec := load(t, edited("8=FIXT.1.1|"+fields+"|11=1", "|", "#001", "=T", "=20240315-09:30:00"), recording.Options{})
		if rec.Stats.Messages != 1 || rec.Sessions[0].Sender != "A" {
			t.Errorf("%s gives %+v from %v", fields, rec.Stats, rec.Sessions)
		}
	}
}

func TestFieldsSortedByTag(t *testing.T) {
	rec := load(t, "8=FIX.4.4|11=1|35=D|49=A|52=20240315-09:30:00|55=B|56=X|97=Y|10=000|", recording.Options{TimesOnly: true})
	wantTranscript(t, rec, "2024-03-15 09:30:00.000 A>X resent D\n")
}

func TestALogInWhichNoOrderCanBeReadIsRefused(t *testing.T) {
	heartbeat := framed("0", "A", "20240315-09:30:00", "112=1") + "\n"
	for name, text := range map[string]string{
		"no separator":                edited(cleanLog, "\x01", ""),
		"no types":                    edited(cleanLog, "35=", "36="),
		"lines cut short":             regexp.MustCompile(`(?m)^(.{14}).*`).ReplaceAllString(cleanLog, "$1"),
		"only a heartbeat is whole":   heartbeat + edited(cleanLog, "35=", "36="),
		"only a heartbeat has fields": heartbeat + edited(cleanLog, "\x01", ""),
	} {
		if rec, err := tryLoad(t, text, recording.Options{}); err == nil {
			t.Errorf("%s: read, as %+v", name, rec.Stats)
		}
	}
	_, err := tryLoad(t, edited(cleanLog, "35=", "36="), recording.Options{}, write(t, "good.log", cleanLog), "-")
	wantError(t, err, "standard input: no message can be read")
}

func TestDataFieldMayHoldAMessage(t *testing.T) {
	inner := "\n" + framed("D", "B", "20240315-09:30:00", "11=inner")
	rec := load(t, framed("n", "EXCH", "20240315-09:30:00", fmt.Sprintf("212=%d|213=%s", len(inner), inner)), recording.Options{})
	if want := (recording.Stats{Others: 1}); rec.Stats != want {
		t.Errorf("counted %+v", rec.Stats)
	}
}

func TestLongLogs(t *testing.T) {
	const copies = 20_000 // many times the reading window
	chatter := strings.Repeat("no message here\n", 300_000)
	long := framed("D", "A", "20240315-09:30:03", "11=3|58="+strings.Repeat("x", 900_000))
	rec := load(t, chatter+strings.Repeat(strings.ReplaceAll(cleanLog, "\n", ""), copies)+long+"\n"+chatter, recording.Options{})
	if want := (recording.Stats{Messages: 2*copies + 1, Others: 2 * copies, SkippedLines: 600_000, OutOfOrder: copies - 1}); rec.Stats != want {
		t.Errorf("counted %+v, want %+v", rec.Stats, want)
	}
	longest := 0
	each(t, rec, func(e *recording.Event) { longest = max(longest, len(e.Message)) })
	if longest < 900_000 {
		t.Errorf("the long message came out with %d bytes", longest)
	}
}

func TestIDsThatStartAgainKeepTheirChains(t *testing.T) {
	rec := load(t, strings.Join([]string{
		framed("D", "A", "20240314-10:00:00", "11=1"),
		framed("D", "A", "20240314-10:00:01", "11=2"),
		framed("D", "B", "20240314-10:00:02", "11=2"),
		framed("D", "A", "20240314-10:00:03", "11=3"),
		framed("8", "EXCH", "20240314-09:00:00", "11=3|39=2"), // a fill, by a clock an hour behind
		framed("D", "A", "20240315-10:00:00", "11=1"),
		framed("G", "A", "20240315-10:00:01", "11=4|41=2"),
		framed("G", "A", "20240315-10:00:02", "11=5|41=4"),
		framed("H", "A", "20240315-10:00:03", "11=2"),
		framed("F", "A", "20240315-10:00:04", "11=1|41=4"),
		framed("F", "A", "20240315-10:00:05", "11=6|41=1"),
		framed("F", "A", "20240315-10:00:06", "11=7|41=3"),
		framed("E", "A", "20240315-10:00:07", "66=1|73=2|11=1|67=1|11=2|67=2"),
		framed("K", "A", "20240315-10:00:08", "66=1"),
	}, "\n"), recording.Options{})
	wantTranscript(t, rec, `
2024-03-14 10:00:00.000 A>EXCH 35=D|11=1~1|
2024-03-14 10:00:01.000 A>EXCH 35=D|11=2~2|
2024-03-14 10:00:02.000 B>EXCH 35=D|11=2~3|
2024-03-14 10:00:03.000 A>EXCH 35=D|11=3~4|
2024-03-15 10:00:00.000 A>EXCH 35=D|11=1~5|
2024-03-15 10:00:01.000 A>EXCH 35=G|11=4~6|41=2~2|
2024-03-15 10:00:02.000 A>EXCH 35=G|11=5~7|41=4~6|
2024-03-15 10:00:03.000 A>EXCH 35=H|11=5~7|
2024-03-15 10:00:04.000 A>EXCH 35=F|11=1~8|41=5~7|
2024-03-15 10:00:05.000 A>EXCH 35=F|11=6~9|41=1~5|
2024-03-15 10:00:06.000 A>EXCH 35=F|11=7~10|41=3~0|
2024-03-15 10:00:07.000 A>EXCH 35=E|66=1~11|73=2|11=1~12|67=1|11=2~13|67=2|
2024-03-15 10:00:08.000 A>EXCH 35=K|66=1~11|
`)
}

func TestLogTime(t *testing.T) {
	order := framed("D", "A", "20240315-09:30:00", "11=1")
	for prefix, want := range map[string]string{
		"2027-01-02T10:00:00.123456789Z in ":                      "2027-01-02 10:00:00.123456789",
		"20240507-21:35:21.405546000 : ":                          "2024-05-07 21:35:21.405546",
		"2018/02/23 19:14:25.174454 ":                             "2018-02-23 19:14:25.174454",
		"[INFO] 2024-03-15 10:30:00,250 +0100 [main] ":            "2024-03-15 09:30:00.250",
		"<20240315-09:30:07.500, FIX.4.2:A->EXCH, outgoing>\n  (": "2024-03-15 09:30:07.500",
		"23:59:59.5 ":      "2024-03-14 23:59:59.500",
		"[1710495000123] ": "2024-03-15 09:30:00.123",
	} {
		rec := load(t, prefix+order+order, recording.Options{LogTime: true})
		if rec.First.String() != want || rec.Last != rec.First || rec.Stats.Messages != 2 {
			t.Errorf("%q gives %d messages from %s to %s, want two at %s", prefix, rec.Stats.Messages, rec.First, rec.Last, want)
		}
	}
	_, err := tryLoad(t, "09:30:00 "+order+"\n"+order, recording.Options{LogTime: true})
	wantError(t, err, "line 2: the timestamp in front of the message, which --log-time asks for, is missing")
	_, err = tryLoad(t, "09:30:00 8=FIX.4.4|35=D|11=1|", recording.Options{})
	wantError(t, err, "line 1 has no valid SendingTime(52); --log-time")
}

func TestNoSecretComesOut(t *testing.T) {
	const secret = "hunter2"
	for _, text := range []string{
		framed("D", "A", "20240315-09:30:00", "11=1|554="+secret+"|95=7|96="+secret),
		framed("D", "A;554="+secret, "20240315-09:30:00", "11=1"),
		framed("D", "A", "554="+secret, "11=1"),
		"password " + secret + "\n" + framed("D", "A", "20240315-09:30:00", "11=1"),
		"password," + secret + "\n",
		"time,type,id\n" + strings.Repeat("1,new,1\n", 10_000) + "8=FIX.4.4|9=5|35=A|554=" + secret + "|\n",
	} {
		for _, logTime := range []bool{false, true} {
			rec, err := tryLoad(t, text, recording.Options{LogTime: logTime})
			shown := fmt.Sprint(err)
			if err == nil {
				shown = transcript(t, rec)
			}
			if strings.Contains(shown, secret) {
				t.Errorf("shown: %s", shown)
			}
		}
	}
}

func TestNamesCannotSteerATerminal(t *testing.T) {
	rec := load(t, framed("D", "\x1b[2JA", "20240315-09:30:00", "11=1"), recording.Options{})
	if got := rec.Sessions[0].Sender; got != "\ufffd[2JA" {
		t.Errorf("the sender is %q", got)
	}
}
