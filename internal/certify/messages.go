package certify

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/profile"
)

// terms returns the fields that a template can copy.
func (r *run) terms(quantity decimal.Decimal) fix.Builder {
	side := "1"
	if r.order.Sell {
		side = "2"
	}
	b := fix.Builder(nil).String(fix.Account, r.venue.Logon.Fields[strconv.Itoa(int(fix.Account))])
	b = b.String(fix.Symbol, r.order.Symbol).String(fix.Side, side)
	return r.withFields(b.String(fix.OrderQty, quantity.String()).String(fix.Price, r.order.Price.String()))
}

// withFields lays the user's further fields over others.
func (r *run) withFields(fields []byte) fix.Builder {
	kept := fix.Builder(nil).Copy(fields, func(tag fix.Tag) bool { return fix.Find(r.order.Fields, tag) == nil })
	return append(kept, r.order.Fields...)
}

func (r *run) newOrder() fix.Builder {
	now := time.Now()
	values := profile.Values{ID: r.profile.IDs.Form.At(now), Time: now, Fields: r.terms(r.order.Quantity)}
	return r.stamped(r.withFields(r.profile.Certify.Order.Write(nil, values)))
}

// about writes a request about an order.
func (r *run) about(template profile.Template, order status.Order) fix.Builder {
	now := time.Now()
	return template.Write(nil, profile.Values{
		ID: r.profile.IDs.Form.At(now), ClOrdID: order.ClOrdID, OrderID: order.OrderID, Time: now, Fields: r.terms(r.order.NewQuantity),
	})
}

// stamped adds TransactTime(60) to a request, if the venue wants it there.
func (r *run) stamped(request fix.Builder) fix.Builder {
	isWanted := slices.Contains(r.profile.Session.TransactTime, fix.Type(fix.Find(request, fix.MsgType)))
	if isWanted && fix.Find(request, fix.TransactTime) == nil {
		return request.Time(fix.TransactTime, time.Now())
	}
	return request
}

// isWorking reports whether a message shows an order that is new or replaced, with nothing pending.
func isWorking(m *fix.Message) bool {
	return m.Type() == fix.ExecutionReport && (m.Is(fix.OrdStatus, "0") || m.Is(fix.OrdStatus, "5")) && !m.Is(fix.ExecType, "8")
}

func isCanceled(m *fix.Message) bool {
	return m.Type() == fix.ExecutionReport && m.Is(fix.OrdStatus, "4")
}

// hasEnded reports whether the venue says that an order is filled, cancelled or expired.
func hasEnded(m *fix.Message) bool {
	isEnd := m.Is(fix.OrdStatus, "2") || m.Is(fix.OrdStatus, "4") || m.Is(fix.OrdStatus, "C")
	return m.Type() == fix.ExecutionReport && isEnd
}

// statusAnswer returns the report that is marked as the answer to a status request, or nil.
func (r *run) statusAnswer() *fix.Message {
	header := r.profile.Reports.StatusHeader
	isAnnounced := false
	for _, m := range r.heard {
		switch {
		case m.Type() != fix.ExecutionReport:
		case header == nil && (m.Is(fix.ExecType, "I") || m.Is(fix.ExecTransType, "3")), isAnnounced:
			return m
		case header != nil && m.Is(header.Count, "0"):
			return m
		case header != nil:
			isAnnounced = m.Get(header.Count) != nil
		}
	}
	return nil
}

// refusal returns the reject of the last request, or nil.
func (r *run) refusal() *fix.Message {
	for _, m := range r.heard {
		if r.profile.Reports.IsRefusal(m) {
			return m
		}
	}
	return nil
}

// explained adds the venue's words to an error, if it is one.
func (r *run) explained(err error) error {
	venue := r.venueStatus()
	switch refusal := r.refusal(); {
	case err == nil:
		return nil
	case refusal != nil:
		return errors.New(wordsOf(refusal))
	case venue.Session.LastError != "":
		return fmt.Errorf("%w; the connection ended: %s", err, venue.Session.LastError)
	case len(r.heard) > 0:
		return fmt.Errorf("%w; the last report was %s", err, wordsOf(r.heard[len(r.heard)-1]))
	case len(venue.Orphans) > 0:
		return fmt.Errorf("%w; this fits no order: %s", err, venue.Orphans[len(venue.Orphans)-1])
	}
	return err
}

// wordsOf returns a message's Text(58), or else all of it.
func wordsOf(m *fix.Message) string {
	if text := m.Get(fix.Text); len(text) > 0 {
		return `"` + string(text) + `"`
	}
	return m.String()
}

var (
	blamesTransactTime = regexp.MustCompile(`(?i)transact_?time|(371=|tag |\()60\b`)
	blamesNumbers      = regexp.MustCompile(`(?i)seq_?num|sequence`)
)

// requestAdvice says what to change after an order or a replace has failed.
func (r *run) requestAdvice(err error, request profile.Template, usual string) string {
	switch {
	case blamesTransactTime.MatchString(err.Error()):
		return fmt.Sprintf("the profile key session.transact_time, which says whether type %s has TransactTime(60)", request.Type)
	case errors.Is(err, errSilence):
		return "the profile keys under [reports], which say how the venue's answers name their order"
	case r.venueStatus().Throttled > 0, strings.Contains(err.Error(), string(status.TooHeavy)):
		return "the venue's limits"
	}
	return usual
}

func logonAdvice(err error) string {
	switch {
	case blamesNumbers.MatchString(err.Error()):
		return `the profile key session.reset_on_logon, or set the numbers with "sluice run" and "sluice seq"`
	case errors.Is(err, errSilence):
		return "the venue's address, and its hours: the profile key session.daily_reset, or StartTime and EndTime"
	}
	return "the venue's keys address, tls, sender_comp_id, target_comp_id and logon, then its profile"
}
