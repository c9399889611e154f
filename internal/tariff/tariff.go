// Package tariff says what a message costs under a configured limit, as a venue would charge it. The
// simulated venue and the audit judge by it, so it shares no rule with the gateway's throttle.
package tariff

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// Tariff prices the messages of one session. They must name their orders by OrigClOrdID(41).
type Tariff struct {
	requests profile.Requests
	changed  map[string]time.Duration // when each recent order or replace arrived, by its ClOrdID
	horizon  time.Duration            // the age from which no weight changes
	pruneAt  int
}

// Charge is what a message takes from one window of a limit.
type Charge struct {
	Key   []byte // the symbol or account, if the limit is split; part of the message
	Slots int
}

// New returns a tariff for some limits. requests has the venue's own types, if it has any.
func New(limits []config.Limit, requests profile.Requests) *Tariff {
	return &Tariff{requests: requests, changed: map[string]time.Duration{}, horizon: config.AgeHorizon(limits)}
}

// Price appends to charges what a message that arrives now costs under one of the limits.
func (t *Tariff) Price(charges []Charge, l *config.Limit, m *fix.Message, now time.Duration) []Charge {
	msgType := m.Type()
	if msgType.IsSession() && l.Admin == 0 || !msgType.IsSession() && len(l.Types) > 0 && !slices.Contains(l.Types, msgType) {
		return charges
	}
	weight := max(1, l.Weights[msgType])
	if steps := l.WeightsByAge[msgType]; steps != nil {
		weight = weightAt(steps, t.ageOf(m, now), weight)
	}
	if t.requests.ActsAs(msgType) != fix.NewOrderList || t.requests[msgType].CountsOnce {
		return append(charges, Charge{keyIn(m.Bytes(), l.By), weight})
	}
	_, members := fix.Split(m.Body(), fix.ClOrdID)
	for _, member := range members {
		key := keyIn(member, l.By)
		if i := slices.IndexFunc(charges, func(c Charge) bool { return bytes.Equal(c.Key, key) }); i >= 0 {
			charges[i].Slots += weight
		} else {
			charges = append(charges, Charge{key, weight})
		}
	}
	return charges
}

func keyIn(fields []byte, by config.By) []byte {
	switch by {
	case config.BySymbol:
		return fix.Find(fields, fix.Symbol)
	case config.ByAccount:
		return fix.Find(fields, fix.Account)
	default:
		return nil
	}
}

// weightAt returns the weight of the last step that an age has reached, or else the given one.
func weightAt(steps config.AgeWeights, age time.Duration, weight int) int {
	var reached config.Duration
	for from, then := range steps {
		if from.Duration > reached && time.Duration(from.Duration) <= age {
			reached = from.Duration
			weight = then
		}
	}
	return weight
}

// ageOf returns the age of the order that a message names. One that is not remembered is as old as matters.
func (t *Tariff) ageOf(m *fix.Message, now time.Duration) time.Duration {
	if at, known := t.changed[string(m.Get(fix.OrigClOrdID))]; known {
		return now - at
	}
	return t.horizon
}

// Accept notes that the venue has taken a message, from which the age of its orders then counts.
func (t *Tariff) Accept(m *fix.Message, now time.Duration) {
	if t.horizon == 0 {
		return
	}
	if kind := t.requests.ActsAs(m.Type()); kind == fix.OrderCancelRequest || kind == fix.OrderStatusRequest {
		return
	}
	for tag, id := range m.Fields() {
		if tag == fix.ClOrdID {
			t.changed[string(id)] = now
		}
	}
	if len(t.changed) > t.pruneAt {
		maps.DeleteFunc(t.changed, func(_ string, at time.Duration) bool { return now-at >= t.horizon })
		t.pruneAt = 2*len(t.changed) + 1000
	}
}
