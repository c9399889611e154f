package recording

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Stats counts what the inputs held.
type Stats struct {
	Messages     int `json:"messages"`      // order messages, resends included
	Resends      int `json:"resends"`       // those among them with 43=Y or 97=Y
	Others       int `json:"others"`        // FIX messages and rows that are not order messages
	SkippedLines int `json:"skipped_lines"` // lines of other text
	Unreadable   int `json:"unreadable"`    // FIX messages left out: cut short, or without a type or a time
	BadLengths   int `json:"bad_lengths"`
	BadChecksums int `json:"bad_checksums"`
	OutOfOrder   int `json:"out_of_order"` // order messages timed before their session's previous one
}

// Notes tells what a reader of the results should know about the inputs, one phrase each.
func (r *Recording) Notes() []string {
	notes := slices.Concat(r.warnings, r.Stats.notes())
	if len(r.LeftOut) > 0 {
		notes = append(notes, "left out, being no order messages: "+ListCounts(r.LeftOut))
	}
	return notes
}

// notes describes the oddities among the counts, one phrase each.
func (s Stats) notes() []string {
	var notes []string
	note := func(what string, count int) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", what, count))
		}
	}
	note("resends among the order messages", s.Resends)
	note("order messages out of time order, now sorted", s.OutOfOrder)
	note("FIX messages with a wrong BodyLength(9)", s.BadLengths)
	note("FIX messages with a wrong or missing CheckSum(10)", s.BadChecksums)
	note("FIX messages left out, being cut short or without a type or a time", s.Unreadable)
	note("lines of other text skipped", s.SkippedLines)
	return notes
}

// ListCounts shows counts by type, as in "35=0 (74), 35=8 (1204)".
func ListCounts(byType map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byType)) {
		parts = append(parts, fmt.Sprintf("%s (%d)", name, byType[name]))
	}
	return strings.Join(parts, ", ")
}

// HasReports reports whether the inputs hold any ExecutionReport.
func (r *Recording) HasReports() bool { return r.LeftOut["35=8"] > 0 }
