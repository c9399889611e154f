package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteSummary writes the report for a terminal. The conclusions come last, where they stay in view.
func (r *Report) WriteSummary(w io.Writer) error {
	var text strings.Builder
	writeLines(&text, "", append([]string{r.title()}, r.setting()...))
	for _, t := range r.tables() {
		text.WriteString("\n")
		columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
		writeCells(columns, t.Head)
		for _, row := range t.Rows {
			writeCells(columns, row.Cells)
		}
		_ = columns.Flush() // a Builder cannot fail
		writeLines(&text, "  ", t.Legend)
	}
	text.WriteString("\n")
	writeLines(&text, "", slices.Concat(r.verdict(), r.findings(), r.advice()))
	writeLines(&text, "Note: ", r.Notes)
	_, err := io.WriteString(w, text.String())
	return err
}

func writeLines(w io.Writer, prefix string, lines []string) {
	for _, line := range lines {
		fmt.Fprintln(w, prefix+printable(line))
	}
}

func writeCells(w io.Writer, cells []string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = printable(cell)
	}
	fmt.Fprintln(w, strings.Join(shown, "\t"))
}
