package faultsim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/gateway/status"
)

// sabotage breaks the gateway on purpose, from outside: by what the core is told, or configured with.
type sabotage struct {
	want       finding
	onlyFaults []string     // those that bring it out soonest
	firstPart  func(*world) // one more, for a test that has worlds of its own

	alwaysHostile bool
	onlyUnder     func(*rule) bool // worlds without such a limit are skipped

	misconfigure     func(*config.Config)
	ignoreLoss       bool   // the core is not told of a lost tail
	ignoreRoom       bool   // nor of a full disk
	ignoreLeases     bool   // nothing waits for a flush
	reuseNumbers     bool   // sessions skip no numbers after a lost tail
	remember         int    // finished orders, in place of a share for each strategy
	echoThrottles    bool   // the core hears each throttle over and over, so that its pause binds cancels too
	lostTailBindsAll bool   // after a lost tail the core hears that the venue takes nothing more
	renewAllowances  bool   // the core hears an operator's resume before each event
	dropTable        string // records of tables with this prefix are not written
	forgetShared     bool   // Redis is not refilled from the journal
	frozenLooksDead  bool   // Redis cannot see that a frozen gateway is connected
}

var (
	noFaults  = []string{}
	powerCuts = []string{"power cut"}
	kills     = []string{"kill", "strategy away", "operator"}
)

var sabotages = map[string]sabotage{
	"anchor send":                 {want: breach, misconfigure: anchorAtSend},
	"anchor send, bucket":         {want: breach, misconfigure: anchorBucketsAtSend, onlyUnder: (*rule).IsBucket},
	"bucket refills too fast":     {want: breach, misconfigure: scaleRefill(0.9), onlyFaults: noFaults, onlyUnder: (*rule).IsBucket},
	"bucket refills too slowly":   {want: cancelHeld, misconfigure: scaleRefill(3), onlyFaults: noFaults, onlyUnder: (*rule).IsBucket},
	"limits not shared":           {want: breach, misconfigure: unshare},
	"windows dropped":             {want: breach, dropTable: "sent/", onlyFaults: kills},
	"leases ignored":              {want: breach, ignoreLeases: true, onlyFaults: powerCuts, onlyUnder: isTightDaily},
	"loss ignored, window":        {want: breach, ignoreLoss: true, onlyFaults: powerCuts},
	"loss ignored, resend":        {want: sentTwice, ignoreLoss: true, onlyFaults: powerCuts},
	"loss ignored, reject":        {want: falseReject, ignoreLoss: true, onlyFaults: powerCuts},
	"numbers reused":              {want: numberReused, reuseNumbers: true, onlyFaults: powerCuts},
	"requests dropped":            {want: unanswered, dropTable: "requests/", onlyFaults: kills},
	"reports dropped":             {want: fillLost, dropTable: "mail/", onlyFaults: kills},
	"full disk ignored":           {want: tradedOnFullDisk, ignoreRoom: true, onlyFaults: []string{"full disk"}},
	"pause binds cancels":         {want: cancelHeld, echoThrottles: true, onlyFaults: []string{"throttle"}},
	"lost tail binds cancels":     {want: cancelHeld, lostTailBindsAll: true, onlyFaults: powerCuts},
	"slots kept too long, cancel": {want: cancelHeld, misconfigure: widenMargin},
	"slots kept too long, logon":  {want: logonHeld, misconfigure: widenMargin, onlyFaults: []string{"logons refused", "venue disconnect"}},
	"no default reserve, orders":  {want: reserveSpent, misconfigure: dropReserve, onlyFaults: noFaults},
	"no default reserve, cancels": {want: uncancellable, misconfigure: dropReserve, onlyFaults: noFaults, onlyUnder: isTightDaily},
	"others slowed":               {want: shareLost, misconfigure: slowOthers, alwaysHostile: true, onlyFaults: noFaults},
	"allowances renewed":          {want: limitDrained, renewAllowances: true, alwaysHostile: true, onlyFaults: noFaults, onlyUnder: isTightDaily},
	"others forgotten":            {want: sentTwice, remember: 2, alwaysHostile: true, onlyFaults: []string{"strategy reset"}},
	"plain reports dropped":       {want: reportLost, dropTable: "mail/", onlyFaults: kills},
	"owners dropped":              {want: notCancelled, dropTable: "orders/", onlyFaults: kills},
	"frozen taken for dead":       {want: sharedBreach, frozenLooksDead: true, onlyFaults: []string{"second gateway freezes"}},
	"Redis not refilled":          {want: sharedBreach, forgetShared: true, onlyFaults: []string{"kill", "lost Redis"}},
}

func TestTheCheckersCatchSabotage(t *testing.T) {
	for name, s := range sabotages {
		t.Run(name, func(t *testing.T) {
			dir := scratch(t)
			for seed := range uint64(2000) {
				if w := simulate(dir, seed, s, nil); strings.HasPrefix(w.failure, string(s.want)) {
					t.Logf("seed %d: %s", seed, w.failure)
					return
				}
			}
			t.Errorf("no seed showed %q", s.want)
		})
	}
}

func isTightDaily(r *rule) bool { return r.per() == day && r.Max < 100 && r.owner == nil }

// toldConfig returns the configuration that the core is given.
func (w *world) toldConfig() *config.Config {
	cfg := w.editLimits(slices.Clone)
	if w.redis != nil {
		w.redis.tell(cfg)
	}
	if w.misconfigure != nil {
		w.misconfigure(cfg)
	}
	return cfg
}

func anchorAtSend(cfg *config.Config) {
	for i := range cfg.Venues {
		cfg.Venues[i].Anchor = config.AnchorSend
	}
}

func anchorBucketsAtSend(cfg *config.Config) {
	for i, v := range cfg.Venues {
		if !slices.ContainsFunc(v.Limits, func(l config.Limit) bool { return !l.IsBucket() }) {
			cfg.Venues[i].Anchor = config.AnchorSend
		}
	}
}

func scaleRefill(by float64) func(*config.Config) {
	return func(cfg *config.Config) {
		eachVenueLimit(cfg, func(l *config.Limit) { l.Refill.Per = config.Duration(float64(l.Refill.Per) * by) })
	}
}

func eachVenueLimit(cfg *config.Config, edit func(*config.Limit)) {
	for _, v := range cfg.Venues {
		for i := range v.Limits {
			edit(&v.Limits[i])
		}
	}
}

func unshare(cfg *config.Config) { eachVenueLimit(cfg, func(l *config.Limit) { l.Shared = "" }) }

func dropReserve(cfg *config.Config) {
	eachVenueLimit(cfg, func(l *config.Limit) { l.NoReserve = l.Reserve == 0 })
}

func widenMargin(cfg *config.Config) {
	for i := range cfg.Venues {
		cfg.Venues[i].Margin = new(config.Duration(3 * time.Second))
	}
}

// slowOthers leaves the budget to the hostile strategy, which is the last.
func slowOthers(cfg *config.Config) {
	for i := range cfg.Strategies[:len(cfg.Strategies)-1] {
		cfg.Strategies[i].Limits = []config.Limit{{Max: heaviest, Per: config.Duration(time.Second)}}
	}
}

// mislead tells the core what a sabotage has it hear before each event.
func (g *gateway) mislead() {
	if g.renewAllowances {
		must(g.core.Resume(status.Scope{}))
	}
	for _, v := range g.venues {
		if g.echoThrottles && v.throttlesUntil > 0 && g.now < v.throttlesUntil+3*time.Second {
			g.core.FromVenue(v.index, parse(start(fix.BusinessMessageReject).String(fix.BusinessRejectReason, limitExceeded)))
		}
	}
}

// claimsCongestion reports whether a sabotage has the core told that a session takes no more.
func (l *leg) claimsCongestion() bool {
	return l.lostTailBindsAll && l.isVenue() && l.venue.isSynchronised && l.g.journal.TailLost() && !l.calm
}

// faultyJournal is the journal as the core sees it, with the crashes and the sabotage.
type faultyJournal struct {
	*journal.Journal
	g *gateway
}

func (j faultyJournal) Append(now time.Duration) error { return j.g.append(now) }

func (j faultyJournal) TailLost() bool { return j.Journal.TailLost() && !j.g.ignoreLoss }

func (j faultyJournal) Progress() (appended, flushed uint64) {
	appended, flushed = j.Journal.Progress()
	if j.g.ignoreLeases {
		return appended, appended
	}
	return appended, flushed
}

func (j faultyJournal) Risk(share float64) {
	if !j.g.ignoreLeases {
		j.Journal.Risk(share)
	}
}

func (j faultyJournal) Table(name string) record.Table {
	if j.g.dropTable != "" && strings.HasPrefix(name, j.g.dropTable) {
		return deafTable{j.Journal.Table(name)}
	}
	return j.Journal.Table(name)
}

func (j faultyJournal) Queue(name string) record.Queue {
	if j.g.dropTable != "" && strings.HasPrefix(name, j.g.dropTable) {
		return deafQueue{j.Journal.Queue(name)}
	}
	return j.Journal.Queue(name)
}

type deafQueue struct{ record.Queue }

func (deafQueue) Put(uint64, []byte) {}

type deafTable struct{ record.Table }

func (deafTable) Put(uint64, []byte) {}
