package certify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/profile"
)

// run is a trial under way.
type run struct {
	desk
	venue   *config.Venue
	profile *profile.Profile
	order   Order
	out     io.Writer

	hasOrdered bool
	isDropped  bool // the order did not outlive the reconnect
	// denied holds orders that the gateway has given up because the venue refused their cancel. If the cancel
	// was at fault, they still rest.
	denied []status.Order
}

// verdict is how a step ended.
type verdict string

const (
	passed  verdict = "passed"
	noted   verdict = "NOTE" // nothing is wrong, but the user must know
	skipped verdict = "skipped"
	failed  verdict = "FAILED"
)

type result struct {
	verdict verdict
	text    string
	advice  string // what to change
}

func pass(format string, args ...any) result {
	return result{verdict: passed, text: fmt.Sprintf(format, args...)}
}

func fail(why error, advice string) result { return result{failed, why.Error(), advice} }

// takeSteps goes on until a step fails, or ctx ends.
func (r *run) takeSteps(ctx context.Context) error {
	steps := []struct {
		name string
		take func(context.Context) result
	}{{"log on", r.logOn}, {"order", r.rest}, {"replace", r.replace}, {"status", r.status}, {"reconnect", r.reconnect}, {"cancel", r.cancel}}
	for _, step := range steps {
		outcome := step.take(ctx)
		if r.traded != "" {
			outcome = fail(fmt.Errorf("%s of the order has traded", r.traded), "--price: it must be far from the market")
		} else if ctx.Err() != nil {
			return fmt.Errorf("interrupted at step %q", step.name)
		}
		say(r.out, "%-9s  %-7s  %s", step.name, outcome.verdict, outcome.text)
		if outcome.advice != "" {
			say(r.out, "%18s  Check %s.", "", outcome.advice)
		}
		if outcome.verdict == failed {
			return fmt.Errorf("step %q failed with profile %s", step.name, r.profile.Name)
		}
	}
	return nil
}

func (r *run) logOn(ctx context.Context) result {
	if err := r.connect(ctx); err != nil {
		return fail(err, logonAdvice(err))
	}
	return pass("as %s, to %s", r.venue.SenderCompID, r.venue.TargetCompID)
}

// connect gives up at the first failure, unless there is another address, since venues ban repeated ones.
func (r *run) connect(ctx context.Context) error {
	if err := r.start(); err != nil {
		return err
	}
	var v status.Venue
	err := r.await(ctx, func() bool {
		v = r.venueStatus()
		return v.State == status.Up || v.Session.LastError != "" && len(r.venue.Failover) == 0
	})
	if why := cmp.Or(v.Session.LastError, v.Session.LastLogout); v.State != status.Up && why != "" {
		return errors.New(why)
	}
	return err
}

func (r *run) rest(ctx context.Context) result {
	order, err := r.place(ctx)
	if err != nil {
		return fail(err, r.requestAdvice(err, r.profile.Certify.Order, "the order's terms and --field, then the profile keys certify.order and ids.form"))
	}
	return pass("%s rests as %s", r.order, nameOf(order))
}

func (r *run) place(ctx context.Context) (order status.Order, err error) {
	r.hasOrdered = true
	if err := r.send(r.newOrder()); err != nil {
		return order, err
	}
	var isOpen bool
	err = r.await(ctx, func() bool {
		order, isOpen = r.open()
		return !isOpen || order.State == "open" && slices.ContainsFunc(r.heard, isWorking)
	})
	if err == nil && !isOpen {
		err = errors.New("the order has ended")
	}
	if err == nil {
		r.resting = &order
	}
	return order, r.explained(err)
}

func (r *run) replace(ctx context.Context) result {
	template := r.profile.Certify.Replace
	if template.Type == "" {
		return result{verdict: skipped, text: "the profile says that the venue has no replace (certify.replace)"}
	}
	order, isOpen := r.open()
	isReplaced := func() bool {
		quantity, err := fix.ParseDecimal([]byte(order.Quantity))
		return isOpen && err == nil && quantity.Equal(r.order.NewQuantity) && slices.ContainsFunc(r.heard, isWorking)
	}
	err := r.send(r.stamped(r.about(template, order)))
	if err == nil {
		err = r.await(ctx, func() bool {
			order, isOpen = r.open()
			return !isOpen || isReplaced() || r.refusal() != nil
		})
	}
	if !isReplaced() {
		err = r.explained(cmp.Or(err, errors.New("the order has ended")))
		return fail(err, r.requestAdvice(err, template, fmt.Sprintf("--new-quantity, then the profile keys certify.replace and requests.%s", template.Type)))
	}
	return pass("its quantity is now %s, as %s", r.order.NewQuantity, nameOf(order))
}

const statusAdvice = `the profile keys own.status and reports.status_header; own.status = "" says that the venue cannot be asked`

func (r *run) status(ctx context.Context) result {
	if why := r.whyUnaskable(); why != "" {
		return result{verdict: skipped, text: why}
	}
	answer, err := r.ask(ctx)
	switch {
	case err != nil:
		return fail(err, statusAdvice)
	case !isWorking(answer):
		return fail(fmt.Errorf("the venue does not say that the order rests: %s", wordsOf(answer)), statusAdvice)
	}
	return pass("the venue says that it rests")
}

func (r *run) whyUnaskable() string {
	switch {
	case r.profile.Own.Status.Type == "":
		return "the profile says that the venue cannot be asked (own.status)"
	case r.venue.NoStatusRequest:
		return "the configuration says that the venue cannot be asked (no_status_request)"
	}
	return ""
}

// ask sends the question that the gateway asks about an unknown order. The answer may be a reject.
func (r *run) ask(ctx context.Context) (answer *fix.Message, err error) {
	order, _ := r.open()
	if err := r.send(r.about(r.profile.Own.Status, order)); err != nil {
		return nil, err
	}
	err = r.await(ctx, func() bool {
		answer = cmp.Or(r.statusAnswer(), r.refusal())
		return answer != nil
	})
	if err == nil && r.venueStatus().Throttled > 0 && !isWorking(answer) { // which says nothing of the order
		return nil, fmt.Errorf("the venue throttled us, so check its limits first: %s", wordsOf(answer))
	}
	return answer, r.explained(err)
}

// reconnect restarts the gateway, so that the order must come back from the journal too.
func (r *run) reconnect(ctx context.Context) result {
	if err := r.stop(); err != nil {
		return fail(err, "")
	}
	pause := time.Second
	if attempts := r.profile.Session.Attempts; attempts.Count > 0 {
		pause = max(pause, attempts.Per/time.Duration(attempts.Count))
	}
	time.Sleep(pause) // also when interrupted, since cleanUp must log on too
	r.heard = nil
	if err := r.connect(ctx); err != nil {
		return fail(err, "the profile keys session.reset_on_logon and session.attempts")
	}
	_, rests := r.open()
	if rests && r.whyUnaskable() != "" {
		return pass("logged on again, and no report says that the order has ended")
	}
	if rests {
		answer, err := r.ask(ctx)
		if err != nil {
			return fail(err, statusAdvice)
		}
		rests = isWorking(answer)
	}
	if !rests && r.cancelPresumedGone() {
		return fail(errors.New("the venue did not know the order when asked about it, and yet cancelled it"), statusAdvice)
	}
	if !rests {
		r.isDropped = true
		return result{verdict: noted, text: "logged on again, but the order has ended: the venue cancels on disconnect, which a Logon field may turn off"}
	}
	return pass("logged on again, and the venue says that the order still rests")
}

// cancel halts the gateway, with a second order if the first has not outlived the reconnect.
func (r *run) cancel(ctx context.Context) result {
	advice := "the profile keys own.cancel and ids.form"
	if r.profile.Own.MassCancel.Type != "" {
		advice = "the profile keys own.cancel, own.mass_cancel and ids.form"
	}
	order, isOpen := r.open()
	if r.isDropped && isOpen { // a status answer does not end a GTC order: the refusal of a cancel does
		if err := r.halt(order); r.strategyStatus().Open > 0 {
			return fail(err, advice+`, and answers.gone if those words mean "no such order"`)
		}
		r.denied = nil // the venue has now said twice that it is gone
	}
	which := ""
	if r.isDropped || !isOpen {
		which = "a second order, "
		err := cmp.Or(ctx.Err(), r.last.Resume(status.Scope{}))
		if err == nil {
			order, err = r.place(ctx)
		}
		if err != nil {
			return fail(fmt.Errorf("a second order, for the halt to cancel: %w", err), "")
		}
	}
	if err := r.halt(order); err != nil {
		return fail(err, advice+", and whether the venue cancels on disconnect")
	}
	return pass("a halt cancelled %s%s", which, nameOf(order))
}

// halt succeeds only if the venue carries out the gateway's cancel. Ctrl-C does not cut it short.
func (r *run) halt(order status.Order) error {
	r.forget()
	before := r.strategyStatus()
	if err := r.last.Halt(status.Scope{}, true); err != nil {
		return err
	}
	var now status.Strategy
	err := r.await(context.Background(), func() bool {
		now = r.strategyStatus()
		return now.Open == 0 || now.StuckCancels > 0
	})
	switch {
	case now.VenueRejected > before.VenueRejected:
		err = fmt.Errorf("the venue refused the cancel: %q", now.LastVenueReject)
	case err == nil && !slices.ContainsFunc(r.heard, isCanceled):
		err = r.explained(errors.New("the venue did not confirm the cancel"))
	}
	if err != nil && now.Open == 0 {
		r.denied = append(r.denied, order)
		r.resting = nil
	}
	return err
}

// cancelPresumedGone cancels an order that the gateway has let go of though no report ended it: the venue may have
// denied it for a fault in the request. It reports whether the order still rested.
func (r *run) cancelPresumedGone() bool {
	if _, isOpen := r.open(); isOpen || r.resting == nil {
		return false
	}
	order := *r.resting
	r.resting = nil
	err := r.send(r.about(r.profile.Own.Cancel, order))
	if err == nil {
		err = r.await(context.Background(), func() bool { return slices.ContainsFunc(r.heard, isCanceled) || r.refusal() != nil })
	}
	if err != nil {
		r.denied = append(r.denied, order)
	}
	return slices.ContainsFunc(r.heard, isCanceled)
}

// cleanUp cancels what the steps have left, and names each order that may still rest.
func (r *run) cleanUp() error {
	if !r.hasOrdered {
		return nil
	}
	var trouble error
	if r.shutDown == nil {
		trouble = r.start()
	}
	if order, isOpen := r.open(); isOpen && trouble == nil {
		say(r.out, "Cancelling %s.", nameOf(order))
		trouble = r.halt(order)
	}
	if trouble == nil && r.cancelPresumedGone() {
		say(r.out, "The order still rested, and is cancelled.")
	}
	if r.traded != "" {
		say(r.out, "TRADED: %s of the order to %s.", r.traded, r.order)
	}
	left := r.denied
	if order, isOpen := r.open(); isOpen {
		left = append(left, order)
	}
	if len(left) == 0 {
		say(r.out, "No order is left.")
		return nil
	}
	for _, order := range left {
		say(r.out, "MAY STILL REST: %s, in %s at %s. Cancel it at the venue.", nameOf(order), order.Symbol, order.Price)
	}
	return errors.Join(errors.New("an order may be left at the venue"), trouble)
}

func nameOf(o status.Order) string {
	if o.OrderID == "" {
		return "ClOrdID " + o.ClOrdID
	}
	return fmt.Sprintf("ClOrdID %s, OrderID %s", o.ClOrdID, o.OrderID)
}
