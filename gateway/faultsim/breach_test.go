package faultsim

import (
	"fmt"
	"slices"
	"sort"
)

const breach finding = "breach"

// heaviest is the most that one message takes from a window.
const heaviest = 2

// breachChecker counts messages as they arrive at the venue. A window that holds too many is the fault of
// those that the gateway decided on last, which need not be the last to arrive if sessions share it.
var breachChecker = part{
	events: []event{"cancels past assumed use", "messages that emptied a bucket"},
	add: func(w *world) {
		var arrivals []*message
		w.onArrival.add(func(m *message) {
			arrivals = append(arrivals, m)
			w.checkLimits(m, arrivals)
			for _, later := range w.messages[m.number+1:] {
				if later.arrivedAt != never {
					w.checkLimits(later, arrivals)
				}
			}
		})
	},
}

// checkLimits holds a message to the limits under which it was sent, in the windows that end now. Only a cancel
// or a session message may exceed one, and only by messages that the gateway could not know of.
func (w *world) checkLimits(m *message, arrivals []*message) {
	for _, r := range m.rules {
		for _, symbol := range slices.Compact(slices.Clone(m.symbols)) {
			if r.slots(m, symbol) == 0 {
				continue
			}
			all, knowable := w.count(r, m, symbol, arrivals)
			switch {
			case all == r.Max && r.IsBucket():
				w.counts["messages that emptied a bucket"]++
			case all <= r.Max:
			case knowable <= r.Max && (m.isCancel() || m.Type().IsSession()):
				w.counts["cancels past assumed use"]++
			default:
				w.fail(breach, fmt.Sprintf("%v makes %d under %v, of which the gateway knew %d", m, all, r, knowable))
			}
		}
	}
}

// count returns the slots that are taken with m, and how many of them the gateway could know of. Where that is
// surely within the limit, it may return less.
func (w *world) count(r *rule, m *message, symbol string, arrivals []*message) (all, knowable int) {
	if !r.IsBucket() {
		first := sort.Search(len(arrivals), func(i int) bool { return arrivals[i].arrivedAt > w.now-r.per() })
		if m.arrivedAt <= w.now-r.per() || len(arrivals[first:])*heaviest <= r.Max {
			return 0, 0
		}
		return r.countUpTo(m, symbol, arrivals[first:])
	}
	if r.isPace() {
		arrivals = slices.DeleteFunc(slices.Clone(w.messages), func(m *message) bool { return m.arrivedAt == never })
	}
	all = r.peakWith(m, symbol, arrivals, func(*message) bool { return true })
	if all <= r.Max {
		return all, all
	}
	return all, r.peakWith(m, symbol, arrivals, func(earlier *message) bool { return !r.isHidden(earlier, m) })
}

// countUpTo adds up the slots of m and of those in a window that were sent before it.
func (r *rule) countUpTo(m *message, symbol string, window []*message) (all, knowable int) {
	for _, earlier := range window {
		if earlier.number > m.number {
			continue
		}
		slots := r.slots(earlier, symbol)
		all += slots
		if !r.isHidden(earlier, m) {
			knowable += slots
		}
	}
	return all, knowable
}

// isHidden reports whether the gateway, as it sent m, could not know that an earlier message counts: a power
// cut had wiped that out, another session had left it unproved for longer than the window (in a bucket, for about a
// second), it is a session message from before any limit counted those, or the venue has asked for it again.
func (r *rule) isHidden(earlier, m *message) bool {
	knownFor := r.per()
	if r.IsBucket() {
		knownFor = silentAfter
	}
	isLeftUnproved := earlier.venue != m.venue && earlier.provedAt >= m.sentAt && earlier.sentAt+knownFor <= m.sentAt
	return earlier.forgottenFrom <= m.number || isLeftUnproved || earlier.isUnrecorded() || earlier.mayBeMissed(r)
}
