// Package porttest reserves loopback ports for servers that must be told theirs before they start, or that
// restart on it.
package porttest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// No system hands out these ports by itself, to a listener on port 0 or to an outgoing connection.
const first, count = 10_000, 6_000

// Claim returns a free TCP port. Until the claim is closed, no other call gets that port, in this process
// or in another: the claim is a UDP socket with the same number.
func Claim() (port int, claim io.Closer, err error) {
	start := rand.N(count)
	for i := range count {
		port = first + (start+i)%count
		if claim, err = try(fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, claim, nil
		}
	}
	return 0, nil, fmt.Errorf("no port from %d to %d is free: %w", first, first+count-1, err)
}

func try(address string) (io.Closer, error) {
	claim, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	// A trial listener would not do: a child process that is starting just then would hold it open for a moment.
	if conn, err := net.Dial("tcp", address); err == nil {
		_ = conn.Close()
		_ = claim.Close()
		return nil, fmt.Errorf("%s is in use", address)
	}
	return claim, nil
}

// Reserve claims a port until the test ends.
func Reserve(t testing.TB) int {
	t.Helper()
	port, claim, err := Claim()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = claim.Close() })
	return port
}
