package replay

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// venueCompID is the simulated venue's name on every session.
const venueCompID = "EXCH"

// plan is one pass through a recording: the gateway to set up, and who sends what through it.
type plan struct {
	Options
	rec   *recording.Recording
	trace io.Writer
	label string // of its limits, beside other plans'
	// onOutcome, if set, sees a strategy's counts whenever they change.
	onOutcome func(strategy int, sofar *report.Strategy)

	cfg                       *config.Config
	limits                    []limit
	strategyNames, venueNames []string
	strategyOf                []int           // by the recording's session
	venueOf                   []int           // by strategy
	taken                     map[string]bool // names in cfg
	notes                     []string
}

func newPlan(rec *recording.Recording, opts Options) (*plan, error) {
	p := &plan{Options: opts, rec: rec, taken: map[string]bool{}, cfg: &config.Config{MessageLog: config.MessageLog{Off: true}}}
	if opts.Config == nil {
		p.followRecording()
	} else {
		p.followConfig()
	}
	const longestLabel = 60
	p.label = p.limitNames()
	if len(p.label) > longestLabel {
		p.label = "as configured"
	}
	return p, p.validate()
}

// validate checks the configuration, fills in its defaults, and lists its limits.
func (p *plan) validate() error {
	if err := p.cfg.Validate(); err != nil {
		return err
	}
	p.limits = p.limitsInForce()
	return nil
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)

// fitName returns a name that a configuration takes, as one from a recording need not be.
func (p *plan) fitName(name string) string {
	for n := len(p.taken); !plainName.MatchString(name) || p.taken[strings.ToLower(name)]; n++ {
		name = "unnamed-" + strconv.Itoa(n)
	}
	p.taken[strings.ToLower(name)] = true
	return name
}

func (p *plan) addVenue(name string, v *config.Venue) {
	number := strconv.Itoa(len(p.cfg.Venues) + 1)
	p.venueNames = append(p.venueNames, name)
	p.cfg.Venues = append(p.cfg.Venues, config.Venue{
		Name: p.fitName(name), SenderCompID: "FIRM" + number, TargetCompID: venueCompID, BeginString: v.BeginString,
		Address: "127.0.0.1:1", // a live run puts its own venue here
		Limits:  slices.Clone(v.Limits), Anchor: cmp.Or(p.Anchor, v.Anchor), Margin: cmp.Or((*config.Duration)(p.Margin), v.Margin),
		ThrottleText: v.ThrottleText, NoStatusRequest: v.NoStatusRequest,
	})
}

func (p *plan) addStrategy(s config.Strategy, venue int) {
	p.strategyNames = append(p.strategyNames, s.Name)
	p.venueOf = append(p.venueOf, venue)
	s.Name = p.fitName(s.Name)
	s.Venue = p.cfg.Venues[venue].Name
	s.Embedded = true
	s.PasswordEnv, s.PasswordFile = "", ""
	s.Notify = false
	s.OnLimit = cmp.Or(p.OnLimit, s.OnLimit)
	s.MaxWait = cmp.Or(config.Duration(p.MaxWait), s.MaxWait)
	s.MaxQueue = cmp.Or(p.MaxQueue, s.MaxQueue)
	p.cfg.Strategies = append(p.cfg.Strategies, s)
}

// followRecording gives each recorded session a strategy, and each target a venue session.
func (p *plan) followRecording() {
	venues, senders := map[recording.Session]int{}, map[string]int{}
	for _, s := range p.rec.Sessions {
		senders[s.Sender]++
	}
	for i, s := range p.rec.Sessions {
		key := recording.Session{Target: s.Target, Version: nearestVersion(s.Version)}
		if _, known := venues[key]; !known {
			venues[key] = len(venues)
			p.addVenue(s.Target, &config.Venue{BeginString: key.Version, Limits: p.Limits})
		}
		if senders[s.Sender] > 1 {
			s.Sender += " to " + s.Target
		}
		p.addStrategy(config.Strategy{Name: s.Sender}, venues[key])
		p.strategyOf = append(p.strategyOf, i)
	}
}

func nearestVersion(v fix.Version) fix.Version {
	switch v {
	case "FIX.4.0", "FIX.4.1", fix.FIX42:
		return fix.FIX42
	case fix.FIXT11:
		return v
	default:
		return fix.FIX44
	}
}

// followConfig gives each recorded session to the strategy of that name, or else to the first
// strategy of the venue session with those CompIDs, or else to the first of all.
func (p *plan) followConfig() {
	venues, strategies := p.Config.Venues, p.Config.Strategies
	p.cfg.Lease = p.Config.Lease
	for i := range venues {
		p.addVenue(venues[i].Name, &venues[i])
	}
	for _, s := range strategies {
		p.addStrategy(s, slices.IndexFunc(venues, func(v config.Venue) bool { return v.Name == s.Venue }))
	}
	for _, s := range p.rec.Sessions {
		i := slices.Index(p.strategyNames, s.Sender)
		if i < 0 {
			i = slices.IndexFunc(p.venueOf, func(v int) bool { return venues[v].SenderCompID == s.Sender && venues[v].TargetCompID == s.Target })
		}
		if i < 0 {
			i = 0
			p.notes = append(p.notes, fmt.Sprintf("no strategy is named %s: its messages are played as %s", s.Sender, p.strategyNames[0]))
		}
		p.strategyOf = append(p.strategyOf, i)
	}
}

// rules returns the simulated venue's terms for one session.
func (p *plan) rules(venue int) sim.Rules {
	const remembered = 1 << 10 // decides only the wording of the reject for a finished order
	v := &p.cfg.Venues[venue]
	rules := sim.Rules{Version: v.BeginString, Throttle: p.Throttle, Remember: remembered}
	if len(rules.Throttle.Limits) == 0 {
		rules.Throttle.Limits = v.Limits
	}
	return rules
}

// network returns the path to one venue session, with troubles of its own.
func (p *plan) network(venue int) sim.Network {
	n := p.Network
	n.Seed += uint64(venue) << 32
	return n
}

// start is the time of the first request. All times in a replay are on the recording's own scale.
func (p *plan) start() time.Duration { return time.Duration(p.rec.First) }

// length is about how long the part of the recording that is played lasts.
func (p *plan) length() time.Duration {
	whole := p.rec.Last.Sub(p.rec.First)
	return min(whole, cmp.Or(p.Duration, whole))
}
