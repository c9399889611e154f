package socket_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/socket"
)

// cork holds back what is written, once it has a buffer.
type cork struct {
	net.Conn
	held *bytes.Buffer
}

func (c *cork) Write(p []byte) (int, error) {
	if c.held != nil {
		return c.held.Write(p)
	}
	return c.Conn.Write(p)
}

func TestOneReadYieldsEveryWholeRecord(t *testing.T) {
	id := fixtest.NewIdentity(t)
	listener := fixtest.Listen(t)
	wire := &cork{Conn: fixtest.Dial(t, listener.Addr().String())}
	accepted, err := listener.Accept()
	fixtest.Check(t, err)
	server := socket.New(accepted).Secure(tls.Server, id.TLS)
	defer server.Close()
	client := tls.Client(wire, id.TLS)
	shaken := make(chan error)
	go func() { shaken <- client.Handshake() }()
	fixtest.Check(t, errors.Join(server.Handshake(), <-shaken))

	const records, cut = 50, 5
	wire.held = new(bytes.Buffer)
	for range records {
		_, err := client.Write([]byte("order;"))
		fixtest.Check(t, err)
	}
	expect := func(bytesSent, want int) {
		t.Helper()
		_, err := wire.Conn.Write(wire.held.Next(bytesSent))
		fixtest.Check(t, err)
		got := make([]byte, 4096)
		n, err := server.Read(got)
		if err != nil || string(got[:n]) != strings.Repeat("order;", want) {
			t.Fatalf("read %q, %v; want %d records", got[:n], err, want)
		}
	}
	expect(wire.held.Len()-cut, records-1)
	fixtest.Check(t, client.CloseWrite())
	fixtest.Check(t, wire.SetWriteDeadline(time.Time{})) // CloseWrite has set one
	expect(wire.held.Len(), 1)
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("after the last record: %v, want the end", err)
	}
}
