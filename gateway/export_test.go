package gateway

// LoseJournal takes the journal from a running gateway, and leaves it as a crash would.
func (g *Gateway) LoseJournal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.journal.Abandon()
}

// SetOverflow lowers the size at which a mailbox stops its venue from being read.
func (g *Gateway) SetOverflow(bytes int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.overflow = bytes
}
