package audit

import (
	"fmt"
	"strings"
)

// String is the report as a terminal shows it.
func (r *Report) String() string {
	var b strings.Builder
	if len(r.Sessions) == 0 {
		fmt.Fprintf(&b, "No order messages; %d messages of other kinds.\n", r.Input.Others)
	}
	for i, s := range r.Sessions {
		if i > 0 {
			b.WriteByte('\n')
		}
		fmt.Fprintf(&b, "%s -> %s: %s, %s to %s\n", s.Sender, s.Target, counted(s.Messages, "order message", "order messages"), s.First, s.Last)
		for _, l := range s.Limits {
			l.write(&b, s.Messages)
		}
	}
	if notes := r.Input.Notes(); len(notes) > 0 {
		fmt.Fprintf(&b, "\nIn the input:\n  %s\n", strings.Join(notes, "\n  "))
	}
	return b.String()
}

func (l *Limit) write(b *strings.Builder, messages int) {
	fmt.Fprintf(b, "  limit %s: peak %d, %s", l.Limit, l.Peak, counted(l.Breaches, "breach", "breaches"))
	if l.Breaches > 0 {
		fmt.Fprintf(b, " (%.3g%%), the first at %s", 100*float64(l.Breaches)/float64(messages), l.FirstBreach)
	}
	b.WriteByte('\n')
	if len(l.Worst) > 0 {
		fmt.Fprintf(b, "    %8s  %6s  fullest windows\n", "messages", "over")
	}
	for _, w := range l.Worst {
		fmt.Fprintf(b, "    %8d  %6d  %s to %s\n", w.Messages, w.Over, w.From, w.To)
	}
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
