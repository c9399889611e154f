package core

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// The operator's calls that send a message by hand, or take over orders that the venue already holds.

// Tap collects copies of the messages that answer a request. The messages themselves go their usual way.
type Tap struct {
	Request []byte
	Heard   [][]byte

	answers func(message []byte) bool
	on      *taps
}

type taps []*Tap

func (all *taps) add(request []byte, answers func(message []byte) bool) *Tap {
	t := &Tap{Request: request, answers: answers, on: all}
	*all = append(*all, t)
	return t
}

func (all *taps) pass(message []byte) {
	const mostHeard = 1_000_000
	for _, t := range *all {
		if len(t.Heard) < mostHeard && t.answers(message) {
			t.Heard = append(t.Heard, bytes.Clone(message))
		}
	}
}

// Close ends the collecting.
func (t *Tap) Close() { *t.on = slices.DeleteFunc(*t.on, func(other *Tap) bool { return other == t }) }

// SendAs submits a request in a strategy's name, having filled in its IDs and TransactTime. The strategy's
// session is not touched.
func (c *Core) SendAs(strategy string, typed *fix.Message) (*Tap, error) {
	s, err := c.strategyNamed(strategy)
	switch t := typed.Type(); {
	case err != nil:
		return nil, err
	case t.IsSession() || t == fix.BusinessMessageReject:
		return nil, fmt.Errorf("35=%s is no request", t)
	}
	var m fix.Message
	if err := m.Parse(s.venue.dialect.Complete(typed, c.clock.Wall())); err != nil {
		return nil, err
	}
	tap := s.taps.add(m.Bytes(), s.venue.dialect.AnswersTo(&m))
	arrival := c.arrival(s, &m, 0, 0)
	arrival.Origin.ByHand = true
	c.submit(s, arrival)
	return tap, nil
}

// AskForOrders asks a strategy's venue for the state of all open orders.
func (c *Core) AskForOrders(strategy string) (*Tap, error) {
	s, err := c.strategyNamed(strategy)
	if err != nil {
		return nil, err
	}
	v := s.venue
	if state := v.link.State(); state != status.Up {
		return nil, fmt.Errorf("venue %s is %s", v.name, state)
	}
	request, answers := v.dialect.MassStatusRequest()
	if request == nil {
		return nil, errors.New("FIX 4.2 has no OrderMassStatusRequest: give a log of the session with --log")
	}
	v.queueOwn(request)
	c.touch(v)
	c.settle(v)
	return v.taps.add(request, answers), nil
}

// Adopt gives a strategy the orders that ExecutionReports show to be live, unless it is only to check
// which it could. Of a report that shows no live order it says nothing.
func (c *Core) Adopt(strategy string, reports []fix.Message, onlyCheck bool) (found []status.Adoption, err error) {
	s, err := c.strategyNamed(strategy)
	if err != nil {
		return nil, err
	}
	v := s.venue
	for i := range reports {
		report := v.dialect.Read(&reports[i])
		if !report.ShowsLiveOrder() {
			continue
		}
		id, obstacle := v.router.Adopt(s.owner, &report, onlyCheck)
		adoption := describeReport(i, &reports[i])
		adoption.ClOrdID = s.owner.OwnID(id)
		adoption.OrderID = report.OrderID
		adoption.Obstacle = obstacle
		found = append(found, adoption)
	}
	c.touch(v)
	c.settle(v)
	return found, nil
}

func describeReport(index int, m *fix.Message) status.Adoption {
	return status.Adoption{
		Report: index, Symbol: string(m.Get(fix.Symbol)), Side: string(m.Get(fix.Side)), Quantity: string(m.Get(fix.OrderQty)),
		Price: string(m.Get(fix.Price)), Filled: string(m.Get(fix.CumQty)),
	}
}
