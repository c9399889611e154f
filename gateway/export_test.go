package gateway

// LoseJournal takes the journal from a running gateway, and leaves it as a crash would.
func (g *Gateway) LoseJournal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.journal.Abandon()
}
