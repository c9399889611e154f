package risk

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/internal/record"
)

const (
	// lapse is how long a price bounds price_band. An older one could lock a strategy out of a market
	// that has moved, since without orders there are no fills to bring a new one.
	lapse = time.Minute
	// mostSymbols bounds a venue's reference prices, and a strategy's symbols with a position or an order.
	mostSymbols = 100_000
	// longestID bounds a symbol, an OrderID or an ExecID that is kept.
	longestID = 256
)

// quote is a price, and where it comes from.
type quote struct {
	text   string
	at     time.Duration
	execID string // of its fill
	isWeak bool   // it was busted, or its time is unknown: it values orders, but bounds no band

	number decimal.Decimal // zero until a check has wanted it
}

// reference holds a symbol's reference price.
type reference struct {
	quote
	id     uint64 // of its record
	symbol string
	place  *list.Element
}

// price returns zero if there is no reference.
func (r *reference) price() decimal.Decimal {
	if r == nil {
		return decimal.Decimal{}
	}
	if r.number.IsZero() {
		r.number, _ = decimal.NewFromString(r.text) // it was checked when it came in
	}
	return r.number
}

func (r *reference) isFresh(now time.Duration) bool {
	return r != nil && !r.isWeak && now-r.at <= lapse
}

// prices holds a venue's reference prices. When it is full, the one that was set longest ago gives way.
type prices struct {
	bySymbol map[string]*reference
	byAge    list.List // of *reference
	lastID   uint64
	table    record.Table
	buf      record.Writer
}

// of returns a symbol's reference price, or nil.
func (p *prices) of(symbol string) *reference { return p.bySymbol[symbol] }

// note learns from a trade, and reports whether its symbol has a new price.
func (p *prices) note(t *orders.Trade, now time.Duration) bool {
	last := p.of(t.Symbol)
	next := quote{text: t.Price, at: now - t.Age, execID: t.ExecID}
	revisesLast := last != nil && t.RefID != "" && t.RefID == last.execID
	switch {
	case t.Kind == dialect.Fill && !t.IsCopy && t.Price != "" && (last == nil || next.at >= last.at):
	case t.Kind == dialect.Correct && revisesLast:
		next.at = last.at
	case t.Kind == dialect.Bust && revisesLast:
		next = last.quote
		next.isWeak = true
	case last == nil: // any price is better than none, to value the position by
		next.text = cmp.Or(t.Price, t.AvgPrice)
		next.isWeak = true
	default:
		return false
	}
	if next.text == "" {
		return false
	}
	p.set(t.Symbol, next)
	return true
}

func (p *prices) set(symbol string, q quote) {
	r := p.of(symbol)
	if r == nil {
		p.lastID++
		r = &reference{id: p.lastID, symbol: symbol}
		p.add(r)
	}
	r.quote = q
	p.byAge.MoveToBack(r.place)
	if record.Keeps(p.table) {
		p.buf = p.buf[:0].String(symbol).String(q.text).Int(int64(q.at)).String(q.execID).Bool(q.isWeak)
		p.table.Put(r.id, p.buf)
	}
	if p.byAge.Len() > mostSymbols {
		oldest := p.byAge.Remove(p.byAge.Front()).(*reference)
		delete(p.bySymbol, oldest.symbol)
		p.table.Delete(oldest.id)
	}
}

func (p *prices) add(r *reference) {
	r.place = p.byAge.PushBack(r)
	p.bySymbol[r.symbol] = r
}

func (p *prices) restore(table record.Table, in *record.Decoder) {
	p.table = table
	var all []*reference
	for id := range in.All(table) {
		r := &reference{id: id, symbol: in.Text()}
		r.quote = quote{text: readDecimal(in).String(), at: min(time.Duration(in.Int()), in.Now), execID: in.Text(), isWeak: in.Bool()}
		all = append(all, r)
		p.lastID = id
	}
	slices.SortStableFunc(all, func(a, b *reference) int { return cmp.Compare(a.at, b.at) })
	for _, r := range all {
		p.add(r)
	}
}

// readDecimal reads a stored number. A sum may be longer than a FIX field, but it never has an exponent,
// which could make any later comparison take minutes.
func readDecimal(in *record.Decoder) decimal.Decimal { return parseStored(in, in.Bytes()) }

func parseStored(in *record.Decoder, text []byte) decimal.Decimal {
	number, err := decimal.NewFromString(string(text))
	if !in.Require(err == nil && !slices.Contains(text, 'e') && !slices.Contains(text, 'E')) {
		return decimal.Zero
	}
	return number
}
