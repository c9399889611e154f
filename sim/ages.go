package sim

import (
	"maps"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// births holds when each recent order or replace arrived, by its ClOrdID, for limits with weights by age.
type births struct {
	at      map[string]time.Duration // nil if no limit needs it
	horizon time.Duration
	pruneAt int
}

func newBirths(limits []config.Limit) births {
	b := births{horizon: config.AgeHorizon(limits)}
	if b.horizon > 0 {
		b.at = map[string]time.Duration{}
	}
	return b
}

// ageOf returns the age of the order that a message names. One that is not remembered is as old as matters.
func (b *births) ageOf(msg *fix.Message, now time.Duration) time.Duration {
	if born, known := b.at[string(msg.Get(fix.OrigClOrdID))]; known {
		return now - born
	}
	return b.horizon
}

func (b *births) note(msg *fix.Message, now time.Duration) {
	if b.at == nil || msg.Type() == fix.OrderCancelRequest || msg.Type() == fix.OrderStatusRequest {
		return
	}
	for tag, id := range msg.Fields() {
		if tag == fix.ClOrdID {
			b.at[string(id)] = now
		}
	}
	if len(b.at) > b.pruneAt {
		maps.DeleteFunc(b.at, func(_ string, born time.Duration) bool { return now-born >= b.horizon })
		b.pruneAt = 2*len(b.at) + 1000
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
