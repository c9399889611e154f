package config

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/textfile"
)

// CheckCertificates fails if a certificate that the configuration names has expired or is not valid yet, and
// warns of those that will expire within 30 days. Files that cannot be read are for CheckSecrets to report.
func (c *Config) CheckCertificates(now time.Time) (warnings []string, err error) {
	const soon = 30 * 24 * time.Hour
	check := func(key, path string, v validity) {
		what := fmt.Sprintf("%s: the certificate in %s", key, path)
		switch {
		case v == validity{}:
		case v.end.Before(now):
			err = errors.Join(err, fmt.Errorf("%s expired on %s", what, v.end.Format(time.DateOnly)))
		case v.start.After(now):
			err = errors.Join(err, fmt.Errorf("%s is not valid until %s UTC", what, v.start.UTC().Format(time.DateTime)))
		case v.end.Before(now.Add(soon)):
			warnings = append(warnings, fmt.Sprintf("%s expires on %s", what, v.end.Format(time.DateOnly)))
		}
	}
	checkTable := func(key string, t *TLS) {
		if t != nil {
			check(key+".cert_file", t.CertFile, ofChain(validities(t.CertFile)))
			check(key+".ca_file", t.CAFile, ofBundle(validities(t.CAFile), now))
		}
	}
	checkTable("listen.tls", c.Listen.TLS)
	checkTable("redis_tls", c.RedisTLS)
	for _, v := range c.Venues {
		checkTable(fmt.Sprintf("venue %q: tls", v.Name), v.TLS)
	}
	return warnings, err
}

// validity is when a certificate can be used. It is zero if there is none.
type validity struct{ start, end time.Time }

func byStart(a, b validity) int { return a.start.Compare(b.start) }
func byEnd(a, b validity) int   { return a.end.Compare(b.end) }

// ofChain needs every link.
func ofChain(links []validity) validity {
	if len(links) == 0 {
		return validity{}
	}
	return validity{slices.MaxFunc(links, byStart).start, slices.MinFunc(links, byEnd).end}
}

// ofBundle needs one authority at a time: it may also hold those that are no longer used, or not yet.
func ofBundle(authorities []validity, now time.Time) validity {
	if len(authorities) == 0 {
		return validity{}
	}
	last := slices.MaxFunc(authorities, byEnd)
	for _, a := range authorities {
		if !a.end.Before(now) && a.start.Before(last.start) {
			last.start = a.start
		}
	}
	return last
}

// validities returns that of each certificate in a PEM file.
func validities(path string) (all []validity) {
	text, _ := textfile.Read(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, validity{certificate.NotBefore, certificate.NotAfter})
		}
	}
	return all
}
