package config

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"
)

// CheckCertificates fails if a certificate that the configuration names has expired, and warns of those
// that will within 30 days. Files that cannot be read are for CheckSecrets to report.
func (c *Config) CheckCertificates(now time.Time) (warnings []string, err error) {
	const soon = 30 * 24 * time.Hour
	check := func(key, path string, last func([]time.Time, func(a, b time.Time) int) time.Time) {
		ends := expiries(path)
		if len(ends) == 0 {
			return
		}
		switch end := last(ends, time.Time.Compare); {
		case end.Before(now):
			err = errors.Join(err, fmt.Errorf("%s: the certificate in %s expired on %s", key, path, end.Format(time.DateOnly)))
		case end.Before(now.Add(soon)):
			warnings = append(warnings, fmt.Sprintf("%s: the certificate in %s expires on %s", key, path, end.Format(time.DateOnly)))
		}
	}
	checkTable := func(key string, t *TLS) {
		if t != nil {
			check(key+".cert_file", t.CertFile, slices.MinFunc) // a chain needs every link
			check(key+".ca_file", t.CAFile, slices.MaxFunc)     // a bundle may hold authorities that are no longer used
		}
	}
	checkTable("listen.tls", c.Listen.TLS)
	checkTable("redis_tls", c.RedisTLS)
	for _, v := range c.Venues {
		checkTable(fmt.Sprintf("venue %q: tls", v.Name), v.TLS)
	}
	return warnings, err
}

// expiries returns when each certificate of a PEM file expires.
func expiries(path string) (ends []time.Time) {
	text, _ := readText(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			ends = append(ends, certificate.NotAfter)
		}
	}
	return ends
}
