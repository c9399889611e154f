package config_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/fixtest"
)

func TestCertificatesThatRunOut(t *testing.T) {
	id := fixtest.NewIdentity(t)
	c := load(t, edit(t, "#venue", fmt.Sprintf("tls = { cert_file = %q, key_file = %q }", id.CertFile, id.KeyFile)))
	pair, err := tls.LoadX509KeyPair(id.CertFile, id.KeyFile)
	fixtest.Check(t, err)
	end := pair.Leaf.NotAfter
	const day = 24 * time.Hour
	if warnings, err := c.CheckCertificates(end.Add(-31 * day)); warnings != nil || err != nil {
		t.Errorf("a month ahead: %q, %v", warnings, err)
	}
	if warnings, err := c.CheckCertificates(end.Add(-29 * day)); len(warnings) != 1 || !strings.Contains(warnings[0], "expires on") || err != nil {
		t.Errorf("within the month: %q, %v", warnings, err)
	}
	_, err = c.CheckCertificates(end.Add(time.Second))
	wantError(t, err, `venue "exch": tls.cert_file: the certificate in `+id.CertFile+" expired on")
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
