package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/sluice/sluice/internal/textfile"
)

// Server reads the files for a listener. With CAFile, each client must show a certificate that one
// of its authorities signed. A nil TLS gives nil: plain text.
func (t *TLS) Server() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	certificates, authorities, err := t.read()
	if err != nil {
		return nil, err
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: certificates, ClientCAs: authorities}
	if authorities != nil {
		c.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return c, nil
}

// Client reads the files for dialling. Without CAFile it trusts the system's authorities. A nil TLS
// gives nil: plain text.
func (t *TLS) Client() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	certificates, authorities, err := t.read()
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: certificates, RootCAs: authorities, ServerName: t.ServerName,
	}, nil
}

func (t *TLS) read() (certificates []tls.Certificate, authorities *x509.CertPool, err error) {
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, nil, fmt.Errorf("cert_file %s with key_file %s: %w", t.CertFile, t.KeyFile, err)
		}
		certificates = append(certificates, pair)
	}
	if t.CAFile != "" {
		pem, err := textfile.Read(t.CAFile)
		if err != nil {
			return nil, nil, fmt.Errorf("ca_file: %w", err)
		}
		authorities = x509.NewCertPool()
		if !authorities.AppendCertsFromPEM(pem) {
			return nil, nil, fmt.Errorf("ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	return certificates, authorities, nil
}

func (t *TLS) checkServer(keys table) {
	if t == nil {
		return
	}
	keys.required("cert_file", t.CertFile)
	keys.required("key_file", t.KeyFile)
}

func (t *TLS) checkClient(keys table) {
	if t != nil && (t.CertFile != "" || t.KeyFile != "") {
		t.checkServer(keys) // a client certificate needs both files too
	}
}
