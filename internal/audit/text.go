package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/recording"
)

const terms = `A breach is a message that found a limit's window already full. The peak is the most that any
window held, and "over" is how many a window held beyond the limit.
`

// String is the report as a terminal shows it.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Input:    %s\n", shortList(r.Inputs))
	fmt.Fprintf(&b, "Settings: %s\n", r.flags())
	fmt.Fprintf(&b, "Times:    %s\n", r.zone())
	fmt.Fprintf(&b, "Verdict:  %s\n", r.Verdict())
	if len(r.Sessions) > 0 {
		fmt.Fprintf(&b, "\n%s", terms)
	}
	for i := range r.Sessions {
		r.Sessions[i].write(&b)
	}
	if len(r.Notes) > 0 {
		fmt.Fprintf(&b, "\nIn the input:\n  %s\n", strings.Join(r.Notes, "\n  "))
	}
	return b.String()
}

// Verdict is the result in one line.
func (r *Report) Verdict() string {
	if len(r.Sessions) == 0 {
		return "nothing to count: the input holds no order messages"
	}
	counted := 0
	for i := range r.Sessions {
		counted += r.Sessions[i].counted()
	}
	verdict := breaches(r.Breaches()) + " in " + plural(counted, "message", "messages")
	if r.Input.Unreadable > 0 {
		verdict += fmt.Sprintf("; %d more could not be read", r.Input.Unreadable)
	}
	return verdict
}

// flags gives the settings that bear on the counts, as they are typed.
func (r *Report) flags() string {
	flags := "--limit " + strings.Join(r.Settings.Limits, " --limit ")
	if r.Settings.Config != "" {
		flags = "--config " + r.Settings.Config
	}
	if r.Settings.Combine {
		flags += " --combine"
	}
	if r.Settings.LogTime {
		flags += " --log-time"
	}
	if r.Settings.DateOrder != "" {
		flags += " --date-order " + r.Settings.DateOrder
	}
	if slices.ContainsFunc(recording.Generators(), func(name string) bool { return slices.Contains(r.Inputs, name) }) {
		flags += fmt.Sprintf(" --seed %d", r.Settings.Seed)
	}
	return flags
}

func (r *Report) zone() string {
	if r.TimeZone == "UTC" {
		return r.TimeZone
	}
	return r.TimeZone + " (not every time names its zone)"
}

func (s *Session) write(b *strings.Builder) {
	fmt.Fprintf(b, "\n%s -> %s: %s", s.Sender, s.Target, plural(s.Messages, "order message", "order messages"))
	if s.OtherRequests > 0 {
		fmt.Fprintf(b, " and %s", plural(s.OtherRequests, "other request", "other requests"))
	}
	fmt.Fprintf(b, ", %s to %s\n", s.First, s.Last)
	fmt.Fprintf(b, "  counted: %s\n", recording.ListCounts(s.Types))
	unit := "messages"
	if s.Venue != "" {
		unit = "slots"
		fmt.Fprintf(b, "  under the limits of venue %s\n", s.Venue)
	}
	for i := range s.Limits {
		s.Limits[i].write(b, s.counted(), unit)
	}
}

func (l *Limit) write(b *strings.Builder, messages int, unit string) {
	kind := "limit"
	if l.Announced {
		kind = "announced limit"
	}
	fmt.Fprintf(b, "  %s %s: peak %d, %s", kind, l.Limit, l.Peak, breaches(l.Breaches))
	if l.Breaches > 0 {
		fmt.Fprintf(b, " (%s), the first at %s", share(l.Breaches, messages), l.FirstBreach)
	}
	b.WriteByte('\n')
	if len(l.Worst) > 0 {
		fmt.Fprintf(b, "    %8s  %6s  fullest windows\n", unit, "over")
	}
	for _, w := range l.Worst {
		fmt.Fprintf(b, "    %8d  %6d  %s\n", w.Messages, w.Over, strings.TrimSpace(fmt.Sprintf("%s to %s  %s", w.From, w.To, w.Key)))
	}
}

// share never rounds some messages to none or to all.
func share(part, whole int) string {
	switch percent := 100 * float64(part) / float64(whole); {
	case percent < 0.1:
		return "under 0.1%"
	case percent > 99.9 && part < whole:
		return "over 99.9%"
	default:
		return fmt.Sprintf("%.1f%%", percent)
	}
}

func shortList(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func breaches(n int) string { return plural(n, "breach", "breaches") }

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
