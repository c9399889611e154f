package certify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quickfixgo/quickfix"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/gateway/status"
)

const strategyName = "CERTIFY"

// desk is the trial's gateway, as its one strategy and its operator see it.
type desk struct {
	cfg      *config.Config
	patience time.Duration

	last     *gateway.Gateway // the one that has the session's latest numbers
	strategy *gateway.Strategy
	shutDown func() error // nil while no gateway runs

	heard  []*fix.Message // since the last request
	traded string         // CumQty(14), once any of the order has

	resting *status.Order // as it last stood, until a report ends it
}

// start runs a gateway, which connects to the venue.
func (d *desk) start() error {
	g, err := gateway.Open(d.cfg, quiet())
	if err != nil {
		return err
	}
	d.strategy, err = g.Attach(strategyName)
	if err = errors.Join(err, g.TakeSeq(d.cfg.Venues[0].Name, d.last)); err != nil {
		return errors.Join(err, g.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- g.Run(ctx) }()
	d.last = g
	d.shutDown = func() error {
		d.strategy.Close()
		cancel()
		return <-done
	}
	return nil
}

// stop logs out, and closes the gateway.
func (d *desk) stop() error {
	if d.shutDown == nil {
		return nil
	}
	defer func() { d.shutDown = nil }()
	return d.shutDown()
}

func (d *desk) venueStatus() status.Venue { return d.last.Status().Venues[0] }

func (d *desk) strategyStatus() status.Strategy { return d.last.Status().Strategies[0] }

// open returns the order that the gateway holds, if it holds one.
func (d *desk) open() (order status.Order, isOpen bool) {
	orders, _, _ := d.last.Orders(status.Scope{}, false, 1) // the widest scope cannot be wrong
	if len(orders) == 0 {
		return order, false
	}
	if d.resting != nil {
		d.resting = &orders[0]
	}
	return orders[0], true
}

func (d *desk) send(bare []byte) error {
	m := quickfix.NewMessage()
	if err := quickfix.ParseMessage(m, bytes.NewBuffer(fix.Builder(nil).Frame(d.cfg.Venues[0].BeginString, bare))); err != nil {
		return err
	}
	d.forget()
	_, err := d.strategy.Send(m)
	return err
}

// forget passes over the reports so far, so that none is taken for the answer to what comes next.
func (d *desk) forget() {
	d.listen()
	d.heard = nil
}

// listen takes in reports until there is a pause.
func (d *desk) listen() {
	const pause = 20 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), pause)
	defer cancel()
	for {
		report, err := d.strategy.Receive(ctx)
		if err != nil {
			<-ctx.Done()
			return
		}
		d.heard = append(d.heard, report.Message)
		if hasEnded(report.Message) {
			d.resting = nil
		}
		if filled, err := fix.ParseDecimal(report.Get(fix.CumQty)); err == nil && filled.IsPositive() {
			d.traded = filled.String()
		}
	}
}

var errSilence = errors.New("no answer that the gateway understands")

// await takes in reports until a condition holds, and then those that came with it.
func (d *desk) await(ctx context.Context, holds func() bool) error {
	for deadline := time.Now().Add(d.patience); !holds(); d.listen() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w in %v", errSilence, d.patience)
		}
	}
	d.listen()
	return nil
}
