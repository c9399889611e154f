package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

// maxWeight keeps the cost of the longest list far from overflow.
const maxWeight = 1_000_000

// sharedLimits holds the latest use of each shared name.
type sharedLimits map[string]sharedUse

type sharedUse struct {
	venue *Venue
	limit *Limit
}

func (v *Venue) checkLimits(t table, shared sharedLimits) {
	oneOf(t, "anchor", &v.Anchor, AnchorReply, AnchorSend)
	if v.Margin != nil {
		t.durationOrZero("margin", *v.Margin)
	}
	if len(v.Limits) == 0 {
		t.fail("limits", `a venue needs at least one, such as [{ max = 50, per = "1s" }]`)
	}
	for i := range v.Limits {
		l := &v.Limits[i]
		t := t.item("limits", i, fmt.Sprint("limit ", i+1))
		l.check(t)
		if l.Admin > 0 && (l.By != "" || l.Shared != "") {
			t.fail("admin", "cannot go with by or shared: session messages belong to one session, and have no symbol or account")
		}
		if l.Shared != "" {
			shared.add(t, v, l)
		}
	}
}

func (shared sharedLimits) add(t table, v *Venue, l *Limit) {
	t.name("shared", l.Shared)
	switch other, used := shared[l.Shared]; {
	case !used:
	case other.venue == v:
		t.fail("shared", "this venue gives %q twice; each window needs a name of its own", l.Shared)
	case other.limit.Size() != l.Size() || other.limit.By != l.By:
		t.fail("shared", "max, per or refill, and by must equal those of %s at venue %q", other.limit, other.venue.Name)
	}
	shared[l.Shared] = sharedUse{v, l}
}

func (l *Limit) check(t table) {
	t.count("max", &l.Max, 1, 0)
	l.checkPeriod(t)
	l.checkAges(t)
	t.count("reserve", &l.Reserve, 0, 0)
	l.NoReserve = l.Reserve == 0 && (l.NoReserve || t.given("reserve"))
	t.count("admin", &l.Admin, 0, 0)
	if l.Max > 0 && l.Reserve+l.Admin >= l.Max {
		t.fail("max", "must be above reserve + admin, or no order could ever leave")
	}
	if l.By != "" {
		oneOf(t, "by", &l.By, BySymbol, ByAccount)
	}
	for _, msgType := range l.Types {
		t.msgType("types", msgType)
	}
	for _, msgType := range sortedKeys(l.Weights) {
		key := child("weights", string(msgType))
		t.msgType(key, msgType)
		if len(l.Types) > 0 && !slices.Contains(l.Types, msgType) {
			t.fail(key, "this limit does not count that type: add it to types")
		}
		if weight := l.Weights[msgType]; weight < 1 || weight > maxWeight {
			t.fail(key, "must be from 1 to %d; for a type that costs nothing, list the others in types", maxWeight)
		}
	}
}

func (l *Limit) checkPeriod(t table) {
	switch {
	case !l.IsBucket() && !t.given("refill"):
		t.duration("per", &l.Per, 0)
	case l.Per != 0 || t.given("per"):
		t.fail("refill", "give per, for a sliding window, or refill, for a bucket, but not both")
	case !l.Refill.isInRange():
		t.fail("refill", "must be %s, of at most %d in at most %s", wantRate, maxCount, maxDuration)
	case Duration(l.Period()) > maxDuration:
		t.fail("refill", "must regain all of max within %s (31 days)", maxDuration)
	}
}

// typePattern fits the standard's types, private ones, which start with U, and venues' own.
var typePattern = regexp.MustCompile(`^([0-9A-Za-z]|[A-Z][0-9A-Z]{1,2}|U[0-9A-Za-z]{1,7})$`)

// msgType is strict because a limit on a misspelled type would count nothing.
func (t table) msgType(key string, msgType fix.Type) {
	switch {
	case !typePattern.MatchString(string(msgType)):
		t.fail(key, `%q is not a value of MsgType(35), such as "D" (order), "G" (replace) or "F" (cancel)`, msgType)
	case msgType.IsSession():
		t.fail(key, "%q is a session message: admin counts those", msgType)
	case msgType == "d" || msgType == "f":
		t.fail(key, "%q is a message that venues send; did you mean %q?", msgType, strings.ToUpper(string(msgType)))
	}
}

// LeastAdmin is how many slots it takes to log on, close a gap, and have that proved.
const LeastAdmin = 4

// The periods beyond which a limit keeps a reserve by default, and beyond which that is larger.
const (
	BriefPeriod = time.Second
	LongPeriod  = time.Minute
)

// IsLong reports whether the limit takes too long to empty for a cancel to wait.
func (l Limit) IsLong() bool { return l.Period() > LongPeriod }

// adminWarnings lists the long limits in which an idle session's own messages would take the slots of cancels.
func (v *Venue) adminWarnings() (warnings []string) {
	const usualHeartbeat, perHeartbeat = 30, 2 // a TestRequest proves each
	seconds, _ := strconv.Atoi(string(v.QuickFIX["HeartBtInt"]))
	every := time.Duration(cmp.Or(seconds, usualHeartbeat)) * time.Second
	for i, l := range v.Limits {
		if needed := LeastAdmin + perHeartbeat*int(l.Period()/every); l.IsLong() && l.Admin > 0 && l.Admin < needed {
			warnings = append(warnings, fmt.Sprintf("venue %q: limit %d: admin: below %d, Heartbeats can take the slots that are kept for cancels; "+
				"raise it, or HeartBtInt", v.Name, i+1, needed))
		}
	}
	return warnings
}
