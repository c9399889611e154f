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

// reference is a symbol's reference price.
type reference struct {
	id     uint64 // of its record
	symbol string
	price  decimal.Decimal
	at     time.Duration
	execID string // of the fill that it comes from
	isWeak bool   // it was busted, or its time is unknown: it values orders, but bounds no band
}

func (r *reference) isFresh(now time.Duration) bool {
	return r != nil && !r.isWeak && now-r.at <= lapse
}

// prices holds a venue's reference prices. When it is full, the one that was set longest ago gives way.
type prices struct {
	bySymbol map[string]*list.Element
	byAge    list.List // of *reference
	lastID   uint64
	table    record.Table
	buf      record.Writer
}

// of returns a symbol's reference price, or nil.
func (p *prices) of(symbol string) *reference {
	if e := p.bySymbol[symbol]; e != nil {
		return e.Value.(*reference)
	}
	return nil
}

// note learns from a trade, and reports whether its symbol has a new price.
func (p *prices) note(t *orders.Trade, now time.Duration) bool {
	last := p.of(t.Symbol)
	next := reference{symbol: t.Symbol, price: t.Price, at: now - t.Age, execID: t.ExecID}
	revisesLast := last != nil && t.RefID != "" && t.RefID == last.execID
	switch {
	case t.Kind == dialect.Fill && !t.IsCopy && !t.Price.IsZero() && (last == nil || next.at >= last.at):
	case t.Kind == dialect.Correct && revisesLast:
		next.at = last.at
	case t.Kind == dialect.Bust && revisesLast:
		next = *last
		next.isWeak = true
	case last == nil && t.Price.IsZero(): // any price is better than none, to value the position by
		next.price = t.AvgPrice
		next.isWeak = true
	case last == nil:
		next.isWeak = true
	default:
		return false
	}
	if next.price.IsZero() {
		return false
	}
	p.set(next)
	return true
}

func (p *prices) set(r reference) {
	if e := p.bySymbol[r.symbol]; e != nil {
		r.id = p.byAge.Remove(e).(*reference).id
	} else {
		p.lastID++
		r.id = p.lastID
	}
	p.bySymbol[r.symbol] = p.byAge.PushBack(&r)
	if record.Keeps(p.table) {
		p.buf = p.buf[:0].String(r.symbol).String(r.price.String()).Int(int64(r.at)).String(r.execID).Bool(r.isWeak)
		p.table.Put(r.id, p.buf)
	}
	if p.byAge.Len() > mostSymbols {
		oldest := p.byAge.Remove(p.byAge.Front()).(*reference)
		delete(p.bySymbol, oldest.symbol)
		p.table.Delete(oldest.id)
	}
}

func (p *prices) restore(table record.Table, in *record.Decoder) {
	p.table = table
	var all []*reference
	for id := range in.All(table) {
		all = append(all, &reference{id, in.Text(), readDecimal(in), min(time.Duration(in.Int()), in.Now), in.Text(), in.Bool()})
		p.lastID = id
	}
	slices.SortStableFunc(all, func(a, b *reference) int { return cmp.Compare(a.at, b.at) })
	for _, r := range all {
		p.bySymbol[r.symbol] = p.byAge.PushBack(r)
	}
}

// readDecimal reads a stored number. A sum may be longer than a FIX field, but it never has an exponent,
// which could make any later comparison take minutes.
func readDecimal(in *record.Decoder) decimal.Decimal {
	text := in.Bytes()
	number, err := decimal.NewFromString(string(text))
	if !in.Require(err == nil && !slices.Contains(text, 'e') && !slices.Contains(text, 'E')) {
		return decimal.Zero
	}
	return number
}
