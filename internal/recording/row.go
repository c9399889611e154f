package recording

import "errors"

// row is an order message from a source that does not speak FIX. What it leaves empty comes from
// the order that it names.
type row struct {
	id, origID, symbol, side, quantity, price []byte
}

// maxCell is the longest value that a row can hold.
const maxCell = 255

var errLongCell = errors.New("a value is longer than 255 bytes")

func (r *row) cells() [6]*[]byte {
	return [...]*[]byte{&r.id, &r.origID, &r.symbol, &r.side, &r.quantity, &r.price}
}

func (r *row) appendTo(b []byte) ([]byte, error) {
	for _, cell := range r.cells() {
		if len(*cell) > maxCell {
			return b, errLongCell
		}
		b = append(append(b, byte(len(*cell))), *cell...)
	}
	return b, nil
}

func (r *row) decode(b []byte) {
	for _, cell := range r.cells() {
		end := 1 + int(b[0])
		*cell, b = b[1:end], b[end:]
	}
}

// The values of Side(54), and the price that marks a market order.
var (
	buy, sell, sellShort = []byte("1"), []byte("2"), []byte("5")
	atMarket             = []byte("market")
)
