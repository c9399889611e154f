package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/terminal"
)

func init() {
	cmd := &cobra.Command{
		Use:   "send STRATEGY MESSAGE",
		Short: "Send one request through a running gateway, and print the answers",
		Long: `Send one request through a running gateway, in a strategy's name, and print the answers.

ClOrdID(11) and TransactTime(60) are filled in. The request meets that strategy's limits, risk checks and
halts, and an order is then the strategy's own. Its FIX session is not used, and it still gets every report:
this command prints copies. It exits with status 1 if the request is rejected, or unanswered after 10 s.`,
		Example: `  sluice send ALPHA "35=D|55=ABC|54=1|38=10|40=2|44=1.50"
  sluice send ALPHA "35=F|41=A-1042|55=ABC|54=1|38=10"`,
		Annotations: map[string]string{followsStart: "yes"},
		Args:        cobra.ExactArgs(2),
		PreRunE: func(_ *cobra.Command, args []string) error {
			_, err := api.ParseTyped(args[1])
			return err
		},
	}
	root.AddCommand(remote(cmd, func(gateway *client.Client, args []string) error {
		exchange, err := client.Call(cmd.Context(), gateway, api.Send{Strategy: args[0], Message: args[1]})
		if err != nil {
			return err
		}
		answers := parseAll(exchange.Answers)
		if err := terminal.WriteExchange(cmd.OutOrStdout(), &parseAll([][]byte{exchange.Request})[0], answers); err != nil {
			return err
		}
		switch {
		case len(answers) == 0:
			return errors.New(`no answer has come. The request may still be queued or under way: see "sluice orders"`)
		case exchange.Refused:
			return errors.New("the request was rejected")
		}
		return nil
	}))
}

// parseAll reads messages that the gateway has read already.
func parseAll(raw [][]byte) []fix.Message {
	messages := make([]fix.Message, len(raw))
	for i := range raw {
		_ = messages[i].Parse(raw[i])
	}
	return messages
}
