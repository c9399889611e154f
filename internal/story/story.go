// Package story tells what happened to one order, from the gateway's message logs.
package story

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// Event is one message about the order.
type Event struct {
	At       time.Time
	From, To string
	Message  *fix.Message
	// Waited is how long a request that left had been in the gateway, if its arrival is logged.
	Waited time.Duration
	// HeldBy names the limit that last held it up.
	HeldBy string
}

const gateway = "gateway"

// Read returns, in order of time, the messages about the order that has or had the given ClOrdID. dir
// holds the message logs.
func Read(dir string, strategy *config.Strategy, clOrdID string) ([]Event, error) {
	near := leg{dir: dir, role: "strategy", peer: strategy.Name, requestsComeIn: true}
	far := leg{dir: dir, role: "venue", peer: strategy.Venue}
	// Each leg may know IDs that the other lacks: of a request that was sent by hand, or that never left.
	ownIDs := ids{clOrdID: true}
	var arrived, left []Event
	for known := 0; known < len(ownIDs); {
		venueIDs := ids{}
		for id := range ownIDs {
			venueIDs[strategy.IDPrefix+id] = true
		}
		var err error
		if left, err = far.trace(venueIDs); err != nil {
			return nil, err
		}
		for id := range venueIDs {
			ownIDs[strings.TrimPrefix(id, strategy.IDPrefix)] = true
		}
		known = len(ownIDs)
		if arrived, err = near.trace(ownIDs); err != nil {
			return nil, err
		}
	}
	events := slices.Concat(arrived, left)
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	timeWaits(events, strategy)
	return events, nil
}

// timeWaits pairs each request that left with its arrival.
func timeWaits(events []Event, strategy *config.Strategy) {
	key := func(prefix string, m *fix.Message) string {
		return fmt.Sprintf("%s %s%s", m.Type(), prefix, m.Get(fix.ClOrdID))
	}
	arrivals := map[string]time.Time{}
	for i := range events {
		switch e := &events[i]; {
		case e.From == strategy.Name && e.To == gateway && !e.Message.IsResent():
			arrivals[key(strategy.IDPrefix, e.Message)] = e.At
		case e.From == gateway && e.To == strategy.Venue:
			if at, ok := arrivals[key("", e.Message)]; ok {
				e.Waited = e.At.Sub(at)
			}
		}
	}
}
