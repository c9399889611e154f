package gateway_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
)

func TestAVenueCannotFillMemoryForAnAbsentStrategy(t *testing.T) {
	const size, fit, reports = 4000, 25, 600
	b := run(t, setup{})
	b.SetOverflow(fit * size)
	alpha := b.client("ALPHA")
	alpha.place("a")
	alpha.Cut()
	b.awaitAlpha("is away", func(s status.Strategy) bool { return !s.Session.LoggedOn })

	var fills []string
	for i := range reports {
		fills = append(fills, fixtest.Fill("a", strconv.Itoa(i))+"|58="+strings.Repeat("x", size))
	}
	go b.exch.Send(fills...)
	b.awaitAlpha("has a backlog", func(s status.Strategy) bool { return s.Backlog >= fit })
	time.Sleep(500 * time.Millisecond) // time enough to read them all; nothing signals a read that does not happen
	if backlog := b.Status().Strategies[0].Backlog; backlog > reports/2 {
		t.Errorf("%d reports were read, with room for %d", backlog, fit)
	}

	alpha.rejoin("")
	alpha.ExpectCount(reports, "35=8|150=F")
}
