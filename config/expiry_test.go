package config_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/fixtest"
)

var newYear = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func onDay(n int) time.Time { return newYear.AddDate(0, 0, n) }

// certificates writes a PEM file with one for each pair of a first and a last day.
func certificates(t *testing.T, days ...[2]int) (path string) {
	public, private, err := ed25519.GenerateKey(nil)
	fixtest.Check(t, err)
	var text []byte
	for _, d := range days {
		template := &x509.Certificate{NotBefore: onDay(d[0]), NotAfter: onDay(d[1])}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		fixtest.Check(t, err)
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	path = filepath.Join(t.TempDir(), "certificates.pem")
	fixtest.Check(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestCertificatesMustBeValidNow(t *testing.T) {
	chain := &config.TLS{CertFile: certificates(t, [2]int{0, 100}, [2]int{10, 200})}
	bundle := &config.TLS{CAFile: certificates(t, [2]int{0, 100}, [2]int{150, 300})}
	for _, test := range []struct {
		tls            *config.TLS
		day            int
		warning, fault string
	}{
		{chain, 9, "", `venue "exch": tls.cert_file: the certificate in ` + chain.CertFile + " is not valid until 2030-01-11 00:00:00 UTC"},
		{chain, 10, "", ""},
		{chain, 69, "", ""},
		{chain, 71, "expires on 2030-04-11", ""},
		{chain, 101, "", "expired on 2030-04-11"},
		{bundle, -1, "", "tls.ca_file: the certificate in " + bundle.CAFile + " is not valid until 2030-01-01"},
		{bundle, 50, "", ""},
		{bundle, 120, "", "is not valid until 2030-05-31"},
		{bundle, 200, "", ""},
		{bundle, 301, "", "expired on"},
	} {
		c := load(t, edit(t))
		c.Venues[0].TLS = test.tls
		warnings, err := c.CheckCertificates(onDay(test.day))
		if got := strings.Join(warnings, ""); (got == "") != (test.warning == "") || !strings.Contains(got, test.warning) {
			t.Errorf("on day %d the warnings are %q, want %q", test.day, got, test.warning)
		}
		if test.fault == "" {
			fixtest.Check(t, err)
		} else {
			wantError(t, err, test.fault)
		}
	}
}

func TestNoPasswordNeedsAListenerThatKeepsStrangersOut(t *testing.T) {
	c := load(t, edit(t))
	s := &c.Strategies[0]
	s.NoPassword = true
	wantError(t, c.Validate(), "contradicts")
	s.PasswordEnv = ""
	s.PasswordFile = ""
	fixtest.Check(t, c.Validate())

	c.Listen.FIX = "192.0.2.1:9880"
	c.Listen.TLS = &config.TLS{CertFile: "a", KeyFile: "b"}
	wantError(t, c.Validate(), "no_password: needs listen.fix on loopback")
	c.Listen.TLS.CAFile = "c"
	fixtest.Check(t, c.Validate())
}
