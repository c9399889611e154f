package movein

import (
	"cmp"
	"errors"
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

	scanner        fixlog.Scanner
	orders         map[string]*lastWord // by the keys of keysOf
	reports, taken int
	others         map[string]bool // sessions that had reports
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
	hasCheckSums := false // some logs leave them all out
	_, err = r.scanner.Scan(text, func(found *fixlog.Message) error {
		hasCheckSums = hasCheckSums || found.Complete
		t := fix.Type(found.Peek(fixlog.MsgType))
		if t != fix.ExecutionReport && t != fix.NewOrderSingle {
			return nil
		}
		if hasCheckSums && !found.Complete {
			return errors.New("the message is cut short, and would give a wrong order: note which it is about, and delete it")
		}
		_ = m.Parse(found.Raw) // a log may have masked or mangled other fields
		goes := func(from, to string) bool { return m.Is(fix.SenderCompID, from) && m.Is(fix.TargetCompID, to) }
		switch {
		case t == fix.NewOrderSingle && goes(r.Firm, r.Venue):
			r.takeOrder(&m)
		case t == fix.ExecutionReport && goes(r.Venue, r.Firm):
			r.reports++
			r.take(&m)
		case t == fix.ExecutionReport:
			r.others[fmt.Sprintf("%.40q to %.40q", m.Get(fix.SenderCompID), m.Get(fix.TargetCompID))] = true
		}
		return nil
	})
	return err
}

// keysOf returns the IDs that a report names its order by. Some venues count OrderIDs for each symbol, and
// some give a replaced order a new one.
func keysOf(m *fix.Message) (keys []string) {
	if id := m.Get(fix.OrderID); len(id) > 0 && string(id) != fix.NoID {
		keys = append(keys, fmt.Sprintf("37 %s %s", m.Get(fix.Symbol), id))
	}
	for _, tag := range []fix.Tag{fix.OrigClOrdID, fix.ClOrdID} {
		if id := m.Get(tag); len(id) > 0 {
			keys = append(keys, "11 "+string(id))
		}
	}
	return keys
}

// takeOrder counts an order as pending from when it was sent, since the log may end before its answer.
func (r *Resting) takeOrder(order *fix.Message) {
	id := string(order.Get(fix.ClOrdID))
	if r.orders["11 "+id] != nil || order.IsResent() {
		return
	}
	var pending fix.Message
	_ = pending.Parse(append(fix.Builder(nil).Start(fix.ExecutionReport).Char(fix.OrdStatus, pendingNew), order.Body()...))
	r.take(&pending)
}

const pendingNew = 'A'

func (r *Resting) take(m *fix.Message) {
	const over, pending, rejected = "2348C", "6E", '8' // values of OrdStatus(39)
	r.taken++
	status := m.Char(fix.OrdStatus)
	keys := keysOf(m)
	var known *lastWord
	for _, key := range keys {
		known = cmp.Or(known, r.orders[key])
	}
	// A reject that names a live order refuses a duplicate or a replace. A resend may be older than what is known.
	if known != nil && (status == rejected || strings.IndexByte(pending, status) >= 0 || m.IsResent() && strings.IndexByte(over, status) < 0) {
		isPendingNew := string(fix.Find(known.bare, fix.OrdStatus)) == string(pendingNew)
		if !isPendingNew {
			return
		}
	}
	word := &lastWord{number: r.taken, keys: keys}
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
