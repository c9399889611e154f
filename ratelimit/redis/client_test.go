package redis_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/porttest"
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

func TestBadURLsAreExplainedWithoutTheirPassword(t *testing.T) {
	for url, want := range map[string]string{
		"localhost:6379":                     "is not like",
		"redis://:secret/x@127.0.0.1":        "percent-encoding",
		"redis://:1/secret@127.0.0.1":        "percent-encoding",
		"http://:secret@127.0.0.1":           "invalid URL scheme",
		"redis+ring://:secret@127.0.0.1":     `not "+ring"`,
		"redis+sentinel://:secret@127.0.0.1": "master_name",
		"redis+cluster://127.0.0.1?adr=x":    "unexpected option",
	} {
		if _, err := redis.NewClient(url, redis.Access{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func TestTLSAndAUserWithTheDocumentedRights(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	file := filepath.Join(t.TempDir(), "server.pem")
	key := must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))
	if err := os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600); err != nil {
		t.Fatal(err)
	}
	port := porttest.Reserve(t)
	redistest.Start(t, fmt.Sprint("tls-port ", port), "tls-cert-file "+file, "tls-key-file "+file, "tls-auth-clients no",
		"user default off",
		"user gateway on >secret ~{sluice}:* &{sluice}:* +@connection +eval +evalsha +info +time +@hash +expire +pexpire +unlink +subscribe +pubsub|numsub")
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(lender.Certificate())

	url := fmt.Sprint("rediss://127.0.0.1:", port)
	b := &bed{T: t, client: connect(t, url, redis.Access{Username: "gateway", Password: "secret", TLS: trusting})}
	b.trusted().expect(10, b.limiter(), hold(orders, 11))
	for want, access := range map[string]redis.Access{
		"WRONGPASS":   {Username: "gateway", Password: "guess", TLS: trusting},
		"certificate": {Username: "gateway", Password: "secret"},
	} {
		b.client = connect(t, url, access)
		if _, err := b.limiter().CheckRateLimit(t.Context(), orders, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
