package pacer

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
)

// massScopes gives the fields that name the orders for each MassCancelRequestType that the gateway
// can judge: by security, product, CFI code, security type, or all.
var massScopes = map[byte][]fix.Tag{'1': {fix.Symbol, fix.SecurityID}, '3': {460}, '4': {461}, '5': {167}, '7': {}}

// narrowing lists what a mass cancel by security may add: suffix, maturity, right, strike and exchange.
var narrowing = []fix.Tag{65, 200, 541, 201, 202, 207}

// massCancel forwards a mass cancel if the sender has the venue session to itself, and otherwise
// carries it out, so that it cannot reach the orders of others.
func (in *submission) massCancel() {
	v := in.venue
	scope, judged := massScopes[in.m.Char(fix.MassCancelRequestType)]
	switch {
	case !in.has(fix.MassCancelRequestType), len(scope) > 0 && !slices.ContainsFunc(scope, in.has):
		in.refuse(status.Invalid, "the mass cancel does not say which orders it covers")
	case len(v.strategies) == 1:
		in.forwardMassCancel(in.coverage(scope))
	case !judged || v.cfg.BeginString == fix.FIX42:
		in.refuse(status.Invalid, "this kind of mass cancel cannot be confined to one strategy's orders")
	default:
		in.cancelSingly(in.coverage(scope))
	}
}

// coverage returns the test of whether the mass cancel covers an order: they agree on a field of the
// scope, and differ in none that both have.
func (in *submission) coverage(scope []fix.Tag) func(*order) bool {
	wanted := in.venue.p.termsOf(in.m.Bytes())
	compared := slices.Concat(scope, []fix.Tag{fix.Side})
	if slices.Contains(scope, fix.Symbol) {
		compared = append(compared, narrowing...)
	}
	return func(o *order) bool {
		named := len(scope) == 0
		for tag, want := range fix.Fields(wanted) {
			if !slices.Contains(compared, tag) || string(want) == noSymbol {
				continue
			}
			have := fix.Find(o.terms, tag)
			if have != nil && string(have) != noSymbol && !bytes.Equal(want, have) {
				return false
			}
			named = named || bytes.Equal(want, have) && slices.Contains(scope, tag)
		}
		return named
	}
}

func (in *submission) forwardMassCancel(covers func(*order) bool) {
	for _, lead := range in.waiting() {
		for r := lead; r != nil && r.state == queued; r = r.sibling {
			switch {
			case r.kind == opens && covers(r.order):
				r.order.withdraw(nil)
			case r.kind == replaces && covers(r.order):
				r.order.dropQueuedReplaces()
			}
		}
	}
	r := in.strayRequest()
	r.treatAsCancel(true)
	in.admit(r)
}

func (in *submission) cancelSingly(covers func(*order) bool) {
	const totalAffectedOrders, massActionReportID, fix50 = 533, 1369, "7"
	covered := in.oldestOpen(in.open, covers)
	for _, o := range covered {
		o.doom()
	}
	v, r, scopeType := in.venue, in.strayRequest(), in.m.Char(fix.MassCancelRequestType)
	id := v.p.newID()
	report := v.p.buf.Start(fix.OrderMassCancelReport).String(fix.ClOrdID, r.id).String(fix.OrderID, id)
	if v.cfg.BeginString == fix.FIXT11 && v.cfg.DefaultApplVerID != fix50 {
		report = report.String(massActionReportID, id)
	}
	in.reply(report.Char(fix.MassCancelRequestType, scopeType).Char(fix.MassCancelResponse, scopeType).Int(totalAffectedOrders, len(covered)))
	r.decide(Netted)
	r.end(unsent)
}
