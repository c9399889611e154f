package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/movein"
	"github.com/sluice/sluice/internal/story"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

// adoption is one run of "orders adopt".
type adoption struct {
	cmd     *cobra.Command
	gateway *client.Client
	session api.Session

	logs   []string
	prefix string
	yes    bool
}

func adoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt [STRATEGY]",
		Short: "Give a strategy the orders that its venue holds and the gateway does not",
		Long: `Give a strategy the orders that its venue holds and the gateway does not, as after moving in or on
a replacement machine. From then on the strategy gets their reports, and a halt cancels them.

It asks the venue with an OrderMassStatusRequest, or reads the session's FIX logs. It lists what it found,
and asks before it changes anything. STRATEGY may be left out if there is only one.`,
		Example:     "  sluice orders adopt ALPHA\n  sluice orders adopt ALPHA --log log/FIX.4.4-FIRM-EXCH.messages.current.log",
		Annotations: map[string]string{followsStart: "yes"},
		Args:        cobra.MaximumNArgs(1),
	}
	a := &adoption{cmd: cmd}
	cmd.Flags().StringArrayVar(&a.logs, "log", nil, "read this FIX log `file` instead of asking; repeat it for several, oldest first")
	cmd.Flags().StringVar(&a.prefix, "prefix", "", "only orders whose ClOrdID starts with this `text`")
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask")
	return remote(cmd, func(gateway *client.Client, args []string) (err error) {
		a.gateway = gateway
		a.session, err = client.Call(cmd.Context(), gateway, api.SessionOf{Strategy: strings.Join(args, "")})
		if err != nil {
			return err
		}
		return a.run()
	})
}

func (a *adoption) run() error {
	find := a.askVenue
	if len(a.logs) > 0 {
		find = a.readLogs
	}
	reports, err := find()
	if err != nil {
		return err
	}
	found, err := a.offer(reports, true)
	if err != nil {
		return err
	}
	found = distinct(found)
	out := a.cmd.OutOrStdout()
	var chosen [][]byte
	for i := range found {
		o := &found[i]
		if o.Obstacle == "" && !strings.HasPrefix(o.ClOrdID, a.prefix) {
			o.Obstacle = "of --prefix"
		}
		if o.Obstacle == "" {
			chosen = append(chosen, reports[o.Report])
		}
	}
	if err := terminal.WriteAdoptions(out, found); err != nil {
		return err
	}
	if len(chosen) == 0 {
		_, err := fmt.Fprintf(out, "Open orders found: %d. There is none to adopt.\n", len(found))
		return err
	}
	if !a.yes && !confirm(a.cmd, fmt.Sprintf("Give these %d orders at %s to %s?", len(chosen), a.session.Venue, a.session.Strategy)) {
		return errors.New("nothing was adopted")
	}
	return a.adopt(chosen)
}

// distinct lists each order once, though an answer to another question may have shown it too.
func distinct(found []status.Adoption) []status.Adoption {
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(found, func(o status.Adoption) bool {
		key := [2]string{o.ClOrdID, o.OrderID}
		isRepeat := seen[key]
		seen[key] = true
		return isRepeat
	})
}

func (a *adoption) adopt(reports [][]byte) error {
	done, err := a.offer(reports, false)
	adopted := 0
	for _, o := range done {
		if o.Obstacle == "" {
			adopted++
		} else {
			fmt.Fprintln(a.cmd.OutOrStdout(), terminal.PrintableLines(o.ClOrdID+" is left out after all: "+o.Obstacle))
		}
	}
	fmt.Fprintf(a.cmd.OutOrStdout(), "Orders given to %s: %d.\n", a.session.Strategy, adopted)
	return err
}

// offer passes reports to the gateway, in parts that fit a request.
func (a *adoption) offer(reports [][]byte, onlyCheck bool) (found []status.Adoption, err error) {
	const mostBytes = 32 << 10
	for from, to := 0, 0; from < len(reports); from = to {
		for size := 0; to < len(reports) && size < mostBytes; to++ {
			size += len(reports[to])
		}
		part, err := client.Call(a.cmd.Context(), a.gateway, api.Adopt{Strategy: a.session.Strategy, Reports: reports[from:to], OnlyCheck: onlyCheck})
		if err != nil {
			return found, err
		}
		for _, o := range part {
			o.Report += from
			found = append(found, o)
		}
	}
	return found, nil
}

func (a *adoption) askVenue() ([][]byte, error) {
	const advice = "give a log of the session with --log"
	exchange, err := client.Call(a.cmd.Context(), a.gateway, api.AskForOrders{Strategy: a.session.Strategy})
	if err != nil {
		return nil, err
	}
	if len(exchange.Answers) == 0 {
		return nil, fmt.Errorf("%s has not answered the OrderMassStatusRequest. Some venues do not if no order is open; otherwise, %s", a.session.Venue, advice)
	}
	promised := 0
	for _, m := range parseAll(exchange.Answers) {
		if m.Type() != fix.ExecutionReport {
			return nil, fmt.Errorf("%s refuses the OrderMassStatusRequest; %s: %s", a.session.Venue, advice, terminal.PrintableLines(story.Describe(&m)))
		}
		total, _ := m.Int(fix.TotNumReports)
		promised = max(promised, total)
	}
	if promised > len(exchange.Answers) {
		return nil, fmt.Errorf("%s has announced %d orders, and sent only %d in time; try again, or %s", a.session.Venue, promised, len(exchange.Answers), advice)
	}
	return exchange.Answers, nil
}

func (a *adoption) readLogs() ([][]byte, error) {
	resting := movein.Resting{Venue: a.session.TargetCompID, Firm: a.session.SenderCompID}
	for _, path := range a.logs {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(resting.Read(f), f.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	reports, err := resting.Reports()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(a.logs, ", "), err)
	}
	return reports, nil
}
