package pacer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/gateway/internal/record"
)

// ErrStranded is wrapped by the error of a start whose configuration would lose track of open orders
// or of a window.
var ErrStranded = errors.New("it has changed since the last run")

// member is a venue or strategy as a run knew it. What is stored of it means nothing under another
// name or prefix.
type member struct {
	venue, strategy string // strategy is empty for a venue
	detail          string // a venue's FIX session, or a strategy's id_prefix
}

func (v *venue) member() member {
	c := v.cfg
	return member{venue: c.Name, detail: strings.Join([]string{
		string(c.BeginString), c.SenderCompID, c.SenderSubID, c.SenderLocationID, c.TargetCompID, c.TargetSubID, c.TargetLocationID,
	}, "/")}
}

func (s *strategy) member() member { return member{s.venue.cfg.Name, s.cfg.Name, s.cfg.IDPrefix} }

// checkRoster compares the last run's members with this one's, and stores the latter. It deletes
// the orders that the operator has said to forget, and returns whose they were.
func (p *Pacer) checkRoster(in *reader, forget []string) (dropped []member, err error) {
	var last, present []member
	table := p.ledger.store.Table("roster")
	for range in.all(table) {
		for in.More() {
			last = append(last, member{in.Text(), in.Text(), in.Text()})
		}
	}
	for _, v := range p.venues {
		present = append(present, v.member())
	}
	for _, s := range p.strategies {
		present = append(present, s.member())
	}
	for _, m := range last {
		if slices.Contains(present, m) {
			continue
		}
		check := p.strandedOrders
		if m.strategy == "" {
			check = p.strandedWindow
		}
		switch name, trouble := check(in, m); {
		case trouble == "":
		case !slices.Contains(forget, name):
			return nil, fmt.Errorf("%w: %s. Or, to drop them, start once with forget = [%q] at the top of the file", ErrStranded, trouble, name)
		case m.strategy != "":
			p.dropOrders(m)
			dropped = append(dropped, m)
		}
	}
	var w record.Writer
	for _, m := range present {
		w = w.String(m.venue).String(m.strategy).String(m.detail)
	}
	table.Put(0, w)
	return dropped, nil
}

func (m member) label() string { return m.venue + "/" + m.strategy }

// strandedOrders says what is wrong if a strategy that has changed has open orders, and which name
// has to be forgotten to go on.
func (p *Pacer) strandedOrders(in *reader, m member) (name, trouble string) {
	open := 0
	for range in.all(p.ledger.store.Table("orders/" + m.label())) {
		if o := (order{flags: orderFlags(in.Int())}); o.isOpen() {
			open++
		}
	}
	name, change := m.strategy, fmt.Sprintf("it is no longer configured on venue %q", m.venue)
	switch {
	case open == 0:
		return "", ""
	case !slices.ContainsFunc(p.venues, func(v *venue) bool { return v.cfg.Name == m.venue }):
		name, change = m.venue, fmt.Sprintf("its venue %q is no longer configured", m.venue)
	case slices.ContainsFunc(p.strategies, func(s *strategy) bool { return s.member().label() == m.label() }):
		change = fmt.Sprintf("its id_prefix is no longer %q", m.detail)
	}
	return name, fmt.Sprintf("strategy %q has open orders (%d), and %s. Undo the change until they have ended", m.strategy, open, change)
}

// strandedWindow does the same for a venue whose FIX session has gone to another name.
func (p *Pacer) strandedWindow(in *reader, m member) (name, trouble string) {
	i := slices.IndexFunc(p.venues, func(v *venue) bool { return v.member().detail == m.detail })
	if i < 0 {
		return "", ""
	}
	heir := p.venues[i].cfg
	var span, wait time.Duration
	for _, l := range heir.Limits {
		span = max(span, heir.Span(l))
	}
	for _, table := range []string{"sent/", "proofs/"} { // the records of both start with a time
		for range in.all(p.ledger.store.Table(table + m.venue)) {
			wait = max(wait, in.past()+span-p.now)
		}
	}
	if wait == 0 {
		return "", ""
	}
	return m.venue, fmt.Sprintf("the FIX session of venue %q is now that of %q, and its messages still count in the windows. Undo the change, or wait %v",
		m.venue, heir.Name, wait.Truncate(time.Second)+time.Second)
}

func (p *Pacer) dropOrders(m member) {
	p.opts.Logger.Warn("open orders are forgotten, as the configuration asks", "venue", m.venue, "strategy", m.strategy)
	for _, kind := range []string{"orders/", "requests/"} {
		table := p.ledger.store.Table(kind + m.label())
		for id := range table.All() {
			table.Delete(id)
		}
	}
}
