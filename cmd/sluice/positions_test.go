package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web/api"
)

// addKeys gives ALPHA more keys, by a reload.
func (d desk) addKeys(keys string) {
	d.Helper()
	path := filepath.Join(d.dir, "sluice.toml")
	text, err := os.ReadFile(path)
	fixtest.Check(d, err)
	fixtest.Check(d, os.WriteFile(path, append(text, keys...), 0o600))
	d.sluice("reload", 0)
}

func TestPositionsAreShownAndSet(t *testing.T) {
	d := openDesk(t, "100")
	d.sluice("positions", 0, "^No position.\n$")
	d.alpha.Send(fixtest.Order("A1"))
	d.alpha.Expect("11=A1|39=0")
	d.venue.Send(fixtest.Fill("A1", "1"))
	d.alpha.Expect("11=A1|39=1")

	d.sluice("positions set ALPHA ES --quantity -2.5 --price 4000.25 --multiplier 50", 0, "ALPHA in ES is -2.5")
	d.sluice("positions price exch ABC --price 2", 0, "ABC at exch is 2")
	d.sluice("positions --venue exch", 0, `ALPHA +exch +ABC +1 +1 +2 +2\n`, `ES +-2.5 +50 +500031.25 +4000.25\n`)
	d.sluice("positions set ALPHA ES --quantity 0", 0)
	var list api.PositionList
	if err := json.Unmarshal(d.sluice("positions --json", 0), &list); err != nil || len(list.Positions) != 1 {
		t.Errorf("%+v, %v", list, err)
	}

	d.sluice("positions set ALPHA ES", 2, "quantity")
	d.sluice("positions set ALPHA ES --quantity 1,000", 2, "plain decimal")
	d.sluice("positions set GAMMA ES --quantity 1 --price 1", 1, `no strategy "GAMMA"`)
	d.sluice("positions price exch ES --price 0", 1, "cannot be zero")
	d.sluice("positions --strategy GAMMA", 1, `no strategy "GAMMA"`)
}

func TestARunawayIsHaltedAndMayFlatten(t *testing.T) {
	d := openDesk(t, "100")
	d.addKeys("max_position = 20\nprice_band = '5%'\nhalt_after = '2/1h'\n")
	d.alpha.Send(fixtest.Orders("A", 5)...)
	d.alpha.ExpectCount(3, "39=8")
	d.sluice("status", 0, "logged on, halted", "ALPHA: halted: halt_after 2/1h was reached; .* over max_position 20",
		`checks: price_band 5%, max_position 20 of 20 \(ABC\), halt_after 0 of 2/1h`, "no reference price for: ABC")

	d.sluice("positions set ALPHA ABC --quantity 7", 0)
	// A wrong name does not keep the others from being halted.
	d.sluice("halt --strategy GAMMA --strategy ALPHA --reduce-only --cancel", 1, `no strategy "GAMMA"`)
	d.alpha.ExpectCount(2, "35=8|39=4")
	d.sluice("halt --strategy ALPHA --reduce-only", 0, `^Halted: strategy ALPHA \(reduce-only\)\n$`)
	d.alpha.Send("35=D|11=S1|55=ABC|54=2|38=8|40=1", "35=D|11=S2|55=ABC|54=2|38=7|40=1")
	d.alpha.Expect("11=S1|39=8")
	d.alpha.Expect("11=S2|39=0")
	d.sluice("resume --strategy ALPHA --strategy ALPHA", 0, "nothing")
	d.sluice("orders --strategy ALPHA --strategy GAMMA", 2, "only one")
}
