package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim"
)

func init() { root.AddCommand(simCommand()) }

func simCommand() *cobra.Command {
	var (
		opts                    sim.ServerOptions
		rules                   sim.Rules
		listen, compID, version string
		clients, limits         []string
		shared, asJSON          bool
	)
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Run a simulated exchange as a FIX server",
		Long: `Run a simulated exchange as a FIX server, with an order book and a throttle that counts
messages as they arrive. It takes any password and keeps nothing on disk.

On Ctrl-C it prints what it saw, and exits with status 1 if a limit was breached.`,
		Example: "  sluice sim --limit 100/1s --throttle clock --reject-by j --logout-after 50",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if _, _, err := net.SplitHostPort(listen); err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			rules.Version = fix.Version(version)
			if rules.Throttle.Limits, err = parseLimits(limits); err != nil {
				return err
			}
			for i := range rules.Throttle.Limits {
				if shared {
					rules.Throttle.Limits[i].Shared = fmt.Sprint("limit", i+1)
				}
			}
			for _, client := range clients {
				opts.Clients = append(opts.Clients, sim.Client{CompID: client, VenueCompID: compID, Rules: rules})
			}
			if err := opts.Validate(); err != nil {
				return err
			}
			opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			server, err := sim.Serve(listen, opts)
			if err != nil {
				return failed(err)
			}
			opts.Logger.Info("simulated exchange is listening", "address", server.Addr(), "comp_id", compID,
				"clients", clients, "begin_string", version, "limits", limits)
			<-cmd.Context().Done()
			server.Close()
			return printClients(cmd.OutOrStdout(), server.Stats(), asJSON)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:9878", "`ADDRESS` to listen on")
	flags.StringVar(&compID, "comp-id", "EXCH", "the exchange's CompID")
	flags.StringSliceVar(&clients, "client", []string{"FIRM"}, "SenderCompID of a client to accept; repeatable")
	flags.StringVar(&version, "begin-string", string(fix.FIX44), "FIX.4.2, FIX.4.4 or FIXT.1.1")
	complete(cmd, "begin-string", fix.FIX42, fix.FIX44, fix.FIXT11)
	flags.StringArrayVar(&limits, "limit", []string{"50/1s"}, "each client's limit as `MAX/PER`; repeatable")
	flags.BoolVar(&shared, "shared", false, "count all clients together, as one account")
	flags.Uint64Var(&opts.Network.Seed, "seed", 1, "seed of jitter, stalls and outages")
	flags.BoolVar(&asJSON, "json", false, "print the summary as JSON")
	addVenueFlags(cmd, &rules.Throttle, &opts.Network)
	return cmd
}

// addVenueFlags gives cmd the flags that shape a simulated venue and the way to it.
func addVenueFlags(cmd *cobra.Command, throttle *sim.Throttle, network *sim.Network) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&throttle.Style), "throttle", string(sim.Sliding), "how the venue counts: sliding, clock, first or bucket")
	flags.StringVar((*string)(&throttle.RejectBy), "reject-by", string(sim.ByReport), "MsgType of the venue's refusals: 8, j, 3, or j8 for j with 380=8")
	complete(cmd, "throttle", sim.Sliding, sim.Clock, sim.First, sim.Bucket)
	flags.IntVar(&throttle.LogoutAfter, "logout-after", 0, "the venue logs out at the `N`th refusal within a window (0: never)")
	flags.DurationVar(&network.Latency, "latency", 0, "network delay, each way")
	flags.DurationVar(&network.Jitter, "jitter", 0, "further random delay of up to this much, each way")
	flags.DurationVar(&network.Stalls.Longest, "stall", 0, "the venue stops reading for up to this long")
	flags.DurationVar(&network.Stalls.Every, "stall-every", 2*time.Second, "one stall falls in each period of this length")
	flags.DurationVar(&network.Outages.Longest, "outage", 0, "the connection is down for up to this long")
	flags.DurationVar(&network.Outages.Every, "outage-every", 5*time.Minute, "one outage falls in each period of this length")
}

func parseLimits(texts []string) ([]config.Limit, error) {
	limits := make([]config.Limit, len(texts))
	for i, text := range texts {
		var err error
		if limits[i], err = config.ParseLimit(text); err != nil {
			return nil, err
		}
	}
	return limits, nil
}

func printClients(w io.Writer, clients []sim.ClientStats, asJSON bool) (err error) {
	table, breaches := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "client\tmessages\tbreaches\tlogouts\tpeak\tfills\topen orders")
	for _, c := range clients {
		var peaks []string
		for _, use := range c.Limits {
			peaks = append(peaks, strconv.Itoa(use.Peak))
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%d\t%d\n", c.Client, c.Messages, c.Breaches, c.Logouts, strings.Join(peaks, ", "), c.Fills, c.Open)
		breaches += c.Breaches
	}
	if asJSON {
		err = json.NewEncoder(w).Encode(map[string][]sim.ClientStats{"clients": clients})
	} else {
		err = table.Flush()
	}
	return failed(cmp.Or(err, breached(breaches)))
}

// breached returns an error if the simulated venue had to refuse anything.
func breached(breaches int) error {
	if breaches == 0 {
		return nil
	}
	return fmt.Errorf("the venue's limit was breached; messages refused: %d", breaches)
}
