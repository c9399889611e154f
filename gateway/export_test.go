package gateway

import "github.com/sluice/sluice/gateway/internal/core"

// LoseJournal takes the journal from a running gateway, and leaves it as a crash would.
func (g *Gateway) LoseJournal() {
	g.loop.View(func(*core.Core) { g.loop.journal.Abandon() })
}

// SetOverflow lowers the size at which a mailbox stops its venue from being read.
func (g *Gateway) SetOverflow(bytes int) {
	g.loop.View(func(c *core.Core) { c.OverflowBytes = bytes })
}
