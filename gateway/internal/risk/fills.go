package risk

import (
	"cmp"
	"hash/maphash"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/deque"
	"github.com/sluice/sluice/internal/intmap"
)

// tally is how much of one order has been filled. It is measured in two ways, and the larger holds:
// the sum misses fills that the venue never resends, and CumQty(14) starts again at venues that count a
// replaced order from zero. Neither counts a fill twice, however late or often it comes.
type tally struct {
	summed   decimal.Decimal // of the fills, each ExecID once
	reported decimal.Decimal // the highest CumQty since the last bust or correction

	name
	revised   bool // there has been a bust or correction
	direction dialect.Direction
	key       orders.Key // or 0

	first, last uint64        // of its entries in the ledger
	at          time.Duration // of the last
}

// name is how the venue knows an order. Some venues count OrderIDs for each symbol.
type name struct{ symbol, orderID string }

var seed = maphash.MakeSeed()

func (n name) hash() uint64 {
	return 3*maphash.String(seed, n.symbol) + maphash.String(seed, n.orderID)
}

func (o *tally) filled() decimal.Decimal { return decimal.Max(o.summed, o.reported) }

// execution names a fill, a bust or a correction. An ExecID alone may come again on another day.
type execution struct {
	of *tally
	id string
}

type entry struct {
	execution
	qty decimal.Decimal // that the execution now stands for
}

// ledger turns a strategy's reports into changes of its positions. It remembers the latest of them.
type ledger struct {
	entries      deque.Deque[entry]
	most         int
	byKey        intmap.Map[orders.Key, *tally]
	byName       intmap.Map[uint64, *tally] // by its hash
	executions   map[execution]uint64       // the latest entry of each, unless that is its tally's last
	hasRevisions bool                       // there has been a bust or a correction
	table        record.Table
	buf          record.Writer
}

func newLedger(most int) ledger {
	l := ledger{most: most, executions: map[execution]uint64{}, table: record.Discard{}}
	l.entries.StartAt(1) // so that a tally's first is 0 until it is entered
	return l
}

// count returns the order that a trade is of, and how much more of it is now filled.
func (l *ledger) count(t *orders.Trade, now time.Duration) (o *tally, more decimal.Decimal) {
	o = l.tallyOf(t)
	if o.direction == dialect.NoDirection || o.symbol == "" {
		l.unlist(o)
		return o, decimal.Zero
	}
	before := o.filled()
	switch {
	case l.isRepeat(o, t):
		return o, decimal.Zero
	case t.Kind == dialect.Bust, t.Kind == dialect.Correct, t.Kind == dialect.Audit && t.CumQty.Decimal.LessThan(before):
		l.revise(o, t, now)
	case o.mayBeOutdated(t):
	case t.IsImplied && o.revised: // a venue may go on calling an order filled after a bust
	case t.Kind == dialect.Fill:
		o.add(t)
		l.enter(o, t.ExecID, t.Qty, now)
	case t.CumQty.Decimal.GreaterThan(o.reported) || o.first == 0:
		o.reported = decimal.Max(o.reported, t.CumQty.Decimal)
		l.enter(o, "", decimal.Zero, now)
	}
	return o, difference(o.filled(), before)
}

// isRepeat reports whether an execution has been counted. A fill that shows more to be filled is a new one,
// though the venue has used its ExecID before. After a bust or correction an old fill shows more too.
func (l *ledger) isRepeat(o *tally, t *orders.Trade) bool {
	isKnown := l.entryOf(o, t.ExecID) != nil
	switch {
	case t.Kind == dialect.Bust && t.IsResent && l.isBusted(o, t.RefID): // a copy may have a new ExecID
		return true
	case !isKnown || t.ExecID == t.RefID:
		return false
	case t.Kind != dialect.Fill || !t.CumQty.Decimal.GreaterThan(o.filled()):
		return true
	default:
		return o.revised && (t.IsResent || l.isBusted(o, t.ExecID) || !o.carriesOn(t))
	}
}

func (l *ledger) isBusted(o *tally, execID string) bool {
	e := l.entryOf(o, execID)
	return e != nil && e.qty.IsZero()
}

// entryOf returns the latest entry of an execution, or nil. Most orders have only one, and need no index.
func (l *ledger) entryOf(o *tally, execID string) *entry {
	last := l.lastOf(o)
	switch {
	case last == nil || execID == "":
		return nil
	case last.id == execID:
		return last
	}
	if number, isKnown := l.executions[execution{o, execID}]; isKnown {
		return l.entries.At(number)
	}
	return nil
}

// lastOf returns a tally's last entry, if it has one that is remembered.
func (l *ledger) lastOf(o *tally) *entry {
	if o.last < l.entries.First() {
		return nil
	}
	return l.entries.At(o.last)
}

// isOutdated reports whether a trade is a bust or correction that has been counted, or a fill from before one.
func (l *ledger) isOutdated(t *orders.Trade) bool {
	o := l.find(t)
	return o != nil && o.revised && (l.isRepeat(o, t) || t.Kind == dialect.Fill && o.mayBeOutdated(t))
}

// carriesOn reports whether a fill starts from the present quantity.
func (o *tally) carriesOn(t *orders.Trade) bool { return t.CumQty.Decimal.Sub(t.Qty).Equal(o.filled()) }

// mayBeOutdated reports whether a copy may be from before a bust or correction, whose CumQty has counted
// it then. A fill that carries on from the present quantity is taken to be later.
func (o *tally) mayBeOutdated(t *orders.Trade) bool {
	return t.IsCopy && o.revised && t.CumQty.Valid && !o.carriesOn(t)
}

// add takes a fill whose ExecID is not known.
func (o *tally) add(t *orders.Trade) {
	mayBeCounted := t.IsCopy || t.ExecID == ""
	if !mayBeCounted || !t.CumQty.Valid {
		o.summed = sum(o.summed, t.Qty)
	}
	o.reported = decimal.Max(o.reported, t.CumQty.Decimal)
}

// revise takes a bust or a correction, or an audit which shows that one was lost.
func (l *ledger) revise(o *tally, t *orders.Trade, now time.Duration) {
	var stands, change decimal.Decimal
	revised := l.entryOf(o, t.RefID)
	isKnown := revised != nil
	if isKnown {
		stands = revised.qty
	} else if t.Kind == dialect.Correct || !t.CumQty.Valid {
		stands = t.Qty
	}
	switch {
	case t.Kind == dialect.Bust:
		change = stands.Neg()
	case isKnown && !t.Qty.IsZero():
		change = t.Qty.Sub(stands)
	}
	o.summed = o.summed.Add(change)
	o.reported = o.reported.Add(change)
	if t.CumQty.Valid {
		o.reported = t.CumQty.Decimal
	}
	if t.CumQty.Valid && !isKnown {
		o.summed = decimal.Min(o.summed, o.reported)
	}
	o.revised = true
	l.hasRevisions = true
	// A later revision may name either ExecID, and the fill itself must not count if it comes late.
	l.enter(o, t.RefID, stands.Add(change), now)
	l.enter(o, t.ExecID, stands.Add(change), now)
}

// find returns the tally of a trade's order, or nil.
func (l *ledger) find(t *orders.Trade) *tally {
	o := l.byKey.Get(t.Key)
	if o == nil || o.at < t.Since {
		o = l.byName.Get(name{t.Symbol, t.OrderID}.hash())
	}
	if o == nil || o.at < t.Since {
		return nil
	}
	return o
}

// tallyOf finds the tally of a trade's order, or starts one.
func (l *ledger) tallyOf(t *orders.Trade) *tally {
	o := l.find(t)
	if o == nil {
		filled := filledBefore(t)
		o = &tally{summed: filled, reported: filled, name: name{symbol: t.Symbol}, direction: t.Direction}
	}
	if t.IsHeld && o.key != t.Key || t.OrderID != "" && o.orderID != t.OrderID {
		l.rename(o, t)
	}
	return o
}

// rename has a tally found by its order's latest IDs.
func (l *ledger) rename(o *tally, t *orders.Trade) {
	l.unlist(o)
	if t.IsHeld {
		o.key = t.Key
	}
	o.orderID = cmp.Or(t.OrderID, o.orderID)
	l.list(o)
}

// filledBefore returns how much of an order without a tally is in the position already, or is none of
// the gateway's business: it was filled before the order's strategy traded through the gateway.
func filledBefore(t *orders.Trade) decimal.Decimal {
	switch {
	case t.IsHeld && !t.MayLag:
		return dialect.Amount([]byte(t.Filled)).Abs()
	case t.Kind == dialect.Fill:
		return decimal.Max(t.CumQty.Decimal.Sub(t.Qty), decimal.Zero)
	case t.Kind == dialect.Bust:
		return t.CumQty.Decimal.Add(t.Qty)
	default:
		return t.CumQty.Decimal
	}
}

func (l *ledger) list(o *tally) {
	if o.key != 0 {
		l.byKey.Put(o.key, o)
	}
	if o.orderID != "" {
		l.byName.Put(o.hash(), o)
	}
}

func (l *ledger) unlist(o *tally) {
	if l.byKey.Get(o.key) == o {
		l.byKey.Delete(o.key)
	}
	if hash := o.hash(); l.byName.Get(hash) == o {
		l.byName.Delete(hash)
	}
}

// enter remembers an execution, if it has an ID, and stores the tally as it now stands.
func (l *ledger) enter(o *tally, execID string, qty decimal.Decimal, now time.Duration) {
	number := l.entries.End()
	o.first = cmp.Or(o.first, number)
	o.at = now
	l.push(entry{execution{o, execID}, qty})
	if record.Keeps(l.table) {
		var spelled speller
		l.buf = l.buf[:0].Int(int64(o.first)).String(o.symbol).String(o.orderID).Int(int64(o.key)).
			Bool(o.direction == dialect.Sell).String(spelled.of(o.summed)).String(spelled.of(o.reported)).Bool(o.revised).
			Int(int64(now)).String(execID).String(spelled.of(qty))
		l.table.Put(number, l.buf)
	}
	l.forgetOldest()
}

// speller spells or reads a number once where it comes several times in a row, as it does in an order's first fill.
type speller struct {
	number decimal.Decimal
	text   string
}

func (s *speller) of(number decimal.Decimal) string {
	if s.text == "" || !number.Equal(s.number) {
		*s = speller{number, number.String()}
	}
	return s.text
}

func (s *speller) read(in *record.Decoder) decimal.Decimal {
	if text := in.Bytes(); s.text == "" || string(text) != s.text {
		*s = speller{parseStored(in, text), string(text)}
	}
	return s.number
}

func (l *ledger) push(e entry) {
	if before := l.lastOf(e.of); before != nil && before.id != "" {
		l.executions[before.execution] = e.of.last
	}
	e.of.last = l.entries.End()
	l.entries.Push(e)
	l.list(e.of)
}

func (l *ledger) forgetOldest() {
	for l.entries.Len() > l.most {
		number := l.entries.First()
		e := l.entries.Pop()
		if e.of.last == number {
			l.unlist(e.of)
		} else if l.executions[e.execution] == number {
			delete(l.executions, e.execution)
		}
		l.table.Trim(number + 1)
	}
}

// filledOf returns how much of an order that is held has been filled, if that is remembered.
func (l *ledger) filledOf(key orders.Key) (filled decimal.Decimal, ok bool) {
	if o := l.byKey.Get(key); o != nil {
		return o.filled(), true
	}
	return filled, false
}

func (l *ledger) restore(table record.Table, in *record.Decoder) {
	l.table = table
	var tallies intmap.Map[uint64, *tally]
	var spelled speller
	stored := 0
	for range table.All() {
		stored++
	}
	tallies.Reserve(stored)
	l.byKey.Reserve(stored)
	l.byName.Reserve(stored)
	for number := range in.All(table) {
		record.Continues(in, &l.entries, number)
		first := uint64(in.Int())
		o := tallies.Get(first)
		if o == nil {
			o = new(tally)
			tallies.Put(first, o)
		} else {
			l.unlist(o)
		}
		*o = tally{first: first, last: o.last, name: name{in.Text(), in.Text()}, key: orders.Key(in.Int()), direction: dialect.Buy}
		if in.Bool() {
			o.direction = dialect.Sell
		}
		o.summed = spelled.read(in)
		o.reported = spelled.read(in)
		o.revised = in.Bool()
		l.hasRevisions = l.hasRevisions || o.revised
		o.at = in.Past()
		l.push(entry{execution{o, in.Text()}, spelled.read(in)})
	}
}
