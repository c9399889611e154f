package gateway_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/fixtest"
)

func renameVenue(cfg *config.Config) {
	cfg.Venues[0].Name = "other"
	for i := range cfg.Strategies {
		cfg.Strategies[i].Venue = "other"
	}
}

func addPrefix(cfg *config.Config)      { cfg.Strategies[0].IDPrefix = "A-" }
func removeStrategy(cfg *config.Config) { cfg.Strategies = cfg.Strategies[1:] }

func TestAChangeThatStrandsStateIsRefused(t *testing.T) {
	t.Parallel()
	const hourly, brief = `{ max = 9, per = "1h" }`, `{ max = 9, per = "1ms" }`
	for name, c := range map[string]struct {
		limits       string
		open         bool
		change       func(*config.Config)
		cause, leave string // both empty if the change is allowed
	}{
		"venue with a window":    {hourly, false, renameVenue, "still count in the windows", "exch"},
		"venue with an order":    {brief, true, renameVenue, `venue "exch" is no longer configured`, "exch"},
		"prefix with an order":   {hourly, true, addPrefix, "id_prefix", "ALPHA"},
		"strategy with an order": {hourly, true, removeStrategy, "no longer configured", "ALPHA"},
		"idle venue":             {brief, false, renameVenue, "", ""},
		"idle prefix":            {hourly, false, addPrefix, "", ""},
		"idle strategy":          {hourly, false, removeStrategy, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := run(t, setup{limits: c.limits})
			alpha := b.client("ALPHA")
			if alpha.place("a"); !c.open {
				alpha.Send(fixtest.Cancel("c", "a"))
				alpha.Expect("11=c|39=4")
			}
			fixtest.Check(t, b.stop())
			openOrders := func(change func(*config.Config), forget ...string) (int, error) {
				cfg, err := config.Load(b.path("sluice.toml"))
				fixtest.Check(t, err)
				change(cfg)
				cfg.Forget = forget
				g, err := gateway.Open(cfg, b.opts)
				if err != nil {
					return 0, err
				}
				return g.Status().Strategies[0].Open, g.Close()
			}
			undone := func(*config.Config) {}

			if c.cause != "" {
				_, err := openOrders(c.change, "BETA")
				if !errors.Is(err, gateway.ErrConfig) || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), `forget = ["`+c.leave+`"]`) {
					t.Fatalf("the change gave %v", err)
				}
				if n, err := openOrders(undone); err != nil || (n == 1) != c.open {
					t.Fatalf("with the change undone: %d open orders, %v", n, err)
				}
			}
			for _, forget := range []string{c.leave, ""} {
				if n, err := openOrders(c.change, forget); err != nil || n != 0 {
					t.Fatalf("forgetting %q: %d open orders, %v", forget, n, err)
				}
			}
		})
	}
}
