package fixtest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"flag"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// RunWide runs a package's tests with many in parallel, unless -parallel says otherwise. They mostly
// wait, since each of the engine's sessions sleeps up to a second as it starts.
func RunWide(m *testing.M) int {
	_ = flag.Set("test.parallel", "12") // Run parses the command line after this
	return m.Run()
}

// Gate holds up a peer's reads. Set the peer's BeforeRead to Pass; a read that has begun still ends.
type Gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while open
}

// Shut stops reads until Open, or the end of the test.
func (g *Gate) Shut(t testing.TB) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened = make(chan struct{})
	t.Cleanup(g.Open)
}

// Open lets reads go on.
func (g *Gate) Open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

// Pass waits until the gate is open.
func (g *Gate) Pass() {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened != nil {
		<-opened
	}
}

// Log collects what a logger or a process writes. It is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// NewLog returns a log that is shown if the test fails.
func NewLog(t testing.TB) *Log {
	l := new(Log)
	t.Cleanup(func() {
		if t.Failed() {
			text := l.String()
			t.Log(text[max(len(text)-4000, 0):])
		}
	})
	return l
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Listen listens on a free loopback port until the test ends.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Dial connects to an address until the test ends.
func Dial(t testing.TB, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Identity is a self-signed certificate for 127.0.0.1, which serves either side and is its own authority.
type Identity struct {
	CertFile, KeyFile string
	// TLS shows the certificate, and accepts no other from a server or a client.
	TLS *tls.Config
}

// NewIdentity makes a key and a certificate.
func NewIdentity(t testing.TB) Identity {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	dir := t.TempDir()
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certPEM)
	id := Identity{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: private}},
		RootCAs:      pool, ServerName: "127.0.0.1", ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}}
	Check(t, errors.Join(certErr, keyErr, os.WriteFile(id.CertFile, certPEM, 0o600), os.WriteFile(id.KeyFile, keyPEM, 0o600)))
	return id
}
