package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/gateway/status"
)

// table is one table of the report, for the terminal and the page alike.
type table struct {
	ID     string
	Title  string
	Head   []string
	Words  []int // the columns after the first that hold words, not figures
	Rows   []row
	Legend []string // explains its terms
}

type row struct {
	Cells  []string
	Strong bool // a total, or the row to look at
}

func (t *table) add(cells ...string) *row {
	t.Rows = append(t.Rows, row{Cells: cells})
	return &t.Rows[len(t.Rows)-1]
}

// tables returns those that have something to show.
func (r *Report) tables() []table {
	all := []table{r.outcomesTable(), r.waitsTable(), r.pricesTable(), r.limitsTable(), r.heldTable(), r.whatIfTable(), r.momentsTable()}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

func (r *Result) longestWait() time.Duration { return max(r.OrderWaits.Most, r.CancelWaits.Most) }

func (r *Report) outcomesTable() table {
	t := table{
		ID:    "outcomes",
		Title: "What became of the requests",
		Head:  []string{"strategy", "messages", "sent", "netted", "expired", "rejected", "longest wait"},
		Legend: []string{
			"Netted: an order and its cancel met in the queue, or a later replace took the place of an earlier.",
			"Lost: expired (waited for all of max_wait) or rejected (refused by the gateway).",
			"Breach: sent, and refused by the venue for its limit.",
		},
	}
	add := func(name string, o Outcomes, wait time.Duration) *row {
		return t.add(name, count(o.Messages), count(o.Sent), count(o.Netted), count(o.Expired), count(o.Rejected), waitOf(o.Sent, wait))
	}
	for _, s := range r.Strategies {
		add(s.Name, s.Outcomes, s.MostWait)
	}
	if len(r.Strategies) > 1 {
		add("all", r.Outcomes, r.longestWait()).Strong = true
	}
	return t
}

func (r *Report) waitsTable() table {
	t := table{
		ID:     "waits",
		Title:  "Waits of what was sent",
		Head:   []string{"waits", "sent", "p50", "p99", "longest"},
		Legend: []string{"Half waited no longer than p50, and 99% no longer than p99. Orders include replaces."},
	}
	add := func(name string, w Waits) {
		t.add(name, count(w.Count), waitOf(w.Count, w.P50), waitOf(w.Count, w.P99), waitOf(w.Count, w.Most))
	}
	add("orders", r.OrderWaits)
	add("cancels", r.CancelWaits)
	return t
}

func (r *Report) pricesTable() table {
	t := table{
		ID:    "prices",
		Title: "Age of prices",
		Head:  []string{"age of prices", "replaces sent", "leaving p50", "leaving p99", "resting p50", "resting p99"},
		Legend: []string{
			"How long ago the price was submitted: as a replace leaves, and at any moment while it rests at the venue.",
		},
	}
	for _, s := range r.Strategies {
		if p := s.Prices; p != nil {
			left, rested := p.Leaving, p.Resting
			t.add(s.Name, count(left.Count), waitOf(left.Count, left.P50), waitOf(left.Count, left.P99),
				waitOf(rested.Count, rested.P50), waitOf(rested.Count, rested.P99))
		}
	}
	return t
}

func (r *Report) limitsTable() table {
	t := table{
		ID:    "limits",
		Title: "Limits in force",
		Head:  []string{"limit", "reserve", "offered peak", "sent peak", "budget used"},
		Legend: []string{
			"Reserve: the most slots kept for cancels. Peak: the most in one window, as submitted and as let through.",
			"Budget used: the share of all that the limit allowed during the run.",
		},
	}
	if slices.ContainsFunc(r.Limits, func(l Limit) bool { return l.IsBucket }) {
		t.Legend = append(t.Legend, "60+10/1s is a bucket of 60 that regains 10 each second. Its peak is the most slots taken at once.")
	}
	for _, l := range r.Limits {
		used := none
		if l.Used != nil {
			used = percent(*l.Used)
		}
		t.add(l.Title(), count(l.Reserve), count(l.OfferedPeak), count(l.Peak), used)
	}
	return t
}

func (h Held) cells() []string {
	return []string{count(h.Delayed), count(h.Netted), count(h.Expired), count(h.Rejected)}
}

// meanings explain the causes whose names do not say enough.
var meanings = map[status.Cause]string{
	Outage:              "Outage: the venue session was down.",
	OtherWait:           "Other wait: for no limit, but for something such as the answer to an earlier request.",
	Needless:            "Needless: netted with no wait, such as an order and its cancel that came together.",
	status.Risk:         "Risk check: refused by one of the strategy's risk checks.",
	status.Halted:       "Halted: refused because trading was halted, as by halt_after.",
	status.UnknownOrder: "Unknown order: a cancel or replace of an order that had ended, or was not the strategy's.",
	status.Superseded:   "Superseded: by a later request for the same order.",
}

func (r *Report) heldTable() table {
	t := table{
		ID:     "held",
		Title:  "What each limit or other cause held up or lost",
		Head:   []string{"held up by", "strategy", "delayed", "netted", "expired", "rejected"},
		Words:  []int{1},
		Legend: []string{"Delayed: sent after a wait. A request counts under the limit that held it last."},
	}
	if r.RejectedFor[status.UnknownOrder] > 0 {
		t.Legend = append(t.Legend, "A cancel or replace of a lost order counts under what lost the order.")
	}
	if r.Breaches > 0 {
		t.Legend = append(t.Legend, "The pause or logout after a breach counts under the limit that was breached.")
	}
	for _, l := range r.Limits {
		for _, s := range l.Strategies {
			t.add(append([]string{l.Title(), s.Name}, s.cells()...)...)
		}
	}
	for _, c := range r.OtherCauses {
		for _, s := range c.Strategies {
			t.add(string(c.Cause), s.Name, none, count(s.Netted), count(s.Expired), count(s.Rejected))
		}
		if meaning, ok := meanings[c.Cause]; ok {
			t.Legend = append(t.Legend, meaning)
		}
	}
	return t
}

func (r *Report) whatIfTable() table {
	t := table{
		ID:     "what-if",
		Title:  "With other limits",
		Head:   []string{"what if", "sent", "netted", "expired", "rejected", "p99 orders", "p99 cancels", "breaches"},
		Legend: []string{"A small limit can show short waits because it loses what would have waited longest."},
	}
	for _, w := range r.WhatIf {
		label := w.Label
		switch {
		case w.Present && w.Advised:
			label += " (present, advised)"
		case w.Present:
			label += " (present)"
		case w.Advised:
			label += " (advised)"
		}
		added := t.add(label, count(w.Sent), count(w.Netted), count(w.Expired), count(w.Rejected),
			waitOf(w.OrderWaits.Count, w.OrderWaits.P99), waitOf(w.CancelWaits.Count, w.CancelWaits.P99), count(w.Breaches))
		added.Strong = w.Present || w.Advised
	}
	return t
}

func (r *Report) momentsTable() table {
	t := table{
		ID:     "moments",
		Title:  "Worst moments",
		Head:   []string{"worst moments", "rank", "lasted", "delayed", "netted", "expired", "rejected", "longest wait"},
		Legend: []string{"Ranked by how much went unsent, then by wait. The longest wait of all is always among them."},
	}
	hasOtherCause := func(m Moment) bool { return m.Cause != "" }
	namesCulprits := len(r.Limits) > 1 && r.Busiest() != nil || slices.ContainsFunc(r.Moments, hasOtherCause)
	if namesCulprits {
		t.Words = []int{len(t.Head)}
		t.Head = append(t.Head, "mostly due to")
		t.Legend = append(t.Legend, "Mostly due to: what lost most or, if nothing was lost, what netted or else delayed most.")
	}
	for _, m := range r.Moments {
		cells := []string{clock(m.From), strconv.Itoa(m.Rank), duration(m.To.Sub(m.From))}
		cells = append(cells, m.cells()...)
		cells = append(cells, waitOf(m.Delayed, m.MostWait))
		if namesCulprits {
			cells = append(cells, cmp.Or(m.Limit, string(m.Cause), none))
		}
		t.add(cells...).Strong = m.Rank == 1
	}
	return t
}
