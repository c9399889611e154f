package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/shopspring/decimal"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/certify"
)

// certifyFlags are the flags of the certify command.
type certifyFlags struct {
	venue, symbol, side          string
	price, quantity, newQuantity string
	fields                       []string
	timeout                      time.Duration
	yes                          bool
}

func init() {
	var f certifyFlags
	cmd := &cobra.Command{
		Use:   "certify [FILE]",
		Short: "Try the configured venue's test environment, step by step",
		Long: `Try a venue with one real limit order: log on, rest the order, replace it, ask about it, reconnect, and
cancel it as a halt would. A step that fails shows the venue's words and the key to change.

Use the venue's test environment, and a price far from the market. The gateway must be stopped, with no
open orders there. Also after a failure or Ctrl-C the order is cancelled, or else named.`,
		Example: "  sluice certify --symbol BTC-USD --price 100 --quantity 0.002",
	}
	path := configArg(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.venue, "venue", "", "the venue's `name`, if there are several")
	flags.StringVar(&f.symbol, "symbol", "", "the order's Symbol(55)")
	flags.StringVar(&f.side, "side", "buy", "buy or sell")
	flags.StringVar(&f.price, "price", "", "a limit `price` at which it will not trade")
	flags.StringVar(&f.quantity, "quantity", "", "its `quantity`")
	flags.StringVar(&f.newQuantity, "new-quantity", "", "the smaller `quantity` of the replace (default half)")
	flags.StringArrayVar(&f.fields, "field", nil, "a further field of the order as `TAG=VALUE`, such as 1=ACCOUNT; repeatable")
	flags.DurationVar(&f.timeout, "timeout", 20*time.Second, "how long to wait for each answer")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask for confirmation")
	complete(cmd, "side", "buy", "sell")
	for _, name := range []string{"symbol", "price", "quantity"} {
		_ = cmd.MarkFlagRequired(name) // fails only if the flag is missing
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd, *path) }
	root.AddCommand(cmd)
}

func (f *certifyFlags) run(cmd *cobra.Command, path string) error {
	order, err := f.order()
	if err != nil {
		return err
	}
	if f.timeout <= 0 {
		return errors.New("--timeout must be positive")
	}
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	venue, err := f.chooseVenue(cfg)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), `This logs on to venue %s at %s (profile %s), and sends a REAL order: %s.
As far as the venue can, it reduces that to %s and asks about it. Then it reconnects, and cancels it. If the reconnect ends the order, it sends a second.
`, venue.Name, strings.Join(append([]string{venue.Address}, venue.Failover...), " or "), venue.Dialect().Name, order, order.NewQuantity)
	if !f.yes && !confirmUnlessInterrupted(cmd, "Go on?") {
		return failed(errors.New("not confirmed, so nothing was sent"))
	}
	signal.Ignore(syscall.SIGPIPE) // the order must be cancelled even if the output's reader has gone
	trial, err := certify.Open(cfg, venue)
	if errors.Is(err, gateway.ErrConfig) {
		return err
	} else if err != nil {
		return failed(fmt.Errorf("certify needs the venue's session to itself: %w", err))
	}
	return failed(errors.Join(trial.Run(cmd.Context(), order, f.timeout, cmd.OutOrStdout()), trial.Close()))
}

func confirmUnlessInterrupted(cmd *cobra.Command, question string) bool {
	answer := make(chan bool, 1)
	defer context.AfterFunc(cmd.Context(), func() { answer <- false })()
	go func() { answer <- confirm(cmd, question) }()
	return <-answer
}

func (f *certifyFlags) chooseVenue(cfg *config.Config) (*config.Venue, error) {
	var names []string
	for i, v := range cfg.Venues {
		if v.Name == f.venue || f.venue == "" && len(cfg.Venues) == 1 {
			return &cfg.Venues[i], nil
		}
		names = append(names, v.Name)
	}
	return nil, fmt.Errorf("--venue must be one of %q", names)
}

func (f *certifyFlags) order() (o certify.Order, err error) {
	o.Symbol = f.symbol
	o.Sell = f.side == "sell"
	if f.side != "buy" && !o.Sell {
		return o, fmt.Errorf("--side %q is not buy or sell", f.side)
	}
	if !isFieldValue(f.symbol) {
		return o, fmt.Errorf("--symbol %q is empty, or holds a control character", f.symbol)
	}
	if o.Price, err = fix.ParseDecimal([]byte(f.price)); err != nil {
		return o, fmt.Errorf("--price %q is no number such as 1.50", f.price)
	}
	if o.Quantity, err = fix.ParseDecimal([]byte(f.quantity)); err != nil || !o.Quantity.IsPositive() {
		return o, fmt.Errorf("--quantity %q is no positive number", f.quantity)
	}
	o.NewQuantity = halve(o.Quantity)
	if f.newQuantity != "" {
		o.NewQuantity, err = fix.ParseDecimal([]byte(f.newQuantity))
	}
	if err != nil || !o.NewQuantity.IsPositive() || !o.NewQuantity.LessThan(o.Quantity) {
		return o, fmt.Errorf("--new-quantity %q is no number between 0 and --quantity", f.newQuantity)
	}
	o.Fields, err = parseOrderFields(f.fields)
	return o, err
}

// halve keeps to the quantity's own decimals where it can, as the lot size is not known.
func halve(quantity decimal.Decimal) decimal.Decimal {
	half := quantity.Mul(decimal.New(5, -1))
	if whole := half.Truncate(max(-quantity.Exponent(), 0)); whole.IsPositive() {
		return whole
	}
	return half
}

func parseOrderFields(texts []string) (fields fix.Builder, err error) {
	// With these the order would not be the one that the user confirms.
	reserved := []fix.Tag{fix.MsgType, fix.ClOrdID, fix.Symbol, fix.Side, fix.OrderQty, fix.Price, fix.OrdType}
	for _, text := range texts {
		number, value, _ := strings.Cut(text, "=")
		parsed, err := strconv.ParseUint(number, 10, 31)
		switch tag := fix.Tag(parsed); {
		case err != nil || tag == 0 || !isFieldValue(value):
			return nil, fmt.Errorf("--field %q is no TAG=VALUE, such as 1=ACCOUNT", text)
		case tag.IsHeader() || slices.Contains(reserved, tag):
			return nil, fmt.Errorf("--field: certify writes tag %d itself", tag)
		default:
			fields = fields.String(tag, value)
		}
	}
	return fields, nil
}

func isFieldValue(text string) bool {
	return text != "" && !strings.ContainsFunc(text, unicode.IsControl)
}
