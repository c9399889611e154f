// Package plan turns a recording and the options of a replay into a gateway to set up, the limits in
// force, and the requests to feed it.
package plan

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
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/report"
	"github.com/sluice/sluice/sim"
)

// venueCompID is the simulated venue's name on every session.
const venueCompID = "EXCH"

// Plan is one pass through a recording: the gateway to set up, and who sends what through it.
type Plan struct {
	Options
	Recording *recording.Recording
	Trace     io.Writer // or nil
	// OnOutcome, if set, sees a strategy's counts whenever they change.
	OnOutcome func(strategy int, sofar *report.Strategy)

	Gateway *config.Config
	InForce []Limit
	Label   string // of its limits, beside other plans'
	Notes   []string
	// SafeMargin is the margin that Safe has put in place of a narrower one, or zero.
	SafeMargin time.Duration

	StrategyNames, VenueNames []string           // as the user knows them, which Gateway may not take
	VenueOf                   []int              // by strategy
	Requests                  []profile.Requests // by venue session: its types of request, or nil for the standard's

	strategyOf []int           // by the recording's session
	taken      map[string]bool // names in Gateway
}

// New checks the configuration that the options and the recording make.
func New(rec *recording.Recording, opts Options) (*Plan, error) {
	p := &Plan{Options: opts, Recording: rec, taken: map[string]bool{}, Gateway: &config.Config{MessageLog: config.MessageLog{Off: true}}}
	if opts.Config == nil {
		p.followRecording()
	} else {
		p.followConfig()
	}
	const longestLabel = 60
	p.Label = p.LimitNames()
	if len(p.Label) > longestLabel {
		p.Label = "as configured"
	}
	return p, p.validate()
}

// validate checks the configuration, fills in its defaults, and lists its limits.
func (p *Plan) validate() error {
	if err := p.Gateway.Validate(); err != nil {
		return err
	}
	p.InForce = p.limitsInForce()
	return nil
}

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)

// fitName returns a name that a configuration takes, as one from a recording need not be.
func (p *Plan) fitName(name string) string {
	for n := len(p.taken); !plainName.MatchString(name) || p.taken[strings.ToLower(name)]; n++ {
		name = "unnamed-" + strconv.Itoa(n)
	}
	p.taken[strings.ToLower(name)] = true
	return name
}

func (p *Plan) addVenue(name string, v *config.Venue) {
	number := strconv.Itoa(len(p.Gateway.Venues) + 1)
	p.VenueNames = append(p.VenueNames, name)
	played := config.Venue{
		Name: p.fitName(name), SenderCompID: "FIRM" + number, TargetCompID: venueCompID, BeginString: v.BeginString,
		Address: "127.0.0.1:1", // a live run puts its own venue here
		Limits:  slices.Clone(v.Limits), Anchor: cmp.Or(p.Anchor, v.Anchor), Margin: cmp.Or((*config.Duration)(p.Margin), v.Margin),
		ThrottleText: v.ThrottleText, NoStatusRequest: v.NoStatusRequest,
	}
	p.Requests = append(p.Requests, playDialect(&played, v.Dialect()))
	p.Gateway.Venues = append(p.Gateway.Venues, played)
}

func (p *Plan) addStrategy(s config.Strategy, venue int) {
	p.StrategyNames = append(p.StrategyNames, s.Name)
	p.VenueOf = append(p.VenueOf, venue)
	s.Name = p.fitName(s.Name)
	s.Venue = p.Gateway.Venues[venue].Name
	s.Embedded = true
	s.PasswordEnv, s.PasswordFile = "", ""
	s.Notify = false
	s.OnLimit = cmp.Or(p.OnLimit, s.OnLimit)
	s.MaxWait = cmp.Or(config.Duration(p.MaxWait), s.MaxWait)
	s.MaxQueue = cmp.Or(p.MaxQueue, s.MaxQueue)
	p.Gateway.Strategies = append(p.Gateway.Strategies, s)
}

// followRecording gives each recorded session a strategy, and each target a venue session.
func (p *Plan) followRecording() {
	venues, senders := map[recording.Session]int{}, map[string]int{}
	for _, s := range p.Recording.Sessions {
		senders[s.Sender]++
	}
	for i, s := range p.Recording.Sessions {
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
// strategy of its venue session, or else to the first of all.
func (p *Plan) followConfig() {
	venues, strategies := p.Config.Venues, p.Config.Strategies
	p.Gateway.Lease = p.Config.Lease
	for i := range venues {
		p.addVenue(venues[i].Name, &venues[i])
	}
	for _, s := range strategies {
		p.addStrategy(s, slices.IndexFunc(venues, func(v config.Venue) bool { return v.Name == s.Venue }))
	}
	for _, s := range p.Recording.Sessions {
		i := slices.Index(p.StrategyNames, s.Sender)
		if venue, isKnown := s.VenueIn(p.Config); i < 0 && isKnown {
			i = slices.Index(p.VenueOf, venue)
		}
		if i < 0 {
			i = 0
			p.Notes = append(p.Notes, fmt.Sprintf("no strategy is named %s: its messages are played as %s", s.Sender, p.StrategyNames[0]))
		}
		p.strategyOf = append(p.strategyOf, i)
	}
	p.obeyAnnouncements()
}

// Rules returns the simulated venue's terms for one session.
func (p *Plan) Rules(venue int) sim.Rules {
	const remembered = 1 << 10 // decides only the wording of the reject for a finished order
	v := &p.Gateway.Venues[venue]
	rules := sim.Rules{Version: v.BeginString, Throttle: p.Throttle, Remember: remembered}
	rules.Throttle.Requests = p.Requests[venue]
	if len(rules.Throttle.Limits) == 0 {
		rules.Throttle.Limits = v.Limits
	}
	return rules
}

// MayBreach reports whether the venue can refuse a message for its limit. A live run has delays beyond those planned.
func (p *Plan) MayBreach() bool {
	isAtRisk := func(v config.Venue) bool { return p.lacksMargin(&v) || p.Live && v.Anchor == config.AnchorSend }
	return len(p.Throttle.Limits) > 0 || slices.ContainsFunc(p.Gateway.Venues, isAtRisk)
}

// spread is the most by which the delays of two messages can differ.
func (p *Plan) spread() time.Duration { return p.Network.Jitter + p.Network.Stalls.Longest }

// lacksMargin reports whether a session counts from the send, and delays can squeeze two of its windows together.
func (p *Plan) lacksMargin(v *config.Venue) bool {
	return v.Anchor == config.AnchorSend && slices.ContainsFunc(v.Limits, func(l config.Limit) bool {
		margin := v.Span(l) - l.Period()
		if l.IsBucket() {
			_, margin = v.Refill(l)
		}
		return margin < p.spread()
	})
}

// NetworkOf returns the path to one venue session, with troubles of its own.
func (p *Plan) NetworkOf(venue int) sim.Network {
	n := p.Network
	n.Seed += uint64(venue) << 32
	return n
}

// Start is the time of the first request. All times in a replay are on the recording's own scale.
func (p *Plan) Start() time.Duration { return time.Duration(p.Recording.First) }

// Length is about how long the part of the recording that is played lasts.
func (p *Plan) Length() time.Duration {
	whole := p.Recording.Last.Sub(p.Recording.First)
	return min(whole, cmp.Or(p.Duration, whole))
}
