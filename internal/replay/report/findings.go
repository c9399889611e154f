package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/recording"
)

// This file puts a report into sentences, for the terminal, the JSON and the page alike.

// title says what was played.
func (r *Report) title() string { return "Replay of " + list(r.Inputs) }

// setting says when and how.
func (r *Report) setting() []string {
	mode := "in virtual time"
	if r.Live {
		mode = "live over TCP"
	}
	settings := make([]string, len(r.Settings))
	for i, s := range r.Settings {
		settings[i] = s.Name + " " + s.Value
	}
	return []string{
		fmt.Sprintf("%s over %s from %s (time zone: %s), played %s.",
			counted(r.Messages, "message", "messages"), duration(r.Span), clock(r.First), r.TimeZone, mode),
		"Settings: " + strings.Join(settings, "; ") + ".",
	}
}

// doubts say why the input may not show what a limit would do to the real flow.
func (r *Report) doubts() (doubts []string) {
	if n := r.Input.Unreadable; n > 0 {
		doubts = append(doubts, fmt.Sprintf("In doubt: %s could not be read, so this covers only the %s played.",
			counted(n, "message", "messages"), count(r.Messages)))
	}
	if r.IsPaced {
		doubts = append(doubts, "In doubt: "+recording.PacedAdvice+".")
	}
	if r.IsTooCoarse || slices.ContainsFunc(r.Compared, func(c Result) bool { return c.IsTooCoarse }) {
		doubts = append(doubts, "In doubt: every time is a whole second, too coarse for so short a window. "+
			"Each second's requests are played as one burst: give times with fractions.")
	}
	return doubts
}

// verdict gives breaches, losses and waits together, since any one alone can look well. Any doubts come first.
func (r *Report) verdict() []string {
	parts := []string{counted(r.Breaches, "breach", "breaches")}
	if r.Logouts > 0 {
		parts = append(parts, counted(r.Logouts, "logout", "logouts"))
	}
	if lost := r.Lost(); lost > 0 {
		parts = append(parts, fmt.Sprintf("%s lost (%s: %s expired, %s rejected)",
			counted(lost, "request", "requests"), percentOf(lost, r.Messages), count(r.Expired), count(r.Rejected)))
	} else {
		parts = append(parts, "nothing lost")
	}
	if r.Netted > 0 {
		parts = append(parts, fmt.Sprintf("%s netted (%s)", count(r.Netted), percentOf(r.Netted, r.Messages)))
	}
	switch longest := r.longestWait(); {
	case r.Sent == 0:
		parts = append(parts, "nothing sent")
	case longest == 0:
		parts = append(parts, "no waits")
	default:
		parts = append(parts, "waits of up to "+duration(longest))
	}
	return append(r.doubts(),
		"With Sluice: "+list(parts)+".",
		fmt.Sprintf("With no gateway the venue would have refused %s (%s).",
			counted(r.WithoutGateway, "message", "messages"), percentOf(r.WithoutGateway, r.Messages)),
	)
}

var explanations = map[status.Cause]string{
	status.Superseded:   " (by a later request for the same order)",
	status.UnknownOrder: " (it was never sent, or has ended)",
}

// findings say what caused the losses.
func (r *Report) findings() []string {
	found := []string{}
	if l := r.Busiest(); l != nil {
		found = append(found, fmt.Sprintf("The limit that cost most is %s: %s lost, %s netted and %s delayed.",
			l.Title(), count(l.Lost()), count(l.Netted), count(l.Delayed)))
	}
	var losses []string
	for _, c := range r.OtherCauses {
		if c.Lost() > 0 {
			losses = append(losses, count(c.Lost())+" "+string(c.Cause))
		}
	}
	if len(losses) > 0 {
		found = append(found, "Lost to causes other than a limit: "+strings.Join(losses, ", ")+".")
	}
	var causes []string
	for _, cause := range status.Causes {
		if n := r.RejectedFor[cause]; n > 0 {
			causes = append(causes, count(n)+" "+string(cause)+explanations[cause])
		}
	}
	if len(causes) > 0 {
		found = append(found, "Rejected by the gateway: "+strings.Join(causes, ", ")+".")
	}
	if r.RejectedFor[status.Risk] > 0 && len(r.OpenOrderChecks) > 0 {
		found = append(found, "The rejects by a risk check may be overstated: recorded fills and expiries are not played, "+
			"so an order that ended that way stays open here, and counts toward "+list(r.OpenOrderChecks)+".")
	}
	return found
}

// Busiest returns the limit that cost most, or nil if none held anything up.
func (r *Result) Busiest() *Limit {
	if len(r.Limits) == 0 || r.Limits[0].Total() == 0 {
		return nil
	}
	return &r.Limits[0]
}

// whoNeedsIt keeps one size for several venue sessions from passing for what each must have.
func (s *Smallest) whoNeedsIt() string {
	text := "One size was tried for venues " + list(s.Venues) + " together"
	switch len(s.NeededBy) {
	case 0:
		return text + ", so some may do with less."
	case len(s.Venues):
		return text + ", and each needs it."
	default:
		return text + ". It is needed by " + list(s.NeededBy) + "; the rest can do with less."
	}
}

// advice gives the answer to the search for a limit, and what even that limit would not send.
func (r *Report) advice() []string {
	s := r.Smallest
	if s == nil {
		return nil
	}
	target := "sends 99% of requests within " + duration(s.P99)
	if len(r.Strategies) > 1 {
		target = "sends 99% of each strategy's requests within " + duration(s.P99)
	}
	if !s.Found {
		return []string{fmt.Sprintf("No limit is advised, since none %s with no breach: %s.", target, s.Why)}
	}
	advice := []string{fmt.Sprintf("The smallest limit that %s is %s.", target, s.Label)}
	if len(r.doubts()) > 0 {
		advice = append(advice, "Do not rely on that size: the input is in doubt, as said above.")
	}
	if s.Margin > 0 {
		advice = append(advice, fmt.Sprintf("With anchor send it is safe only with that margin, since delays vary by up to %s. "+
			"With less, a run is free of breaches only by luck. Anchor reply needs no such margin.", duration(s.Margin)))
	}
	if len(s.Venues) > 0 {
		advice = append(advice, s.whoNeedsIt())
	}
	inTime := 0
	for _, strategy := range s.Result.Strategies {
		inTime += strategy.InTime
	}
	if at := s.Result; inTime < at.Messages {
		advice = append(advice, fmt.Sprintf(
			"It sends %s of %s in time (%s). The rest: %s later, %s lost, and %s netted in the queue.",
			count(inTime), count(at.Messages), percentOf(inTime, at.Messages), count(at.Sent-inTime), count(at.Lost()), count(at.Netted)))
	}
	if s.Excused > 0 {
		advice = append(advice, fmt.Sprintf("The 99%% leaves out %s that would not be sent even with no limit.",
			counted(s.Excused, "request", "requests")))
	}
	return advice
}
