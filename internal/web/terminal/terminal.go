// Package terminal writes a gateway's state for the command line. What a peer wrote stays text.
package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
)

// WriteStatus writes a gateway's state for a terminal.
func WriteStatus(w io.Writer, g status.Gateway) error {
	t := newTable(w)
	t.row(fmt.Sprintf("Running for %s.", g.Time.Sub(g.Started).Round(time.Second)))
	t.note(g.Stopping, "Stopping.")
	t.note(g.Halted, "Everything is halted%s.", easing(g.ReduceOnly))
	t.note(g.Disk.Full, "The disk is full: orders are halted, and cancels go on.")
	t.note(g.Disk.LogsStopped, "Messages are not logged, for lack of disk space.")
	t.note(g.Redis != "", "Shared limits hold orders back: %s", g.Redis)
	t.note(g.ReloadError != "", "The last reload failed, and changed nothing: %s", g.ReloadError)

	t.row()
	t.row("VENUE", "STATE", "SENT", "RECEIVED", "UNPROVED", "NEXT OUT/IN", "LIMITS")
	for _, v := range g.Venues {
		t.row(v.Name, withHalt(string(v.State), v.Halted)+easing(v.ReduceOnly), fmt.Sprint(v.Sent), fmt.Sprint(v.Received),
			fmt.Sprint(v.Unproved), sequence(v.Session), limits(v.Limits))
	}
	for _, v := range g.Venues {
		t.note(v.Session.LastLogout != "", "  %s: last Logout: %s", v.Name, v.Session.LastLogout)
		t.note(v.Session.LastError != "", "  %s: last error: %s", v.Name, v.Session.LastError)
		t.note(v.Throttled > 0, "  %s: times that it throttled us: %d", v.Name, v.Throttled)
		t.note(v.Orphaned > 0, "  %s: reports with no owner: %d (--json shows the latest)", v.Name, v.Orphaned)
		t.note(v.MayHoldForgotten, "  "+mayHoldForgotten, v.Name, status.AllForgotten)
		t.note(len(v.External) > 0, "  %s: live orders that the gateway does not hold: %d (--json lists them)", v.Name, len(v.External))
	}

	t.row()
	t.row("STRATEGY", "VENUE", "SESSION", "WAITING", "SENT", "REJECTED", "OPEN", "UNKNOWN", "NEXT OUT/IN", "LIMITS")
	for _, s := range g.Strategies {
		rejected, _ := rejects(s)
		t.row(s.Name, s.Venue, withHalt(presence(s), s.Halted)+easing(s.ReduceOnly), fmt.Sprint(s.Queued), fmt.Sprint(s.Sent),
			fmt.Sprint(rejected), fmt.Sprint(s.Open), fmt.Sprint(s.Unknown), sequence(s.Session), limits(s.Limits))
	}
	for _, s := range g.Strategies {
		rejected, causes := rejects(s)
		t.risk(s)
		t.note(s.Queued > 0, "  %s: waiting up to %s: %s", s.Name, s.OldestWait.Round(time.Millisecond), s.WaitingFor)
		t.note(s.Blocked != "", "  %s: no order can leave: %s", s.Name, s.Blocked)
		t.note(s.Uncancellable != "", "  %s: not every open order can be cancelled: %s", s.Name, s.Uncancellable)
		t.note(rejected > 0, "  %s: rejected: %s", s.Name, causes)
		t.note(s.Backlog > 0, "  %s: undelivered reports: %d", s.Name, s.Backlog)
		t.note(s.VenueRejected > 0, "  %s: rejected by the venue: %d, the last with: %s", s.Name, s.VenueRejected, cmp.Or(s.LastVenueReject, "no reason"))
		t.note(s.StuckCancels > 0, "  %s: stuck cancels: %d (sluice orders --stuck lists them)", s.Name, s.StuckCancels)
		t.note(s.QuotesStuck != "", "  %s: its quotes are not cancelled: %s", s.Name, s.QuotesStuck)
		t.note(s.Session.RefusedLogons > 0, "  %s: refused logons: %d, the last for: %s", s.Name, s.Session.RefusedLogons, s.Session.LastRefusal)
		t.note(!s.Session.LoggedOn && s.Session.LastError != "", "  %s: last error: %s", s.Name, s.Session.LastError)
	}
	return t.Flush()
}

// WriteHalts writes what is halted, in one line.
func WriteHalts(w io.Writer, g status.Gateway) error {
	var halted []string
	if g.Disk.Full {
		halted = append(halted, "all orders (the disk is full)")
	}
	if g.Halted {
		halted = append(halted, "everything"+easing(g.ReduceOnly))
	}
	for _, v := range g.Venues {
		if v.Halted {
			halted = append(halted, "venue "+v.Name+easing(v.ReduceOnly))
		}
	}
	for _, s := range g.Strategies {
		if s.Halted {
			halted = append(halted, "strategy "+s.Name+easing(s.ReduceOnly))
		}
	}
	_, err := fmt.Fprintln(w, "Halted:", printable(cmp.Or(strings.Join(halted, ", "), "nothing")))
	return err
}

// WriteBlocked writes a line for each strategy whose orders a limit holds up for longer than they may wait, or
// cannot all be cancelled, and for any trouble with the limits in Redis.
func WriteBlocked(w io.Writer, g status.Gateway) error {
	t := newTable(w)
	t.note(g.Redis != "", "Shared limits may hold up orders: %s", g.Redis)
	for _, s := range g.Strategies {
		t.note(s.Blocked != "", "No order of %s can leave: %s", s.Name, s.Blocked)
		t.note(s.Uncancellable != "", "Not every open order of %s can be cancelled: %s", s.Name, s.Uncancellable)
	}
	return t.Flush()
}

// WriteJSON writes indented JSON that is safe to show in a terminal.
func WriteJSON[T status.Gateway | api.OrderList | api.PositionList](w io.Writer, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, PrintableLines(string(data)))
	return err
}

func withHalt(state string, halted bool) string {
	if halted {
		return state + ", halted"
	}
	return state
}

func presence(s status.Strategy) string {
	switch {
	case s.Embedded && s.Session.LoggedOn:
		return "attached"
	case s.Embedded:
		return "detached"
	case s.Session.LoggedOn:
		return "logged on"
	}
	return "logged out"
}

func sequence(s status.Session) string {
	if s.NextOut == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.NextOut, s.NextIn)
}

func limits(all []status.Limit) string {
	uses := make([]string, len(all))
	for i, l := range all {
		uses[i] = fmt.Sprintf("%d of %s", l.Used, l.Name)
		var notes []string
		if l.Key != "" {
			notes = append(notes, l.Key)
		}
		if l.Full {
			notes = append(notes, "full")
		}
		if l.Reserve > 0 {
			notes = append(notes, fmt.Sprintf("%d in reserve", l.Reserve))
		}
		if notes != nil {
			uses[i] += " (" + strings.Join(notes, ", ") + ")"
		}
	}
	return strings.Join(uses, ", ")
}

func rejects(s status.Strategy) (total uint64, byCause string) {
	var causes []string
	for _, cause := range status.Causes {
		if n := s.Rejected[cause]; n > 0 {
			total += n
			causes = append(causes, fmt.Sprintf("%d %s", n, cause))
		}
	}
	return total, strings.Join(causes, ", ")
}
