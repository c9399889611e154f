package replay

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/sim"
)

// table is one table of the summary, for the terminal and the HTML report alike.
type table struct {
	Title string
	Head  []string
	Rows  [][]string
}

func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// WriteSummary writes the report for a terminal.
func (r *Report) WriteSummary(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n", r.setting())
	for _, t := range r.tables() {
		text.WriteString("\n")
		columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
		for _, row := range append([][]string{t.Head}, t.Rows...) {
			fmt.Fprintln(columns, strings.Join(row, "\t"))
		}
		_ = columns.Flush() // a Builder cannot fail
	}
	fmt.Fprintf(&text, "\n%s\n", strings.Join(r.findings(), "\n"))
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// setting says what was played, and how.
func (r *Report) setting() string {
	p, mode := r.plan, "in virtual time"
	if p.Live {
		mode = "live over TCP"
	}
	parts := []string{fmt.Sprintf("%s messages over %s, played %s", count(r.Messages), duration(r.Span), mode)}
	if n := p.Network; n.Latency+n.Jitter > 0 {
		parts = append(parts, fmt.Sprintf("latency %v, jitter %v", n.Latency, n.Jitter))
	}
	spells := func(name string, s sim.Spells) {
		if s.Longest > 0 {
			parts = append(parts, fmt.Sprintf("%s of up to %s every %s", name, duration(s.Longest), duration(s.Every)))
		}
	}
	spells("a stall", p.Network.Stalls)
	spells("an outage", p.Network.Outages)
	return strings.Join(parts, "; ") + "."
}

var explanations = map[status.Cause]string{
	status.Superseded:   "(by a cancel of the same order)",
	status.UnknownOrder: "(it was never sent, or has ended)",
}

// findings are the report's conclusions, a sentence each.
func (r *Report) findings() []string {
	breaches := count(r.Breaches) + " breaches"
	if r.Logouts > 0 {
		breaches += " and " + count(r.Logouts) + " logouts"
	}
	found := []string{fmt.Sprintf("With Sluice: %s. With no gateway the venue would have refused %s messages (%.1f%%).",
		breaches, count(r.WithoutGateway), 100*float64(r.WithoutGateway)/float64(max(r.Messages, 1)))}
	var causes []string
	for _, cause := range status.Causes {
		if n := r.RejectedFor[cause]; n > 0 {
			causes = append(causes, strings.TrimSpace(count(n)+" "+string(cause)+" "+explanations[cause]))
		}
	}
	if len(causes) > 0 {
		found = append(found, "Rejected by the gateway: "+strings.Join(causes, ", ")+".")
	}
	switch s := r.Smallest; {
	case s == nil:
	case s.Found:
		found = append(found, fmt.Sprintf("The smallest limit that sends 99%% of requests within %s is %s.", duration(s.P99), s.Result.Limit))
	default:
		found = append(found, fmt.Sprintf("No size of the first limit sends 99%% of requests within %s: other limits or outages hold them up.", duration(s.P99)))
	}
	return found
}

func (r *Report) tables() []table {
	outcomes := table{Title: "Outcomes", Head: []string{"strategy", "messages", "sent", "netted", "expired", "rejected", "longest wait"}}
	for _, s := range r.Strategies {
		outcomes.add(s.cells(s.Name, duration(s.MostWait))...)
	}
	if len(r.Strategies) > 1 {
		outcomes.add(r.cells("all", duration(max(r.OrderWaits.Most, r.CancelWaits.Most)))...)
	}

	waits := table{Title: "Waits of what was sent", Head: []string{"waits", "sent", "p50", "p99", "most"}}
	waits.add(r.OrderWaits.cells("orders")...)
	waits.add(r.CancelWaits.cells("cancels")...)

	venues := table{Title: "Limits", Head: []string{"venue", "limit", "offered peak", "peak at venue", "budget used"}}
	for _, v := range r.Venues {
		for _, l := range v.Limits {
			used := "-"
			if l.Used != nil {
				used = fmt.Sprintf("%.1f%%", 100**l.Used)
			}
			venues.add(v.Name, l.Limit, count(l.OfferedPeak), count(l.Peak), used)
		}
	}

	whatIf := table{Title: "Other limits", Head: []string{"what if", "sent", "netted", "expired", "rejected", "p99 orders", "p99 cancels", "breaches"}}
	results := append([]Result{r.Result}, r.Compared...)
	if r.Smallest != nil && r.Smallest.Found {
		results = append(results, *r.Smallest.Result)
	}
	if len(results) == 1 {
		return []table{outcomes, waits, venues}
	}
	for _, c := range results {
		whatIf.add(c.Limit, count(c.Sent), count(c.Netted), count(c.Expired), count(c.Rejected),
			duration(c.OrderWaits.P99), duration(c.CancelWaits.P99), count(c.Breaches))
	}
	return []table{outcomes, waits, venues, whatIf}
}

func (o Outcomes) cells(first, last string) []string {
	return []string{first, count(o.Messages), count(o.Sent), count(o.Netted), count(o.Expired), count(o.Rejected), last}
}

func (w Waits) cells(name string) []string {
	return []string{name, count(w.Count), duration(w.P50), duration(w.P99), duration(w.Most)}
}

func count(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// duration rounds d to three digits, or to a second if that is finer.
func duration(d time.Duration) string {
	unit := time.Duration(1)
	for range len(strconv.FormatInt(int64(d), 10)) - 3 {
		unit *= 10
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(min(unit, time.Second)).String())
}
