package profile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// check returns the first fault of a profile, under its key.
func (p *Profile) check() error {
	forms := []Form{Text, UUID, Number}
	cancel := p.Own.Cancel
	switch {
	case !slices.Contains(forms, p.IDs.Form):
		return fmt.Errorf("ids.form: %.40q is not one of %q", p.IDs.Form, forms)
	case p.IDs.List <= 0:
		return errors.New("ids.list: must be a tag number")
	case p.Requests[cancel.Type].Does != Cancel:
		return fmt.Errorf(`own.cancel: must be a message whose type has does = "cancel" under [requests], as "F" has`)
	case !cancel.uses(clOrdID) && !cancel.uses(orderID):
		return fmt.Errorf("own.cancel: must name its order, by %s or %s", clOrdID, orderID)
	case cancel.HasOwnID() == p.Requests[cancel.Type].NoID:
		return fmt.Errorf("own.cancel: needs either an %s, or no_id = true under [requests.%s]", ownID, cancel.Type)
	case p.Own.Status.Type != "" && !p.Own.Status.uses(clOrdID) && !p.Own.Status.uses(orderID):
		return fmt.Errorf("own.status: must name its order, by %s or %s", clOrdID, orderID)
	case p.Own.QuoteCancel.Type != "" && !cancelsAllQuotes(p.Own.QuoteCancel):
		return fmt.Errorf("own.quote_cancel: must be empty, or a QuoteCancel (35=Z) with 298=4 and an %s", ownID)
	case p.Requests[p.Certify.Order.Type].Does != Order || !p.Certify.Order.HasOwnID():
		return fmt.Errorf(`certify.order: must be a message with an %s, whose type has does = "order" under [requests]`, ownID)
	case p.Certify.Replace.Type != "" && p.Requests[p.Certify.Replace.Type].Does != Replace:
		return errors.New(`certify.replace: must be empty, or a message whose type has does = "replace" under [requests]`)
	case p.Reports.StatusHeader != nil && min(p.Reports.StatusHeader.ID, p.Reports.StatusHeader.Count) <= 0:
		return errors.New("reports.status_header: needs the tag numbers id and count")
	}
	return errors.Join(p.checkUnchecked(), p.checkRejects(), p.checkRequests(), p.checkAnnounced())
}

func cancelsAllQuotes(t Template) bool {
	const quoteCancelType = 298
	return t.Type == "Z" && t.Value(quoteCancelType) == "4" && t.HasOwnID()
}

// checkUnchecked looks at the messages that leave without passing intake and the risk checks.
func (p *Profile) checkUnchecked() error {
	for _, t := range append([]Template{p.Own.Status, p.Own.MassCancel}, p.Session.AfterLogon...) {
		if does := p.Requests[t.Type].Does; t.Type.IsSession() || does != "" && does != Status {
			return fmt.Errorf("own.status, own.mass_cancel and session.after_logon cannot be of type %s", t.Type)
		}
	}
	if slices.ContainsFunc(p.Session.AfterLogon, func(t Template) bool { return t.Type == "" }) {
		return errors.New("session.after_logon: a message is empty")
	}
	return nil
}

func (p *Profile) checkRejects() error {
	made := slices.Sorted(maps.Keys(inRejects))
	for _, t := range slices.Sorted(maps.Keys(p.Rejects)) {
		if !slices.Contains(made, t) {
			return fmt.Errorf("rejects: %.40q is not one of %q", t, made)
		}
	}
	return nil
}

func (p *Profile) checkRequests() error {
	actions := []Action{Order, Orders, Replace, Cancel, Cancels, Status}
	for _, t := range slices.Sorted(maps.Keys(p.Requests)) {
		switch r := p.Requests[t]; {
		case t == "" || t.IsSession():
			return fmt.Errorf("requests: %q is no type of request", t)
		case !slices.Contains(actions, r.Does):
			return fmt.Errorf("requests.%.40s.does: %.40q is not one of %q", t, r.Does, actions)
		case r.NoID && r.Does != Replace && r.Does != Cancel:
			return fmt.Errorf("requests.%.40s.no_id: is only for a replace or a cancel", t)
		case (r.KeepsID || r.OnlyReduces) && r.Does != Replace:
			return fmt.Errorf("requests.%.40s: keeps_id and only_reduces are only for a replace", t)
		}
	}
	return nil
}

func (p *Profile) checkAnnounced() error {
	for i, a := range p.Announced {
		if a.In == "" || min(a.First, a.Max, a.Interval) <= 0 || len(a.Units) == 0 {
			return fmt.Errorf("announced %d: needs in, first, max, interval and units", i+1)
		}
		if a.Session && a.Account {
			return fmt.Errorf("announced %d: session cannot go with account: session messages belong to one session", i+1)
		}
	}
	return nil
}
