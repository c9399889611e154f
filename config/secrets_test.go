package config_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
)

func TestPasswords(t *testing.T) {
	t.Setenv("SLUICE_TEST_GOOD", " hunter2 ")
	t.Setenv("SLUICE_TEST_EMPTY", "")
	t.Setenv("SLUICE_TEST_SOH", "hunter2\x0158=x")
	for login, want := range map[config.Login]string{
		{}:                                "",
		{PasswordEnv: "SLUICE_TEST_GOOD"}: " hunter2 ",
		{PasswordFile: write(t, "unix", "hunter2\n")}:            "hunter2",
		{PasswordFile: write(t, "notepad", "\ufeffhunter2\r\n")}: "hunter2",
	} {
		if got, err := login.Password(); got != want || err != nil {
			t.Errorf("%+v gave %q, %v", login, got, err)
		}
	}
	for want, s := range map[string]config.Strategy{
		"SLUICE_TEST_UNSET is not set":       {PasswordEnv: "SLUICE_TEST_UNSET"},
		"SLUICE_TEST_EMPTY is empty":         {PasswordEnv: "SLUICE_TEST_EMPTY"},
		"SLUICE_TEST_SOH holds the byte SOH": {PasswordEnv: "SLUICE_TEST_SOH"},
		"blank is empty":                     {PasswordFile: write(t, "blank", "\n")},
		"password_file: open absent":         {PasswordFile: "absent"},
		"has no password_env":                {},
	} {
		_, err := s.Password()
		wantError(t, err, want)
	}
}

func TestCheckSecretsListsEachFault(t *testing.T) {
	err := load(t, edit(t, "ALPHA_PASSWORD", "SLUICE_TEST_UNSET",
		"#top", "redis = 'redis://127.0.0.1'\nredis_auth.password_file = 'absent'",
		"#listen", `tls = { cert_file = "absent", key_file = "absent" }`,
		"#venue", `tls.ca_file = "sluice.toml"`)).CheckSecrets()
	for _, want := range []string{
		"redis_auth.password_file: open", "listen.tls.cert_file", `venue "exch": tls.ca_file`, "holds no PEM certificate",
		`strategy "ALPHA": password_env: the environment variable SLUICE_TEST_UNSET is not set`,
	} {
		wantError(t, err, want)
	}
}

// selfSigned returns the files of a certificate for a name, which is its own authority.
func selfSigned(t *testing.T, name string) (certFile, keyFile string) {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(keyErr, certErr, err); err != nil {
		t.Fatal(err)
	}
	return write(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))),
		write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

// handshake returns nil if the two sides accept each other.
func handshake(t *testing.T, server, client config.TLS, maxVersion uint16) error {
	t.Helper()
	serverConfig, serverErr := server.Server()
	clientConfig, clientErr := client.Client()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(serverErr, clientErr, err); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	accepted := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, serverConfig).Handshake()
		}
		accepted <- err
	}()
	if maxVersion != 0 {
		clientConfig.MinVersion, clientConfig.MaxVersion = maxVersion, maxVersion
	}
	conn, err := tls.Dial("tcp", listener.Addr().String(), clientConfig)
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-accepted)
}

func TestTLS(t *testing.T) {
	serverCert, serverKey := selfSigned(t, "gateway")
	clientCert, clientKey := selfSigned(t, "alpha")
	strangerCert, strangerKey := selfSigned(t, "alpha")
	open := config.TLS{CertFile: serverCert, KeyFile: serverKey}
	mutual := config.TLS{CertFile: serverCert, KeyFile: serverKey, CAFile: clientCert}
	client := func(cert, key string) config.TLS {
		return config.TLS{CertFile: cert, KeyFile: key, CAFile: serverCert, ServerName: "gateway"}
	}
	if err := errors.Join(handshake(t, open, client("", ""), 0), handshake(t, mutual, client(clientCert, clientKey), 0)); err != nil {
		t.Error(err)
	}
	wantError(t, handshake(t, mutual, client("", ""), 0), "didn't provide a certificate")
	wantError(t, handshake(t, mutual, client(strangerCert, strangerKey), 0), "unknown authority")
	wantError(t, handshake(t, open, config.TLS{ServerName: "gateway"}, 0), "failed to verify certificate")
	wantError(t, handshake(t, open, config.TLS{CAFile: serverCert, ServerName: "other"}, 0), "not other")
	wantError(t, handshake(t, open, client("", ""), tls.VersionTLS11), "unsupported versions")

	var none *config.TLS
	for _, read := range []func() (*tls.Config, error){none.Server, none.Client} {
		if c, err := read(); c != nil || err != nil {
			t.Errorf("no table gave %v, %v", c, err)
		}
	}
}
