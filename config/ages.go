package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
)

// AgeWeights holds what a cancel or replace costs once its order has rested so long.
type AgeWeights map[Age]int

// Age is a Duration as the key of a table.
type Age struct{ Duration }

// At returns the weight at an age, where that of a new order is fresh.
func (w AgeWeights) At(age time.Duration, fresh int) int {
	for from, weight := range w {
		if age >= time.Duration(from.Duration) {
			fresh = min(fresh, weight)
		}
	}
	return fresh
}

// AgeHorizon returns the highest age at which a weight of these limits changes, or 0.
func AgeHorizon(limits []Limit) (horizon time.Duration) {
	for _, l := range limits {
		for _, weights := range l.WeightsByAge {
			for from := range weights {
				horizon = max(horizon, time.Duration(from.Duration))
			}
		}
	}
	return horizon
}

func (l *Limit) checkAges(t table) {
	for _, msgType := range sortedKeys(l.WeightsByAge) {
		key, weights := child("weights_by_age", string(msgType)), l.WeightsByAge[msgType]
		t.msgType(key, msgType)
		if len(l.Types) > 0 && !slices.Contains(l.Types, msgType) {
			t.fail(key, "this limit does not count that type: add it to types")
		}
		if msgType == fix.NewOrderSingle || msgType == fix.NewOrderList {
			t.fail(key, "a new order has no age: this is for cancels and replaces")
		}
		before := cmp.Or(l.Weights[msgType], 1)
		for _, from := range slices.SortedFunc(maps.Keys(weights), func(a, b Age) int { return cmp.Compare(a.Duration, b.Duration) }) {
			if from.Duration <= 0 || from.Duration > maxDuration || weights[from] < 0 || weights[from] > before {
				t.fail(key, `must give ages such as "5s", with weights that fall from the one in weights to no less than 0`)
				break
			}
			before = weights[from]
		}
	}
}
