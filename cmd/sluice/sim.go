package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/textfile"
	"github.com/sluice/sluice/sim"
)

func init() { root.AddCommand(simCommand()) }

// simFlags are the flags of the sim command.
type simFlags struct {
	rules                      sim.Rules
	network                    sim.Network
	listen, compID             string
	clients, limits            []string
	secretFile, passphraseFile string
	shared, asJSON             bool
	printSecret                bool
}

// A real venue's dialect brings its own version, CompID and limits. Only it has credentials.
var (
	standardOnly = []string{"begin-string", "comp-id", "limit", "throttle", "reject-by", "logout-after"}
	profileOnly  = []string{"tier", "key", "secret-file", "passphrase-file", "print-secret"}
)

func simCommand() *cobra.Command {
	var f simFlags
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Run a simulated exchange as a FIX server",
		Long: `Run a simulated exchange as a FIX server, with an order book and a throttle that counts
messages as they arrive. It keeps nothing on disk.

By default it speaks standard FIX and takes any password. With --profile it plays a real venue as
strictly as that venue's published text: its logon signature, messages, answers and limits.

On Ctrl-C it prints what it saw, and exits with status 1 if a limit was breached.`,
		Example: `  sluice sim --limit 100/1s --throttle clock --reject-by j --logout-after 50
  sluice sim --profile kraken-spot --tier pro`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	usual := sim.Standard.Client()
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:9878", "`ADDRESS` to listen on")
	flags.StringVar((*string)(&f.rules.Profile), "profile", string(sim.Standard), "`NAME` of the dialect: "+strings.Trim(fmt.Sprint(sim.Profiles()), "[]"))
	complete(cmd, "profile", sim.Profiles()...)
	flags.StringVar(&f.rules.Tier, "tier", "", "the account's `LEVEL` of limits: starter, intermediate or pro at Kraken, 4 to 1 at Deribit (default the lowest)")
	flags.StringVar(&f.rules.Credentials.Key, "key", "", "the API `KEY` that a profile accepts (default sim-key)")
	flags.StringVar(&f.secretFile, "secret-file", "", "`FILE` with that key's secret (default a sample)")
	flags.StringVar(&f.passphraseFile, "passphrase-file", "", "`FILE` with that key's passphrase (default sim-passphrase)")
	flags.BoolVar(&f.printSecret, "print-secret", false, "print the profile's sample secret, and exit")
	flags.StringVar(&f.compID, "comp-id", usual.VenueCompID, "the exchange's CompID")
	flags.StringSliceVar(&f.clients, "client", []string{usual.CompID}, "SenderCompID of a client to accept; repeatable")
	flags.StringVar((*string)(&f.rules.Version), "begin-string", string(usual.Version), "FIX.4.2, FIX.4.4 or FIXT.1.1")
	complete(cmd, "begin-string", fix.FIX42, fix.FIX44, fix.FIXT11)
	flags.StringArrayVar(&f.limits, "limit", []string{"50/1s"}, "each client's limit as `MAX/PER`, or a bucket such as 60+1/1s; repeatable")
	flags.BoolVar(&f.shared, "shared", false, "count all clients together, as one account")
	flags.Uint64Var(&f.network.Seed, "seed", 1, "seed of jitter, stalls and outages")
	flags.BoolVar(&f.asJSON, "json", false, "print the summary as JSON")
	addVenueFlags(cmd, &f.rules.Throttle, &f.network)
	return cmd
}

func (f *simFlags) run(cmd *cobra.Command) error {
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	settle := f.settleProfile
	if f.rules.Profile == sim.Standard {
		settle = f.settleStandard
	}
	if err := settle(cmd); err != nil {
		return err
	}
	opts := sim.ServerOptions{Network: f.network, Logger: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
	for _, client := range f.clients {
		opts.Clients = append(opts.Clients, sim.Client{CompID: client, VenueCompID: f.compID, Rules: f.rules})
	}
	if err := opts.Validate(); err != nil {
		return err
	}
	if f.printSecret {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSpace(f.rules.Profile.Client().Credentials.Secret))
		return failed(err)
	}
	server, err := sim.Serve(f.listen, opts)
	if err != nil {
		return failed(err)
	}
	opts.Logger.Info("simulated exchange is listening", "address", server.Addr(), "comp_id", f.compID,
		"clients", f.clients, "begin_string", f.rules.Version, "limits", f.limits, "profile", f.rules.Profile)
	<-cmd.Context().Done()
	server.Close()
	return printClients(cmd.OutOrStdout(), server.Stats(), f.asJSON)
}

// settleStandard turns the flags into the rules of the standard dialect.
func (f *simFlags) settleStandard(cmd *cobra.Command) error {
	if i := slices.IndexFunc(profileOnly, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s needs the --profile of a real venue", profileOnly[i])
	}
	limits, err := parseLimits(f.limits)
	if f.shared {
		for i := range limits {
			limits[i].Shared = fmt.Sprint("limit", i+1)
		}
	}
	f.rules.Throttle.Limits = limits
	return err
}

// settleProfile turns the flags into the rules of a real venue's dialect.
func (f *simFlags) settleProfile(cmd *cobra.Command) error {
	if err := f.rules.Validate(); err != nil {
		return err
	}
	if i := slices.IndexFunc(standardOnly, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s is for the standard profile: %s has its own", standardOnly[i], f.rules.Profile)
	}
	usual := f.rules.Profile.Client()
	f.rules.Version = usual.Version
	f.compID = usual.VenueCompID
	f.limits = []string{"the venue's"}
	if !cmd.Flags().Changed("client") {
		f.clients = []string{usual.CompID}
		if usual.CompID == usual.Credentials.Key { // this venue knows its clients by their API keys
			f.clients[0] = cmp.Or(f.rules.Credentials.Key, usual.CompID)
		}
	}
	if f.shared {
		f.rules.Account = "shared"
	}
	return cmp.Or(
		readCredential("--secret-file", f.secretFile, &f.rules.Credentials.Secret),
		readCredential("--passphrase-file", f.passphraseFile, &f.rules.Credentials.Passphrase),
	)
}

// readCredential reads a file, if one is named, without the line end that editors add.
func readCredential(flag, path string, into *string) error {
	if path == "" {
		return nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	*into = strings.TrimSpace(string(text))
	if *into == "" {
		return fmt.Errorf("%s: %s is empty", flag, path)
	}
	return nil
}

func printClients(w io.Writer, clients []sim.ClientStats, asJSON bool) (err error) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	breaches := 0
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
