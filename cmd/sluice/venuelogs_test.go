package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// venueLog is a client's log of its session with a real venue, beside the file that `sluice init` writes for it.
type venueLog struct {
	t             *testing.T
	dir           string
	client, venue string
	now           time.Duration
	text          []byte
}

func newVenueLog(t *testing.T, profile, venue string) *venueLog {
	t.Parallel()
	l := &venueLog{t: t, dir: t.TempDir(), client: "MYBOT", venue: venue}
	l.run("init", "--profile", profile)
	l.send("35=A|98=0|108=30")
	return l
}

func (l *venueLog) write(sender, target string, at time.Duration, message string) {
	msgType, body, _ := strings.Cut(message, "|")
	sent := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Add(at).Format("20060102-15:04:05.000")
	bare := fix.Pipes(fmt.Sprintf("%s|49=%s|56=%s|52=%s|%s", msgType, sender, target, sent, body))
	l.text = append(append(l.text, fix.Builder(nil).Frame(fix.FIX44, bare)...), '\n')
}

// send logs a request, and lets a millisecond pass.
func (l *venueLog) send(message string) {
	l.write(l.client, l.venue, l.now, message)
	l.now += time.Millisecond
}

// hear logs a message of the venue, whose clock is a second behind.
func (l *venueLog) hear(message string) { l.write(l.venue, l.client, l.now-time.Second, message) }

// each logs a request and its answers for each number in a range, which # stands for.
func (l *venueLog) each(from, to int, request string, answers ...string) {
	for n := from; n <= to; n++ {
		l.send(strings.ReplaceAll(request, "#", strconv.Itoa(n)))
		for _, answer := range answers {
			l.hear(strings.ReplaceAll(answer, "#", strconv.Itoa(n)))
		}
	}
}

func (l *venueLog) run(args ...string) []byte {
	fixtest.Check(l.t, os.WriteFile(filepath.Join(l.dir, "fix.log"), l.text, 0o600))
	cmd := exec.Command("sluice", args...)
	cmd.Dir = l.dir
	var problem strings.Builder
	cmd.Stderr = &problem
	out, err := cmd.Output()
	if err != nil && (args[0] != "audit" || cmd.ProcessState.ExitCode() != 1) {
		l.t.Fatalf("%s: %v\n%s", args, err, &problem)
	}
	return out
}

// configure adds keys to the strategy, with which the file ends.
func (l *venueLog) configure(keys string) {
	path := filepath.Join(l.dir, "sluice.toml")
	text, err := os.ReadFile(path)
	fixtest.Check(l.t, err)
	fixtest.Check(l.t, os.WriteFile(path, fmt.Appendln(text, keys), 0o600))
}

// audited demands the peak and the breaches of each session under each limit.
func (l *venueLog) audited(want string) {
	l.t.Helper()
	var found struct {
		Sessions []struct {
			Limits []struct{ Peak, Breaches int }
		}
	}
	out := l.run("audit", "fix.log", "--config", "sluice.toml", "--json")
	fixtest.Check(l.t, json.Unmarshal(out, &found))
	var got []string
	for _, s := range found.Sessions {
		got = append(got, fmt.Sprint(s.Limits))
	}
	if strings.Join(got, " ") != want {
		l.t.Errorf("peaks and breaches are %s, want %s\n%s", got, want, out)
	}
}

func (l *venueLog) auditSays(parts ...string) {
	l.t.Helper()
	out := string(l.run("audit", "fix.log", "--config", "sluice.toml"))
	for _, part := range parts {
		if !strings.Contains(out, part) {
			l.t.Errorf("the audit does not say %q:\n%s", part, out)
		}
	}
}

type outcomes struct {
	Sent, Netted, Expired, Rejected, Breaches int
	Refused                                   int `json:"breaches_without_gateway"`
}

type replayed struct {
	outcomes
	Notes    []string
	Findings []string
	Venues   []struct{ Fills int }
	Cancels  struct {
		Count   int
		Longest time.Duration `json:"max_ns"`
	} `json:"cancel_waits"`
}

func (l *venueLog) replayed(want outcomes, cancels, fills int) (got replayed) {
	l.t.Helper()
	out := l.run("replay", "fix.log", "--config", "sluice.toml", "--json")
	fixtest.Check(l.t, json.Unmarshal(out, &got))
	if got.outcomes != want || got.Cancels.Count != cancels || got.Venues[0].Fills != fills {
		l.t.Errorf("got %+v, want %+v with %d cancels and %d fills\n%s", got, want, cancels, fills, out)
	}
	return got
}

// Each pair has a counter of 60 that decays by 1 a second. An order adds 1, and a cancel 8 within 5 s of its
// order's entry or amend, 6 within 10 s, and 4 from 15 to 45 s.
func TestLogOfKraken(t *testing.T) {
	l := newVenueLog(t, "kraken-spot", "KRAKEN-TRD")
	l.now = 0
	l.each(1, 10, "35=D|11=b#|55=BTC/USD|54=1|38=1|40=2|44=100", "35=8|11=b#|37=OB#|150=0|39=0|55=BTC/USD")
	l.each(1, 10, "35=D|11=e#|55=ETH/USD|54=1|38=1|40=2|44=100")
	l.send("35=D|11=s1|55=SOL/USD|54=1|38=2|40=2|44=100")
	l.now = 2 * time.Second
	l.each(1, 7, "35=F|11=cb#|37=OB#|55=BTC/USD|54=1") // 10 - 2 + 7 * 8 = 64
	l.now = 20 * time.Second
	l.each(1, 10, "35=F|11=ce#|41=e#|55=ETH/USD|54=1") // 10 * 4
	l.now = 30 * time.Second
	l.send("35=G|11=s2|41=s1|55=SOL/USD|54=1|38=1|40=2|44=100")
	l.now = 32 * time.Second
	l.send("35=F|11=cs|41=s2|55=SOL/USD|54=1") // 8, as the amend has made it young

	l.audited("[{64 1}]")
	l.auditSays("64       4  2026-03-02 09:00:00.000 to 2026-03-02 09:00:02.006  BTC/USD",
		"40       0  2026-03-02 09:00:20.000 to 2026-03-02 09:00:20.009  ETH/USD",
		" 8       0  2026-03-02 09:00:32.000 to 2026-03-02 09:00:32.000  SOL/USD")
	// The seventh cancel fits once its order is 5 s old: 56 - 3 + 6.
	if wait := l.replayed(outcomes{Sent: 40, Refused: 1}, 18, 0).Cancels.Longest; wait.Round(100*time.Millisecond) != 3*time.Second {
		t.Errorf("the seventh cancel waited %v", wait)
	}
}

func TestOrdersFromBeforeTheLogAreOld(t *testing.T) {
	const terms = "|55=BTC/USD|54=1|38=1|40=2|44=100"
	l := newVenueLog(t, "kraken-spot", "KRAKEN-TRD")
	l.each(1, 20, "35=F|11=c#|41=old#|55=BTC/USD|54=1") // nothing
	l.each(1, 20, "35=F|11=d#|37=OLD#|55=BTC/USD|54=1")
	l.each(1, 30, "35=G|11=g#|41=kept#"+terms) // 1 each
	l.each(1, 20, "35=D|11=o#"+terms)
	l.now = 100 * time.Second
	l.each(1, 30, "35=F|11=e#|41=g#|55=BTC/USD|54=1") // 1 each, 100 s after the amend
	l.each(21, 40, "35=D|11=o#"+terms)

	l.audited("[{50 0}]")
	if wait := l.replayed(outcomes{Sent: 140}, 70, 0).Cancels.Longest; wait != 0 {
		t.Errorf("a cancel waited %v", wait)
	}
}

func TestAmendMakesAnOrderFromBeforeTheLogYoung(t *testing.T) {
	l := newVenueLog(t, "kraken-spot", "KRAKEN-TRD")
	l.each(1, 7, "35=G|11=g#|41=old#|55=BTC/USD|54=1|38=1|40=2|44=100")
	l.now = time.Second
	l.each(1, 7, "35=F|11=c#|41=g#|55=BTC/USD|54=1") // 7 - 1 + 7 * 8

	l.audited("[{62 1}]")
	l.replayed(outcomes{Sent: 14, Refused: 1}, 7, 0)
}

func TestRequestCountsInItsOrdersWindow(t *testing.T) {
	t.Run("symbol", func(t *testing.T) {
		l := newVenueLog(t, "kraken-spot", "KRAKEN-TRD")
		l.each(1, 10, "35=D|11=o#|55=BTC/USD|54=1|38=1|40=2|44=100", "35=8|11=o#|37=O#|150=0|39=0|55=BTC/USD")
		l.now = 1500 * time.Millisecond
		l.each(1, 5, "35=F|11=c#|37=O#|54=1")
		l.each(6, 10, "35=F|11=c#|41=o#|54=1")
		l.audited("[{89 4}]")
		l.replayed(outcomes{Sent: 20, Refused: 4}, 10, 0)
	})
	t.Run("account", func(t *testing.T) {
		l := newVenueLog(t, "standard", "EXCH")
		const file = `listen = { fix = "127.0.0.1:9880" }
venue = [{ name = "x", begin_string = "FIX.4.4", address = "127.0.0.1:9878", sender_comp_id = "FIRM", target_comp_id = "EXCH", limits = [{ max = 9, per = "1s", by = "account" }] }]
strategy = [{ name = "MYBOT", venue = "x", no_password = true }]`
		fixtest.Check(t, os.WriteFile(filepath.Join(l.dir, "sluice.toml"), []byte(file), 0o600))
		l.each(1, 5, "35=D|11=o#|1=A|55=ABC|54=1|38=1|40=2|44=100")
		l.each(1, 5, "35=F|11=c#|41=o#|55=ABC|54=1")
		l.audited("[{10 1}]")
	})
}

func TestLabelNamesAnOrder(t *testing.T) {
	l := newVenueLog(t, "deribit", "DERIBITSERVER")
	l.configure("max_open_orders = 2")
	for range 3 {
		l.each(1, 2, "35=D|11=o#|100010=mine|55=COIN#|54=1|38=10|44=100")
		l.each(1, 2, "35=G|100010=mine|55=COIN#|54=1|38=10|44=90")
		l.each(1, 2, "35=F|100010=mine|55=COIN#")
		l.now += 10 * time.Second
	}
	l.replayed(outcomes{Sent: 18}, 6, 0)

	// As in the gateway, a label cannot be used on a session that strategies share.
	l.configure("[[strategy]]\nname = 'BETA'\nvenue = 'deribit'\nno_password = true")
	l.replayed(outcomes{Sent: 2, Rejected: 16}, 0, 0)
}

func TestCancelEndsAWholeList(t *testing.T) {
	const terms = "|55=BTCUSDT|54=1|38=2|40=2|44=100|59=1"
	l := newVenueLog(t, "binance-spot", "SPOT")
	l.configure("max_open_orders = 2")
	for n, cancel := range []string{"35=F|11=c#|25015=L#|55=BTCUSDT", "35=F|11=c#|41=a#|55=BTCUSDT", "35=F|11=c#|41=b#|55=BTCUSDT"} {
		l.each(n, n, "35=E|25014=L#|1385=1|73=2|11=a#"+terms+"|11=b#"+terms)
		l.now += time.Second
		l.each(n, n, cancel)
		l.now += time.Second
	}
	l.each(1, 2, "35=D|11=o#"+terms)
	l.replayed(outcomes{Sent: 8}, 3, 0)
}

func TestReplaySaysWhyRiskRejectsAreOverstated(t *testing.T) {
	const warning = "recorded fills and expiries are not played, so an order that ended that way stays open here, and counts toward max_open_orders."
	l := newVenueLog(t, "kraken-spot", "KRAKEN-TRD")
	l.each(1, 10, "35=D|11=o#|55=BTC/USD|54=1|38=#|40=2|44=100", "35=8|11=o#|37=O#|150=F|39=2|55=BTC/USD")
	warns := func(want outcomes) bool {
		return strings.Contains(strings.Join(l.replayed(want, 0, 0).Findings, " "), warning)
	}
	l.configure("max_order_qty = 9")
	if warns(outcomes{Sent: 9, Rejected: 1}) {
		t.Error("it warns of a check that no fill bears on")
	}
	l.configure("max_open_orders = 3")
	if !warns(outcomes{Sent: 3, Rejected: 7}) {
		t.Error("it does not warn")
	}
}

const binanceLimits = "35=XLR|6136=q|25003=3|25004=2|25005=1|25006=10000|25007=10|25008=s" +
	"|25004=1|25005=0|25006=%d|25007=10|25008=s|25004=1|25005=0|25006=200000|25007=1|25008=d"

// An order, each order of a list and an XCN count as orders; an amend and a cancel do not.
func TestLogOfBinance(t *testing.T) {
	const terms = "|55=BTCUSDT|54=1|38=2|40=2|44=100|59=1"
	l := newVenueLog(t, "binance-spot", "SPOT")
	l.send("35=XLQ|6136=q")
	l.hear(fmt.Sprintf(binanceLimits, 6))
	l.each(1, 3, "35=D|11=o#"+terms, "35=8|11=o#|37=#|150=0|39=0|55=BTCUSDT")
	l.send("35=D|11=eth|55=ETHUSDT|54=1|38=2|40=2|44=100|59=1")
	l.hear("35=8|11=eth|37=2|150=0|39=0|55=ETHUSDT") // each symbol has its own OrderIDs
	l.send("35=XCN|25033=1|25034=x1|37=1|11=o4" + terms)
	l.send("35=XAK|11=o3|41=o3|55=BTCUSDT|38=1")
	l.send("35=F|11=c2|37=2|55=BTCUSDT")
	l.send("35=E|25014=list|1385=1|73=2|11=l1" + terms + "|11=l2" + terms) // the sixth and seventh
	l.now = time.Minute
	l.send("35=D|11=sell|55=BTCUSDT|54=2|38=3|40=2|44=100|59=3") // takes 1 of o3, and 2 of o4

	l.audited("[{11 0} {7 0} {8 0} {7 1}]")
	l.auditSays("announced limit 6/10s [types D,E,XCN]: peak 7, 1 breach", "200000/24h [types D,E,XCN], higher than the configured 160000/24h")
	got := l.replayed(outcomes{Sent: 9, Expired: 1, Refused: 1}, 1, 4)
	if !slices.ContainsFunc(got.Notes, func(note string) bool { return strings.Contains(note, "announces 6/10s") }) {
		t.Errorf("no note of the announced limit: %q", got.Notes)
	}
}

func TestAnnouncedLimitHoldsUntilTheNext(t *testing.T) {
	const order = "35=D|11=o#|55=BTCUSDT|54=1|38=2|40=2|44=100|59=1"
	l := newVenueLog(t, "binance-spot", "SPOT")
	l.each(1, 7, order) // before the client has asked
	l.hear(fmt.Sprintf(binanceLimits, 6))
	l.now = time.Minute
	l.hear(fmt.Sprintf(binanceLimits, 20))
	l.each(8, 29, order)
	l.audited("[{22 0} {22 0} {29 0} {7 1} {22 2}]")
}

// 100 requests a second, of which a batch is one.
func TestLogOfCoinbaseExchange(t *testing.T) {
	const terms = "|55=BTC-USD|54=1|38=1|40=2|44=100|59=1"
	l := newVenueLog(t, "coinbase-exchange", "Coinbase")
	l.now = 5 * time.Second
	l.each(1, 60, "35=U6|8014=batch#|73=2|11=a#"+terms+"|11=b#"+terms, "35=8|11=a#|37=A#|150=0|39=0", "35=8|11=b#|37=B#|150=0|39=0")
	l.each(1, 45, "35=U4|8014=undo#|73=2|11=ca#|37=A#|55=BTC-USD|11=cb#|41=b#|55=BTC-USD")
	l.now = time.Minute
	l.send("35=D|11=sell|55=BTC-USD|54=2|38=500|40=2|44=100|59=3") // meets the 30 orders that are left

	l.audited("[{105 5}]")
	l.replayed(outcomes{Sent: 106, Refused: 5}, 45, 60)
}

// 50 messages a second on each session, and 50 orders on all of a portfolio's together.
func TestLogOfCoinbasePrime(t *testing.T) {
	const order = "35=D|1=P|11=o#|847=L|55=BTC-USD|54=1|38=1|40=2|44=100|59=1"
	l := newVenueLog(t, "coinbase-prime", "COIN")
	l.now = 5 * time.Second
	l.each(1, 30, order)
	l.send("35=0")
	l.client = "OTHER"
	l.each(1, 30, order)

	l.audited("[{31 0} {30 0}] [{30 0} {60 10}]")
	l.replayed(outcomes{Sent: 60, Refused: 10}, 0, 0)
}

// The matching engine takes a burst of 20, and other requests have a bucket of their own. A cancel or replace
// has Deribit's ID in 41, or else the client's in 11.
func TestLogOfDeribit(t *testing.T) {
	const terms = "|55=BTC-PERPETUAL|54=1|38=10|44="
	l := newVenueLog(t, "deribit", "DERIBITSERVER")
	l.now = 5 * time.Second
	l.each(1, 10, "35=D|11=o#"+terms+"100", "35=8|37=D#|11=D#|41=o#|150=I|39=0|55=BTC-PERPETUAL")
	l.each(1, 3, "35=G|41=D#"+terms+"90")
	l.each(4, 6, "35=G|11=o#"+terms+"90")
	l.each(4, 6, "35=F|41=D#")
	l.each(7, 9, "35=F|11=o#|55=BTC-PERPETUAL")
	l.each(1, 3, "35=AF|584=q#|585=7")
	l.now = time.Minute
	l.send("35=F|100010=some-label|55=BTC-PERPETUAL")
	l.send("35=D|11=high|55=BTC-PERPETUAL|54=2|38=500|44=95|59=3") // meets order 10
	l.send("35=D|11=low|55=BTC-PERPETUAL|54=2|38=20|44=90|59=3")   // and two of the three that were moved

	l.audited("[{22 2} {3 0}]")
	l.replayed(outcomes{Sent: 28, Refused: 2}, 7, 6)
}

func TestLimitAnnouncedOnTheLogon(t *testing.T) {
	l := newVenueLog(t, "standard", "EXCH")
	l.hear("35=A|98=0|108=30|1610=1|1611=0|1612=0|1613=5|1614=1")
	l.each(1, 8, "35=D|11=o#|55=ABC|54=1|38=1|40=2|44=100")
	l.auditSays("announced limit 5/1s: peak 8, 3 breaches")
	l.replayed(outcomes{Sent: 8, Refused: 3}, 0, 0)
}
