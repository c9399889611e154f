package sim_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

// TestDialects plays each story of testdata/PROFILE.txt, in virtual time and over sockets. A story
// starts with "== title", has two clients A and B of one account, and is made of these lines:
//
//	A logon FIELDS    a signed Logon; FIELDS add to it or replace its own, and "tag=" removes one
//	A refused 3x FIELDS   three Logons that are refused
//	A > FIELDS        a message
//	A < FIELDS        the next message that A gets; "tag=" must be absent, and "tag=@x" names its value
//	A = 3x FIELDS -> FIELDS   three times, a message and the answer that it gets, if any
//	A hangup
//	A unseen CLORDID, A timeout applied|lost, A open CLORDID..., A stats MESSAGES BREACHES
//	wait DURATION
//	tier NAME         before the first message
//
// In a line, ${x} is a value that was named, ${n} a rising number, ${now} the time, ${u7} a version 4
// UUID that ends in 7, ${un} a new one, and ${comb} one that starts with the time.
func TestDialects(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup // all at once, since the engine of each server sleeps for up to a second as it starts
	defer all.Wait()
	for _, profile := range sim.Profiles() {
		text, err := os.ReadFile(filepath.Join("testdata", string(profile)+".txt"))
		if err != nil {
			t.Fatal(err)
		}
		for _, story := range strings.Split(string(text), "== ")[1:] {
			title, lines, _ := strings.Cut(story, "\n")
			for name, newStage := range map[string]func(*testing.T, []sim.Client, *clock) stage{"virtual": newVirtualStage, "sockets": newSocketStage} {
				all.Go(func() {
					t.Run(string(profile)+"/"+title+"/"+name, func(t *testing.T) { tell(t, profile, lines, newStage) })
				})
			}
		}
	}
}

type teller struct {
	*testing.T
	stage   stage
	clock   clock
	clients []sim.Client
	seqs    [2]int
	named   map[string]string
	counter int
}

func tell(t *testing.T, profile sim.Profile, lines string, newStage func(*testing.T, []sim.Client, *clock) stage) {
	s := &teller{T: t, named: map[string]string{}}
	start := time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC) // a Wednesday
	if profile == sim.Standard {
		start = time.Now() // here the engine checks SendingTime, by the system's clock
	}
	s.clock.Store(start.UnixNano())
	a := profile.Client()
	a.Account = "firm"
	if tier, found := strings.CutPrefix(lines, "tier "); found {
		a.Tier, lines, _ = strings.Cut(tier, "\n")
	}
	b := a
	b.CompID = "OTHER"
	s.clients = []sim.Client{a, b}
	s.stage = newStage(t, s.clients, &s.clock)
	for line := range strings.Lines(lines) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			s.do(line)
		}
	}
	s.stage.finish()
}

func (s *teller) do(line string) {
	who, rest, _ := strings.Cut(line, " ")
	if who == "wait" {
		pause, err := time.ParseDuration(rest)
		if err != nil {
			s.Fatal(err)
		}
		s.clock.Add(int64(pause))
		return
	}
	i := int(who[0] - 'A')
	switch verb, text, _ := strings.Cut(rest, " "); verb {
	case "logon":
		s.logon(i, s.expand(text))
	case "refused":
		count, changes, _ := strings.Cut(text, "x ")
		for range s.number(count) {
			s.logon(i, changes)
			s.expect(i, "108=")
		}
	case ">":
		s.send(i, text)
	case "<":
		s.expect(i, text)
	case "=":
		count, pair, _ := strings.Cut(text, "x ")
		request, answer, answered := strings.Cut(pair, " -> ")
		for range s.number(count) {
			s.send(i, request)
			if answered {
				for each := range strings.SplitSeq(answer, " -> ") {
					s.expect(i, each)
				}
			}
		}
	case "hangup":
		s.stage.hangUp(i)
	default:
		var got string
		s.stage.with(i, func(session *sim.Session) { got = control(session, verb, s.expand(text)) })
		if got != s.expand(text) {
			s.Fatalf("%s: got %q", line, got)
		}
	}
}

func (s *teller) number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		s.Fatal(err)
	}
	return n
}

// control returns its argument if all is as the line says.
func control(session *sim.Session, verb, argument string) string {
	switch verb {
	case "unseen":
		if session.EndUnseen(argument) {
			return argument
		}
	case "timeout":
		session.TimeOut(argument == "applied")
		return argument
	case "open":
		return strings.Join(session.OpenOrders(), " ")
	case "stats":
		return fmt.Sprint(session.Stats().Messages, " ", session.Stats().Breaches)
	}
	return "nothing done"
}

func (s *teller) expand(text string) string {
	return os.Expand(text, func(name string) string {
		s.counter++
		switch {
		case name == "n":
			return strconv.Itoa(1000 + s.counter)
		case name == "now":
			return s.clock.date().UTC().Format("20060102-15:04:05.000")
		case name == "comb":
			ticks := fmt.Sprintf("%012x", int64(s.clock.now()/(10*time.Microsecond)))
			return fmt.Sprintf("%s-%s-4000-8000-%012d", ticks[:8], ticks[8:], s.counter)
		case name == "un":
			return fmt.Sprintf("bbbbbbbb-0000-4000-8000-%012d", s.counter)
		case name[0] == 'u':
			return fmt.Sprintf("aaaaaaaa-0000-4000-8000-%012s", name[1:])
		case s.named[name] == "":
			s.Fatalf("%s has no value yet", name)
		}
		return s.named[name]
	})
}

func (s *teller) header(i int, msgType string) string {
	c := s.clients[i]
	return s.expand(fmt.Sprintf("%s|34=%d|49=%s|56=%s|52=${now}", msgType, s.seqs[i], c.CompID, c.VenueCompID))
}

func (s *teller) send(i int, text string) {
	s.seqs[i]++
	msgType, body, _ := strings.Cut(s.expand(text), "|")
	header := s.header(i, msgType)
	if strings.HasPrefix(body, "52=") {
		header, _, _ = strings.Cut(header, "|52=")
	}
	s.stage.send(i, fix.Pipes(header+"|"+body))
}

func (s *teller) expect(i int, text string) {
	got := s.stage.next(i)
	for field := range strings.SplitSeq(s.expand(text), "|") {
		tag, want, _ := strings.Cut(field, "=")
		value := string(fix.Find(got, fix.Tag(s.number(tag))))
		if name, found := strings.CutPrefix(want, "@"); found && value != "" {
			s.named[name] = value
		} else if got == nil || value != want {
			s.Fatalf("want %s\n got %s", s.expand(text), bytes.ReplaceAll(got, []byte{fix.SOH}, []byte("|")))
		}
	}
}

// logon numbers the Logon 1, unless the changes give another 34 or 34=next. They may also give a
// wrong secret, as 0=wrong.
func (s *teller) logon(i int, changes string) {
	c := s.clients[i]
	changes = strings.Replace(changes, "34=next", fmt.Sprint("34=", s.seqs[i]+1), 1)
	s.seqs[i] = 1
	millis := strconv.FormatInt(s.clock.date().UnixMilli(), 10)
	own := map[sim.Profile]string{
		sim.Standard:         "141=Y",
		sim.BinanceSpot:      "141=Y|553=sim-key|25035=2",
		sim.CoinbaseExchange: "141=Y|553=" + c.CompID + "|554=sim-passphrase|1137=9",
		sim.CoinbasePrime:    "554=sim-passphrase|9407=sim-key",
		sim.Deribit:          "96=" + millis + ".bm9uY2U=|553=sim-key",
		sim.KrakenSpot:       "553=sim-key|5025=" + millis,
	}[c.Profile]
	var tags []string
	fields := map[string]string{}
	for field := range strings.SplitSeq(s.header(i, "35=A")+"|98=0|108=30|"+own+"|"+changes, "|") {
		tag, value, _ := strings.Cut(field, "=")
		if _, seen := fields[tag]; !seen {
			tags = append(tags, tag)
		}
		fields[tag] = value
	}
	var text string
	for _, tag := range tags {
		if tag != "0" && fields[tag] != "" {
			text += tag + "=" + fields[tag] + "|"
		}
	}
	s.seqs[i], _ = strconv.Atoi(fields["34"])
	s.stage.logon(i, fix.Pipes(text+signature(c, fields)))
}

// signature returns the fields that sign a Logon, as each venue's text describes them.
func signature(c sim.Client, f map[string]string) string {
	encode := base64.StdEncoding.EncodeToString
	mac := func(algorithm func() hash.Hash, key []byte, text string) string {
		h := hmac.New(algorithm, key)
		h.Write([]byte(text + f["0"]))
		return encode(h.Sum(nil))
	}
	rawData := func(value string) string { return fmt.Sprintf("95=%d|96=%s", len(value), value) }
	join := func(values ...string) string { return strings.Join(values, "\x01") }
	secret := c.Credentials.Secret
	decoded, _ := base64.StdEncoding.DecodeString(secret)
	switch c.Profile {
	case sim.BinanceSpot:
		block, _ := pem.Decode([]byte(secret))
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		return rawData(encode(ed25519.Sign(key.(ed25519.PrivateKey), []byte(join("A", f["49"], f["56"], f["34"], f["52"])+f["0"]))))
	case sim.CoinbaseExchange:
		return rawData(mac(sha256.New, decoded, join(f["52"], "A", f["34"], f["49"], f["56"], f["554"])))
	case sim.CoinbasePrime:
		return rawData(mac(sha256.New, []byte(secret), f["52"]+"A"+f["34"]+f["9407"]+f["56"]+f["554"]))
	case sim.Deribit:
		digest := sha256.Sum256([]byte(f["96"] + secret + f["0"]))
		return "554=" + encode(digest[:])
	case sim.KrakenSpot:
		digest := sha256.Sum256([]byte(join("35=A", "34="+f["34"], "49="+f["49"], "56="+f["56"], "553="+f["553"], f["5025"])))
		return "554=" + mac(sha512.New, decoded, string(digest[:]))
	}
	return "554=anything"
}
