package terminal_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/terminal"
	"github.com/sluice/sluice/internal/web/webtest"
)

func TestTerminalOutputHoldsNoControlCharacters(t *testing.T) {
	c := webtest.Connect(t, webtest.Serve(t, webtest.NewFake(), web.Options{}).Dir)
	now, err := c.Status(t.Context())
	fixtest.Check(t, err)
	list, err := c.Orders(t.Context(), status.OrderQuery{Most: 1})
	fixtest.Check(t, err)

	now.Disk.Full = true
	var text, asJSON strings.Builder
	fixtest.Check(t, errors.Join(terminal.WriteStatus(&text, now), terminal.WriteOrders(&text, list), terminal.WriteHalts(&text, now)))
	fixtest.Check(t, terminal.WriteJSON(&asJSON, list))
	webtest.Contains(t, text.String(),
		"ALPHA: waiting up to 1.2s: limit 50/1s is full\n",
		"ALPHA: rejected: 4 expired, 3 risk check\n",
		"backup: last Logout: "+webtest.Markup+`\u001b[2J\u009b\u202e\u000a`,
		"These are the first 1 of 2.\n",
		"Halted: all orders (the disk is full), strategy BETA\n",
	)
	if all := text.String() + asJSON.String(); strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("got %q", all)
	}
	var again api.OrderList
	fixtest.Check(t, json.Unmarshal([]byte(asJSON.String()), &again))
	if again.Orders[0] != list.Orders[0] {
		t.Errorf("JSON turned %+v into %+v", list.Orders[0], again.Orders[0])
	}
}
