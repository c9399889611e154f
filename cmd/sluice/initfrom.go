package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/movein"
	"github.com/sluice/sluice/internal/web/terminal"
)

// initFrom is "init --from".
type initFrom struct {
	settings, store string
	limits          []string
}

func (f *initFrom) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.settings, "from", "", "take the sessions of this QuickFIX settings `file`")
	cmd.Flags().StringVar(&f.store, "store", "", "with --from: the `directory` of their sequence numbers, if not FileStorePath")
	cmd.Flags().StringArrayVar(&f.limits, "limit", nil, "with --from: a limit of the venue as `MAX/PER`; repeatable")
	cmd.MarkFlagsMutuallyExclusive("from", "profile")
}

func (f *initFrom) isWanted() bool { return f.settings != "" || f.store != "" || f.limits != nil }

func (f *initFrom) run(cmd *cobra.Command, path string) error {
	if f.settings == "" {
		return errors.New("--store and --limit go with --from")
	}
	limits, err := parseLimits(f.limits)
	if err != nil {
		return err
	}
	plan, err := movein.Convert(f.settings, f.store)
	if err != nil {
		return err
	}
	text, err := plan.Config(limits)
	if err != nil {
		return failed(err)
	}
	files := map[string]string{path: text}
	for _, s := range plan.Sessions {
		if s.Password != "" {
			files[filepath.Join(filepath.Dir(path), s.PasswordFile())] = s.Password + "\n"
		}
	}
	if err := createAll(files); err != nil {
		return err
	}

	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", path)
	plan.Explain(cmd.OutOrStdout())
	for _, note := range plan.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", terminal.PrintableLines(note))
	}
	if _, err := config.Load(path); err != nil {
		fmt.Fprintf(cmd.OutOrStdout(), "\nBefore the gateway can start, mend this in its file:\n%v\n", err)
	}
	return nil
}

// createAll writes private files, unless one of them exists with other contents.
func createAll(files map[string]string) error {
	for path, text := range files {
		if old, err := os.ReadFile(path); err == nil && string(old) != text {
			return fmt.Errorf("%s already exists, and stays as it is", path)
		}
	}
	for path, text := range files {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return failed(err)
		}
	}
	return nil
}
