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
	// mostEarlier is how many prices are kept to fall back on, since a wrong price is the usual reason for a bust.
	mostEarlier = 4
)

// quote is a price, and where it comes from.
type quote struct {
	text   string
	at     time.Duration
	execID string // of its fill
	isWeak bool   // it follows a bust, or its time is unknown: it values orders, but bounds no band

	number decimal.Decimal // zero until a check has wanted it
}

// earlierPrice is one that a later price has replaced.
type earlierPrice struct{ text, execID string }

// reference holds a symbol's reference price.
type reference struct {
	quote
	earlier []earlierPrice // oldest first
	id      uint64         // of its record
	symbol  string
	place   *list.Element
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

// makeWay keeps the price, if there is one, as a new fill is about to replace it.
func (r *reference) makeWay() {
	if r == nil {
		return
	}
	if len(r.earlier) == mostEarlier {
		r.earlier = slices.Delete(r.earlier, 0, 1)
	}
	r.earlier = append(r.earlier, earlierPrice{r.text, r.execID})
}

// fallBack returns the price that holds once the last fill is busted. With no earlier one, that fill's is better than none.
func (r *reference) fallBack() quote {
	q := quote{text: r.text, at: r.at, execID: r.execID, isWeak: true}
	if last := len(r.earlier) - 1; last >= 0 {
		q.text = r.earlier[last].text
		q.execID = r.earlier[last].execID
		r.earlier = r.earlier[:last]
	}
	return q
}

// forget drops the earlier price of a fill, and reports whether it had one.
func (r *reference) forget(execID string) bool {
	if r == nil || execID == "" {
		return false
	}
	had := len(r.earlier)
	r.earlier = slices.DeleteFunc(r.earlier, func(e earlierPrice) bool { return e.execID == execID })
	return len(r.earlier) < had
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
		last.makeWay()
	case t.Kind == dialect.Correct && revisesLast:
		next.at = last.at
	case t.Kind == dialect.Bust && revisesLast:
		next = last.fallBack()
	case (t.Kind == dialect.Bust || t.Kind == dialect.Correct) && last.forget(t.RefID):
		next = last.quote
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
		for _, e := range r.earlier {
			p.buf = p.buf.String(e.text).String(e.execID)
		}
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
		for len(r.earlier) < mostEarlier && in.More() {
			r.earlier = append(r.earlier, earlierPrice{readDecimal(in).String(), in.Text()})
		}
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
