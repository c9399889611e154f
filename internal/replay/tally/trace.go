package tally

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
)

// trace writes a CSV row for each request.
type trace struct{ rows *csv.Writer }

func newTrace(w io.Writer) *trace {
	t := &trace{csv.NewWriter(w)}
	t.row("strategy", "msg_type", "cl_ord_id", "outcome", "submitted_ns", "sent_ns", "arrived_ns")
	return t
}

func (t *trace) row(cells ...string) { _ = t.rows.Write(cells) } // flush reports the error

func (t *trace) flush() error {
	t.rows.Flush()
	return t.rows.Error()
}

func nanoseconds(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r\n") == 0 {
		return "'" + cell
	}
	return cell
}
