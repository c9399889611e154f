package gateway

import "github.com/sluice/sluice/gateway/internal/core"

// LoseJournal takes the journal from a running gateway, and leaves it as a crash would.
func (g *Gateway) LoseJournal() {
	g.loop.View(func(*core.Core) { g.loop.journal.Abandon() })
}
