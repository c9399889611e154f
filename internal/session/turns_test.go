package session_test

import (
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/session"
)

func TestPeerThatStallsInMidBurstKeepsNoTurn(t *testing.T) {
	const burst, unsent = 600, 10
	cfg := accepting()
	cfg.Turns = new(session.Turns)
	stalling, other := clientLink(t, cfg), clientLink(t, cfg)
	awaitOrders := func(l *link, n int) {
		fixtest.Await(t, "the orders", func() bool { return len(l.got("35=D")) == n })
	}

	frames := stalling.peer.Frames(fixtest.Orders("A", burst)...)
	stalling.peer.Write(frames[:len(frames)-unsent])
	awaitOrders(stalling, burst-1)
	other.peer.Send(fixtest.Orders("B", burst)...)
	awaitOrders(other, burst)
	stalling.peer.Write(frames[len(frames)-unsent:])
	awaitOrders(stalling, burst)
}
