package movein_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/movein"
)

const usual = `[DEFAULT]
ConnectionType=initiator
FileStorePath=store
StartTime=08:00:00
EndTime=17:00:00
HeartBtInt=30
[SESSION]
BeginString=FIX.4.4
SenderCompID=FIRM
TargetCompID=EXCH
SocketConnectHost=192.0.2.1
SocketConnectPort=9000
`

// convert writes files, and returns the plan for strategy.cfg with its configuration as the gateway reads it.
func convert(t *testing.T, files map[string]string) (*movein.Plan, *config.Config) {
	t.Helper()
	dir := t.TempDir()
	fixtest.Check(t, os.Mkdir(filepath.Join(dir, "store"), 0o700))
	for name, text := range files {
		fixtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	plan, err := movein.Convert(filepath.Join(dir, "strategy.cfg"), "")
	fixtest.Check(t, err)
	text, err := plan.Config([]config.Limit{{Max: 5, Per: config.Duration(time.Second)}})
	fixtest.Check(t, err)
	path := filepath.Join(dir, "sluice.toml")
	fixtest.Check(t, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	fixtest.Check(t, err)
	return plan, cfg
}

func TestEachEnginesStore(t *testing.T) {
	for engine, store := range map[string]map[string]string{
		"C++": {"seqnums": "0000000120 : 0000000098", "session": "20270104-08:00:01"},
		"n":   {"seqnums": "00000000000000000120 : 00000000000000000098  ", "session": "20270104-08:00:01.123"},
		"J":   {"senderseqnums": "\x00\x03120", "targetseqnums": "\x00\x0298", "session": "\x00\x1520270104-08:00:01.123"},
		"Go":  {"senderseqnums": "0000000000000000120", "targetseqnums": "0000000000000000098", "session": "2027-01-04T09:00:01.5+01:00"},
	} {
		files := map[string]string{"strategy.cfg": usual}
		for extension, text := range store {
			files["store/FIX.4.4-FIRM-EXCH."+extension] = text
		}
		_, cfg := convert(t, files)
		got := cfg.Venues[0].FirstNumbers
		if got == nil || got.NextOut != 120 || got.NextIn != 98 || !got.Since.Equal(time.Date(2027, 1, 4, 8, 0, 1, 0, time.UTC)) {
			t.Errorf("%s: %+v", engine, got)
		}
	}
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	_, want := convert(t, map[string]string{"strategy.cfg": usual})
	defaults, session, _ := strings.Cut(usual, "[SESSION]")
	for name, text := range map[string]string{
		"Windows":        "\ufeff" + strings.ReplaceAll(usual, "\n", "\r\n"),
		"spaces":         strings.NewReplacer("=", " = ", "\n", " \n\n  ").Replace(usual),
		"case":           strings.NewReplacer("SESSION", "session", "HeartBtInt", "heartbtint").Replace(usual),
		"title":          "Production settings\n# of the desk\n" + usual,
		"defaults after": "[SESSION]" + session + defaults,
	} {
		if _, got := convert(t, map[string]string{"strategy.cfg": text}); !reflect.DeepEqual(got.Venues, want.Venues) {
			t.Errorf("%s: %+v", name, got.Venues)
		}
	}
}

func TestSeveralSessions(t *testing.T) {
	plan, cfg := convert(t, map[string]string{"strategy.cfg": usual + `[SESSION]
BeginString=FIXT.1.1
DefaultApplVerID=FIX.5.0SP2
SenderCompID=FIRM
TargetCompID=OTHER"X
SocketConnectHost=192.0.2.2
SocketConnectPort=9000
SocketConnectHost1=192.0.2.3
SocketConnectPort1=9001
SocketUseSSL=Y
StartTime=08:00:00 America/New_York
Password=a#b;c
ResetOnLogon=Y
[SESSION]
ConnectionType=acceptor
`})
	v, s := cfg.Venues[1], plan.Sessions[1]
	if v.TargetCompID != `OTHER"X` || v.TLS == nil || v.Failover[0] != "192.0.2.3:9001" || v.QuickFIX["TimeZone"] != "America/New_York" || s.Password != "a#b;c" {
		t.Errorf("%+v", v)
	}
	const changes = "SocketConnectHost=127.0.0.1 SocketConnectPort=9880 SenderCompID=FIRM-2 TargetCompID=SLUICE SocketUseSSL=N"
	if got := strings.Join(s.Set, " "); got != changes || len(s.Remove) != 2 {
		t.Errorf("set %s, and remove %q", got, s.Remove)
	}
	if notes := strings.Join(plan.Notes, "\n"); len(plan.Notes) != 2 || !strings.Contains(notes, "acceptor") || !strings.Contains(notes, "no file store") {
		t.Errorf("the notes are %s", notes)
	}
}

func TestRestingOrdersOfALog(t *testing.T) {
	var log strings.Builder
	for _, report := range []string{
		"11=filled|37=1|39=0", "11=filled|37=1|39=2",
		"11=old|37=2|39=0", "11=new|41=old|37=2|39=E", "11=new|41=old|37=22|150=5|39=0",
		"11=cancelling|37=3|39=1", "11=c|41=cancelling|37=3|39=6",
		"11=twice|37=4|39=0", "11=twice|37=NONE|39=8",
		"11=refused|37=5|39=A", "11=refused|37=5|39=8",
		"11=massed|37=6|39=0", "11=q|37=6|39=4",
	} {
		log.WriteString("20270104-14:30:00.001 : ")
		log.Write(fix.Builder(nil).Frame(fix.FIX44, fix.Pipes("35=8|49=EXCH|56=FIRM|55=ABC|"+report+"|")))
		log.WriteString("\n")
	}
	log.Write(fix.Builder(nil).Frame(fix.FIX44, fix.Pipes("35=D|49=FIRM|56=EXCH|11=unanswered|55=ABC|54=1|38=10|")))
	resting := movein.Resting{Venue: "EXCH", Firm: "FIRM"}
	fixtest.Check(t, resting.Read(strings.NewReader(log.String())))
	reports, err := resting.Reports()
	fixtest.Check(t, err)
	var ids []string
	for _, report := range reports {
		ids = append(ids, string(fix.Find(report, fix.ClOrdID)))
	}
	if got := strings.Join(ids, " "); got != "new cancelling twice unanswered" {
		t.Errorf("the resting orders are %s", got)
	}

	other := movein.Resting{Venue: "EXCH", Firm: "DESK"}
	fixtest.Check(t, other.Read(strings.NewReader(log.String())))
	if _, err := other.Reports(); err == nil || !strings.Contains(err.Error(), `from "EXCH" to "FIRM"`) {
		t.Errorf("another session's log gives %v", err)
	}
}

func TestALogThatIsCutShortIsRefused(t *testing.T) {
	line := string(fix.Builder(nil).Frame(fix.FIX44, fix.Pipes("35=8|49=EXCH|56=FIRM|11=a|37=1|39=0|55=ABC|54=1|38=10|"))) + "\n"
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(line + line))
	fixtest.Check(t, errors.Join(err, packer.Close()))
	for name, log := range map[string]string{"plain": line + line[:len(line)-20], "gzip": packed.String()[:packed.Len()-12]} {
		resting := movein.Resting{Venue: "EXCH", Firm: "FIRM"}
		if err := resting.Read(strings.NewReader(log)); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
