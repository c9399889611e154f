package movein

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/recording/fixlog"
)

// Resting finds, in the logs of a venue session, the orders that had not ended when the logs did. The zero
// value is ready.
type Resting struct {
	// Venue and Firm are the two CompIDs. The reports of other sessions are passed over.
	Venue, Firm string

	scanner fixlog.Scanner
	orders  map[string]*lastWord // by the keys of keysOf
	reports int
	others  map[string]bool // sessions that had reports
}

// lastWord is the latest ExecutionReport of an order.
type lastWord struct {
	number int
	bare   []byte
	keys   []string
}

// Read takes the next log, in order of time.
func (r *Resting) Read(log io.Reader) error {
	if r.orders == nil {
		r.orders = map[string]*lastWord{}
		r.others = map[string]bool{}
	}
	text, err := recording.Decode(log)
	if err != nil {
		return err
	}
	var m fix.Message
	_, err = r.scanner.Scan(text, func(found *fixlog.Message) error {
		if string(found.Peek("\x0135=")) != string(fix.ExecutionReport) {
			return nil
		}
		_ = m.Parse(found.Raw) // a log may have masked or mangled other fields
		if m.Is(fix.SenderCompID, r.Venue) && m.Is(fix.TargetCompID, r.Firm) {
			r.take(&m)
		} else {
			r.others[fmt.Sprintf("%.40q to %.40q", m.Get(fix.SenderCompID), m.Get(fix.TargetCompID))] = true
		}
		return nil
	})
	return err
}

// keysOf returns the IDs that a report names its order by. Some venues count OrderIDs for each symbol, and
// some give a replaced order a new one.
func keysOf(m *fix.Message) (keys []string) {
	if id := m.Get(fix.OrderID); len(id) > 0 && string(id) != "NONE" {
		keys = append(keys, fmt.Sprintf("37 %s %s", m.Get(fix.Symbol), id))
	}
	for _, tag := range []fix.Tag{fix.OrigClOrdID, fix.ClOrdID} {
		if id := m.Get(tag); len(id) > 0 {
			keys = append(keys, "11 "+string(id))
		}
	}
	return keys
}

func (r *Resting) take(m *fix.Message) {
	const over, pending, rejected = "2348C", "6E", '8' // values of OrdStatus(39)
	r.reports++
	status := m.Char(fix.OrdStatus)
	keys := keysOf(m)
	var known *lastWord
	for _, key := range keys {
		known = cmp.Or(known, r.orders[key])
	}
	// A reject that names a live order refuses a duplicate or a replace. A resend may be older than what is known.
	if known != nil && (status == rejected || strings.IndexByte(pending, status) >= 0 || m.IsResent() && strings.IndexByte(over, status) < 0) {
		isPendingNew := string(fix.Find(known.bare, fix.OrdStatus)) == "A"
		if !isPendingNew {
			return
		}
	}
	word := &lastWord{number: r.reports, keys: keys}
	if known != nil {
		word.number = known.number
		for _, key := range known.keys {
			delete(r.orders, key)
		}
	}
	if strings.IndexByte(over, status) >= 0 {
		return
	}
	word.bare = m.AppendBare(nil)
	for _, key := range keys {
		r.orders[key] = word
	}
}

// Reports returns the last ExecutionReport of each such order, oldest order first.
func (r *Resting) Reports() (reports [][]byte, err error) {
	if r.reports == 0 && len(r.others) > 0 {
		return nil, fmt.Errorf("no ExecutionReport goes from %q to %q, as this venue's do; there are some from %s",
			r.Venue, r.Firm, strings.Join(slices.Sorted(maps.Keys(r.others)), ", from "))
	}
	if r.reports == 0 {
		return nil, fmt.Errorf("there is no ExecutionReport: give the log of what %q sent", r.Venue)
	}
	words := slices.SortedFunc(maps.Values(r.orders), func(a, b *lastWord) int { return cmp.Compare(a.number, b.number) })
	for _, word := range slices.Compact(words) {
		reports = append(reports, word.bare)
	}
	return reports, nil
}
