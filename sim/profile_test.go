package sim_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

// lastReply opens a session that needs no Logon, and keeps its latest reply in the message returned.
func lastReply(venue *sim.Venue, rules sim.Rules) (*sim.Session, *fix.Message) {
	last := new(fix.Message)
	return venue.Open(rules, func(bare []byte) { _ = last.Parse(bytes.Clone(bare)) }), last
}

const krakenOrder = "55=X/Y|54=1|38=1|40=2|44=5|59=1|60=20260304-12:00:00"

func TestKrakenChargesByTheAgeOfTheOrder(t *testing.T) {
	for seconds, want := range map[time.Duration]struct{ amend, cancel int }{
		0: {4, 8}, 4: {4, 8}, 5: {3, 6}, 10: {2, 5}, 15: {1, 4}, 44: {1, 4}, 45: {1, 2}, 90: {1, 1}, 299: {1, 1}, 300: {1, 0},
	} {
		session, last := lastReply(sim.NewVenue(), sim.Rules{Profile: sim.KrakenSpot})
		session.Receive(parse(t, "35=D|11=1|"+krakenOrder), 1, 0)
		id := string(last.Get(fix.OrderID))
		session.Receive(parse(t, "35=G|11=2|41=1|37="+id+"|"+krakenOrder), 2, seconds*time.Second)
		amend := session.Stats().Limits[0].Total - 1
		session.Receive(parse(t, "35=F|11=3|41=2|"+krakenOrder), 3, 2*seconds*time.Second) // an amend makes the order young again
		cancel := session.Stats().Limits[0].Total - 1 - amend
		if amend != want.amend || cancel != want.cancel || !last.Is(fix.OrdStatus, "4") {
			t.Errorf("after %d s: want %+v, got %d and %d, and %s", seconds, want, amend, cancel, last)
		}
	}
}

func TestKrakenCancelsOnDisconnectByDefaultAndResendsTheReport(t *testing.T) {
	t.Parallel()
	clients := []sim.Client{sim.KrakenSpot.Client()}
	s := &teller{T: t, clients: clients, named: map[string]string{}}
	s.clock.Store(time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC).UnixNano())
	s.stage = newSocketStage(t, clients, &s.clock)
	for _, line := range []string{
		"A logon",
		"A < 35=A|34=1",
		"A = 1x 35=D|11=1|" + krakenOrder + " -> 34=2|150=0",
		"A hangup",
		"A open",
		"wait 1s",
		"A logon 34=next",
		"A < 35=A|34=4",
		"A = 1x 35=2|7=3|16=3 -> 34=3|43=Y|150=4|11=1",
		"A hangup",
		"wait 10h",
		"A logon",
		"A < 35=A|34=1",
	} {
		s.do(line)
	}
}

func TestCoinbaseTakesBatchesOfUpTo15(t *testing.T) {
	const uuid = "aaaaaaaa-0000-4000-8000-%012d"
	for size, open := range map[int]int{15: 15, 16: 0} {
		session, last := lastReply(sim.NewVenue(), sim.Rules{Profile: sim.CoinbaseExchange})
		batch := fmt.Sprintf("35=U6|8014="+uuid+"|73=%d", 0, size)
		for i := range size {
			batch += fmt.Sprintf("|11="+uuid+"|55=X|54=1|38=1|40=2|44=5|59=1", i)
		}
		session.Receive(parse(t, batch), 1, 0)
		if got := session.Stats(); got.Open != open || got.Limits[0].Total != 1 || (last.Type() == "U7") != (open == 0) {
			t.Errorf("a batch of %d ended with %s and %+v", size, last, got)
		}
	}
}

func TestARealVenueIgnoresAClientThatItHasLoggedOut(t *testing.T) {
	session, _ := lastReply(sim.NewVenue(), sim.Rules{Profile: sim.Deribit})
	order := parse(t, "35=D|11=a|55=X|54=1|38=1|44=5")
	var got string
	for range 21 {
		got += string(letters[session.Receive(order, 1, 0)])
	}
	got += string(letters[session.Receive(order, 1, time.Minute)])
	session.Disconnected(time.Minute)
	got += string(letters[session.Receive(order, 1, time.Minute)])
	if want := strings.Repeat(".", 20) + "LL."; got != want || session.Stats().Open != 21 {
		t.Errorf("want %s, got %s and %+v", want, got, session.Stats())
	}
}

func TestSessionsShareNothingWithoutAnAccount(t *testing.T) {
	venue := sim.NewVenue()
	a, _ := lastReply(venue, sim.Rules{Profile: sim.Deribit})
	b, last := lastReply(venue, sim.Rules{Profile: sim.Deribit})
	a.Receive(parse(t, "35=D|11=a|55=X|54=1|38=1|44=5"), 1, 0)
	b.Receive(parse(t, "35=F|11=a|55=X"), 1, 0)
	if last.Type() != fix.OrderCancelReject || b.Stats().Limits[0].Total != 1 {
		t.Errorf("got %s and %+v", last, b.Stats())
	}
}

// Whatever a client sends, a dialect answers with well-formed messages, and its count of open orders holds.
func TestDialectsBearAnyMixOfFields(t *testing.T) {
	const uuid = "aaaaaaaa-0000-4000-8000-00000000000"
	valid := map[sim.Profile]string{
		sim.BinanceSpot:   "59=1",
		sim.CoinbasePrime: "1=P|59=1|847=L|21=1|60=20260304-12:00:00",
		sim.KrakenSpot:    "59=1|60=20260304-12:00:00",
	}
	for _, profile := range sim.Profiles() {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(words string) string {
			all := strings.Fields(words)
			return all[random.IntN(len(all))]
		}
		var last fix.Message
		session := sim.NewVenue().Open(sim.Rules{Profile: profile, Version: fix.FIX44, Remember: 20}, func(bare []byte) {
			if err := last.Parse(bytes.Clone(bare)); err != nil || bytes.Contains(bare, []byte("=\x01")) {
				t.Fatalf("%s sent %q", profile, bare)
			}
		})
		for i := range 3000 {
			id := strconv.Itoa(i + 1)
			if profile == sim.CoinbaseExchange {
				id = uuid + pick("1 2 3 4 5 6 7 8 9")
			}
			fields := []string{"11=" + id, "55=X/Y", "54=" + pick("1 2"), "38=" + pick("1 2 3 0"), "40=" + pick("1 2 2 2"), "44=" + pick("4 5 6")}
			fields = append(fields, strings.Split(cmp.Or(valid[profile], "59=1"), "|")...)
			msgType := pick("D D D F G H q E K XCN XAK U4 U6 AF")
			if msgType != "D" {
				fields = append(fields, "41="+cmp.Or(string(last.Get(fix.ClOrdID)), "1"), "37="+cmp.Or(string(last.Get(fix.OrderID)), "1"))
				fields = append(fields, pick("530=1 530=7 73=1 73=0 25033=2 585=1|584=1 66=L"))
				fields = slices.DeleteFunc(fields, func(string) bool { return random.IntN(4) == 0 })
			}
			session.Receive(parse(t, strings.Join(append([]string{"35=" + msgType}, fields...), "|")), i, time.Duration(i)*time.Second)
		}
		if got := session.Stats(); got.Open != len(session.OpenOrders()) || got.Fills == 0 {
			t.Errorf("%s: %+v, with the open orders %v", profile, got, session.OpenOrders())
		}
	}
}
