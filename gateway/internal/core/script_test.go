package core_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/core"
	"github.com/sluice/sluice/gateway/internal/coretest"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

// script carries out the commands of one story, and notes what the core does.
type script struct {
	t        *testing.T
	version  fix.Version
	tables   map[string]string   // TOML by name
	names    map[string][]string // of venues and strategies, by kind
	venues   []scriptVenue
	p        *coretest.Rig
	remember int               // finished orders, if not the default
	journal  *coretest.Journal // nil unless the story asks for one
	ownID    string            // how the gateway's own IDs start in this run

	now, wallStep time.Duration
	events        []string
	submitted     []string // by ref; emptied once decided
	reporting     fix.Type // what is being passed to FromVenue
	hidden        bool     // it is an acknowledgement, which stories leave out
	unclaimed     []byte   // the last status request, unless it was a strategy's
}

// shortOwnID is one of the gateway's IDs as stories write it. Those of an earlier run stand in full.
var shortOwnID = regexp.MustCompile(`=SL(\w+(\||$))`)

type scriptVenue struct {
	manner  string // acks, heartbeats or silent
	epoch   int64
	seq     int
	answers []string
}

func newScript(t *testing.T, version fix.Version) *script {
	return &script{t: t, version: version, tables: map[string]string{}, names: map[string][]string{}}
}

func (s *script) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *script) note(format string, args ...any) {
	s.events = append(s.events, fmt.Sprintf("%8s ", s.now)+strings.ReplaceAll(fmt.Sprintf(format, args...), s.ownID, "SL"))
}

// config returns the configuration that the story has given so far.
func (s *script) config() *config.Config {
	cfg := new(config.Config)
	for _, name := range s.names["venue"] {
		v := config.Venue{Name: name, Address: "127.0.0.1:1", BeginString: s.version, SenderCompID: "FIRM", TargetCompID: name, Margin: new(config.Duration)}
		s.must(toml.NewDecoder(strings.NewReader(s.tables[name])).DisallowUnknownFields().Decode(&v))
		for i := range v.Limits { // as config.Load would note
			v.Limits[i].NoReserve = strings.Contains(s.tables[name], "reserve = 0")
		}
		cfg.Venues = append(cfg.Venues, v)
	}
	for _, name := range s.names["strategy"] {
		st := config.Strategy{Name: name, Embedded: true}
		s.must(toml.NewDecoder(strings.NewReader(s.tables[name])).DisallowUnknownFields().Decode(&st))
		cfg.Strategies = append(cfg.Strategies, st)
	}
	s.must(cfg.Validate())
	return cfg
}

func (s *script) start() {
	if s.names["strategy"] == nil {
		s.names["strategy"] = []string{"A"}
	}
	s.open()
	for v := range s.names["venue"] {
		s.venues = append(s.venues, scriptVenue{manner: "acks", seq: 1})
		s.p.At(0).VenueLoggedOn(v, 0)
	}
	s.settle()
	s.events = nil
}

// open begins a run, with all venues down.
func (s *script) open() {
	opts := core.Options{Decided: s.Decided, Reported: s.Reply, Remember: s.remember}
	opts.Wall = func(now time.Duration) time.Time { return time.Unix(0, 0).Add(now + s.wallStep) }
	if s.journal != nil {
		opts.Journal = s.journal
	}
	s.ownID = "SL" + strconv.FormatInt(opts.Wall(s.now).UnixMilli(), 36) + "-"
	var err error
	s.p, err = coretest.Open(s.config(), s, opts, s.now)
	s.must(err)
	s.p.Cut = func(v int, why string) { s.note("%s is cut: %s", s.names["venue"][v], why) }
	for _, name := range s.names["strategy"] {
		_, _, err = s.p.Attach(name, func() {})
		s.must(err)
	}
}

func (s *script) run(line string) {
	line, batched := strings.CutSuffix(line, " &")
	verb, rest, _ := strings.Cut(line, " ")
	if verb == "venue" || verb == "strategy" {
		name, keys, _ := strings.Cut(rest, " ")
		if s.p == nil {
			s.names[verb] = append(s.names[verb], name)
		}
		s.tables[name] = strings.ReplaceAll(keys, "; ", "\n")
		return
	}
	if verb == "journal" {
		s.journal = coretest.NewJournal()
		return
	}
	if s.p == nil {
		s.start()
	}
	if name, speaks := strings.CutSuffix(verb, ">"); speaks {
		s.speak(name, rest)
	} else if v := slices.Index(s.names["venue"], verb); v >= 0 {
		s.direct(v, rest)
	} else if err := s.command(verb, append(strings.Fields(rest), "", "", "")); err != nil {
		s.note("error: %v", err)
	}
	if !batched {
		s.settle()
	}
}

var scriptRange = regexp.MustCompile(`\{(\d+)\.\.(\d+)\}`)

// speak passes on a message from a strategy or a venue, or one for each number in a range.
func (s *script) speak(name, text string) {
	if bounds := scriptRange.FindStringSubmatch(text); bounds != nil {
		from, _ := strconv.Atoi(bounds[1])
		to, _ := strconv.Atoi(bounds[2])
		for n := from; n <= to; n++ {
			s.speak(name, strings.ReplaceAll(text, bounds[0], strconv.Itoa(n)))
		}
	} else if v := slices.Index(s.names["venue"], name); v >= 0 {
		s.report(v, text)
	} else {
		s.submitted = append(s.submitted, text)
		s.p.At(s.now).Submit(slices.Index(s.names["strategy"], name), s.parse(text), uint64(len(s.submitted)-1), 0)
	}
}

func (s *script) parse(text string) *fix.Message {
	m := new(fix.Message)
	s.must(m.Parse(fix.Pipes(shortOwnID.ReplaceAllString(text, "="+s.ownID+"$1"))))
	return m
}

func (s *script) report(v int, text string) {
	m := s.parse(text)
	s.reporting = m.Type()
	s.p.At(s.now).FromVenue(v, m)
	s.reporting = ""
}

// direct carries out a command about a venue's session.
func (s *script) direct(v int, what string) {
	venue := &s.venues[v]
	switch verb, text, _ := strings.Cut(what, " "); verb {
	case "acks", "heartbeats", "silent":
		venue.manner = verb
	case "down":
		s.p.At(s.now).VenueLoggedOut(v)
	case "resets":
		venue.epoch, venue.seq = venue.epoch+1, 0
		fallthrough
	case "up":
		venue.seq++
		s.p.At(s.now).VenueLoggedOn(v, venue.epoch)
	case "congested", "flowing":
		s.p.Congest(v, verb == "congested")
	case "session":
		s.note("%s", map[bool]string{true: "admitted", false: "held"}[s.p.Offer(v, s.parse(text), s.now)])
	default:
		s.t.Fatalf("a venue cannot %q", what)
	}
}

func (s *script) command(verb string, args []string) error {
	scope := status.Scope{}
	if slices.Contains(s.names["venue"], args[0]) {
		scope.Venue = args[0]
	} else if args[0] != "all" {
		scope.Strategy = args[0]
	}
	duration, _ := time.ParseDuration(args[0])
	switch verb {
	case "wait":
		s.waitUntil(s.now + duration)
	case "clock":
		s.wallStep += duration
	case "disconnect":
		s.p.At(s.now).StrategyLoggedOut(slices.Index(s.names["strategy"], args[0]))
	case "price", "position", "risk":
		return s.riskCommand(verb, args)
	case "halt":
		if args[1] == "reduce-only" {
			return s.p.At(s.now).HaltReduceOnly(scope, false)
		}
		return s.p.At(s.now).Halt(scope, args[1] == "cancel")
	case "resume":
		return s.p.At(s.now).Resume(scope)
	case "cancel":
		return s.p.At(s.now).Cancel(args[0], args[1])
	case "settle":
		return s.p.At(s.now).Settle(args[0], args[1], args[2] == "open")
	case "flush":
		s.journal.Flush()
	case "restart", "power":
		s.journal = s.journal.Reopen(verb == "power")
		s.now += time.Second
		s.open()
	case "reload":
		s.must(s.p.At(s.now).Reconfigure(s.config()))
	case "stop":
		s.p.At(s.now).Stop()
	case "drained":
		s.note("%t", s.p.IsDrained())
	case "budget":
		orders, wait := s.p.At(s.now).Budget(slices.Index(s.names["strategy"], args[0]), args[1], "")
		s.note("%d orders; next in %s", orders, wait)
	case "status":
		s.showStatus()
	case "orders":
		most, _ := strconv.Atoi(args[1])
		orders, total, err := s.p.Orders(scope, false, cmp.Or(most, 10))
		for _, o := range orders {
			s.note("%s %s is %s%s", o.Strategy, o.ClOrdID, o.State, details(o))
		}
		s.note("%d in all", total)
		return err
	default:
		s.t.Fatalf("no command %q", verb)
	}
	return nil
}

func details(o status.Order) (text string) {
	if o.Filled != "0" {
		text += ", filled " + o.Filled + " as " + o.OrderID
	}
	if o.Stuck {
		text += ", stuck: " + o.LastAnswer
	}
	return text
}

func (s *script) showStatus() {
	g := s.p.At(s.now).Status()
	for _, v := range g.Venues {
		s.note("%s is %s; used %d of %d, unproved %d, throttled %d, orphans %q", v.Name, v.State, v.Limits[0].Used, v.Limits[0].Max, v.Unproved, v.Throttled, v.Orphans)
	}
	for _, v := range g.Venues {
		for _, l := range v.Limits[1:] {
			if l.Per > time.Minute {
				s.note("%s has used %d of %s, and keeps %d", v.Name, l.Used, l.Name, l.Reserve)
			}
		}
		if v.MayHoldForgotten {
			s.note("%s may hold forgotten orders", v.Name)
		}
		for _, o := range v.External {
			s.note("%s has the external order %s, of %s", v.Name, o.ClOrdID, cmp.Or(o.Strategy, "anyone"))
		}
	}
	for _, st := range g.Strategies {
		if st.Blocked != "" {
			s.note("%s is blocked: %s", st.Name, st.Blocked)
		}
		if st.StuckCancels > 0 {
			s.note("%s has %d stuck cancels", st.Name, st.StuckCancels)
		}
		if st.Uncancellable != "" {
			s.note("%s lacks a way out: %s", st.Name, st.Uncancellable)
		}
		if st.Quoting {
			s.note("%s", strings.TrimSuffix(st.Name+" may have quotes: "+st.QuotesStuck, ": "))
		}
		s.note("%s has %d queued, %d open, %d unknown", st.Name, st.Queued, st.Open, st.Unknown)
	}
}

func (s *script) waitUntil(end time.Duration) {
	for at := s.p.Wake(); at <= end; at = s.p.Wake() {
		if at <= s.now {
			s.t.Fatalf("Wake asks again for %s", at)
		}
		s.now = at
		s.settle()
	}
	s.now = end
}

// settle pumps, and lets the venues answer, until nothing more happens at this instant.
func (s *script) settle() {
	for answered := true; answered; {
		s.p.Step(s.now)
		s.validateUnclaimed()
		answered, s.hidden = false, true
		for v := range s.venues {
			for _, text := range s.venues[v].answers {
				s.report(v, text)
				answered = true
			}
			s.venues[v].answers = nil
		}
		s.hidden = false
	}
}

func (s *script) validate(bare []byte) {
	if err := dictionaryFault(s.version, bare); err != nil {
		s.t.Error(err)
	}
}

func (s *script) validateUnclaimed() {
	if s.unclaimed != nil {
		s.validate(s.unclaimed)
	}
	s.unclaimed = nil
}

func (s *script) Send(v int, bare []byte) int {
	venue, m := &s.venues[v], s.parse(strings.ReplaceAll(withPipes(bare), s.ownID, "SL"))
	venue.seq++
	s.note("to %s #%d: %s", s.names["venue"][v], venue.seq, withPipes(bare))
	s.validateUnclaimed()
	if m.Type() == fix.OrderStatusRequest {
		s.unclaimed = slices.Clone(bare)
	} else if m.Type().IsSession() || strings.HasPrefix(string(m.Get(fix.ClOrdID)), "SL") {
		s.validate(bare)
	}
	for tag, value := range m.Fields() {
		id := strings.ReplaceAll(string(value), s.ownID, "SL")
		ack, known := map[fix.Type]string{"D": "150=0|39=0|37=V" + id, "E": "150=0|39=0|37=V" + id, "G": "150=5|39=0", "F": "150=4|39=4"}[m.Type()]
		if tag == fix.TestReqID && venue.manner != "silent" {
			venue.answers = append(venue.answers, "35=0|112="+id)
		} else if tag == fix.ClOrdID && venue.manner == "acks" && known {
			venue.answers = append(venue.answers, "35=8|11="+id+"|"+ack)
		}
	}
	return venue.seq
}

func (s *script) Reply(strategy int, bare []byte) {
	msgType := fix.Type(fix.Find(bare, fix.MsgType))
	forwarded := msgType == s.reporting && !slices.ContainsFunc(status.Causes, func(c status.Cause) bool {
		return strings.HasPrefix(string(fix.Find(bare, fix.Text)), string(c)+": ")
	})
	isStandard := !slices.ContainsFunc(s.names["venue"], func(name string) bool { return strings.Contains(s.tables[name], `"deribit"`) })
	if !forwarded && isStandard { // Deribit's rejects, which the gateway imitates, fit no stock dictionary
		s.validate(bare)
	}
	if !forwarded || !s.hidden {
		s.note("to %s: %s", s.names["strategy"][strategy], withPipes(bare))
	}
}

func (s *script) Decided(_ int, d core.Decision) {
	ref, outcome := d.Ref, d.Outcome
	switch {
	case s.submitted[ref] == "":
		s.t.Errorf("request %d is decided twice", ref)
	case outcome == orders.OutcomeNetted:
		s.note("netted: %s", s.submitted[ref])
	case outcome == orders.OutcomeSent:
		s.unclaimed = nil
	}
	s.submitted[ref] = ""
}
