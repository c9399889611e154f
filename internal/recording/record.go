package recording

import (
	"encoding/binary"
	"fmt"

	"github.com/sluice/sluice/internal/recording/table"
)

// record is what the spool holds of a message or a row.
type record struct {
	time      Time
	direction uint16
	msgType   *messageType
	kind      kind
	orders    int // in a list
	payload   []byte
}

// kind says what a record stands for and how its payload is laid out.
type kind uint8

const (
	logged          kind = iota // a bare FIX message
	resend                      // a bare FIX message under Options.AsSent, or else no payload
	request                     // a row: a new order, a replace or a cancel
	reduction                   // a row: a replace that lowers the order's quantity by the row's
	fill                        // a row: a trade of the row's quantity
	finish                      // a row: the order is over
	acknowledgement             // a row: the venue has given the order an OrderID, which is in origID
)

// isMessage reports whether k was sent to the venue. The other kinds only tell which orders are open.
func (k kind) isMessage() bool { return k < fill }

const recordHeadSize = 7

// head returns all that the spool keeps of r besides its time and payload.
func (r *record) head() (b [recordHeadSize]byte) {
	const maxOrders = 1<<16 - 1
	binary.LittleEndian.PutUint16(b[0:], r.direction)
	binary.LittleEndian.PutUint16(b[2:], r.msgType.index)
	binary.LittleEndian.PutUint16(b[4:], uint16(min(r.orders, maxOrders)))
	b[6] = byte(r.kind)
	return b
}

// decode fills r from the spool's data.
func (r *record) decode(data []byte, types []*messageType) {
	r.direction = binary.LittleEndian.Uint16(data)
	r.msgType = types[binary.LittleEndian.Uint16(data[2:])]
	r.orders = int(binary.LittleEndian.Uint16(data[4:]))
	r.kind = kind(data[6])
	r.payload = data[recordHeadSize:]
}

var errLongCell = fmt.Errorf("a value is longer than %d bytes", table.MaxCell)

func cellsOf(r *table.Row) [6]*[]byte {
	return [...]*[]byte{&r.ID, &r.OrigID, &r.Symbol, &r.Side, &r.Quantity, &r.Price}
}

func appendRow(b []byte, r *table.Row) ([]byte, error) {
	for _, cell := range cellsOf(r) {
		if len(*cell) > table.MaxCell {
			return b, errLongCell
		}
		b = append(b, byte(len(*cell)))
		b = append(b, *cell...)
	}
	return b, nil
}

func decodeRow(b []byte, r *table.Row) {
	for _, cell := range cellsOf(r) {
		end := 1 + int(b[0])
		*cell = b[1:end]
		b = b[end:]
	}
}
