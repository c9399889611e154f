package gateway_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/porttest"
	"github.com/sluice/sluice/internal/redistest"
)

func TestReloadReadsTheCredentialsOfRedisAgain(t *testing.T) {
	b := prepare(t, setup{limits: `{ max = 1000, per = "1s", shared = "account" }`})
	serverID, clientID := fixtest.NewIdentity(t), fixtest.NewIdentity(t)
	port := porttest.Reserve(t)
	server := redistest.Start(t, fmt.Sprint("tls-port ", port), "tls-cert-file "+serverID.CertFile, "tls-key-file "+serverID.KeyFile,
		"tls-ca-cert-file "+clientID.CertFile, "user gateway on >first-password ~* &* +@all")
	settings := func(serverID, clientID fixtest.Identity) string {
		return fmt.Sprintf(`redis = "rediss://127.0.0.1:%d"
			lease = "1s"
			redis_auth = { username = "gateway", password_file = "redis-password" }
			redis_tls = { ca_file = %q, cert_file = %q, key_file = %q }`, port, serverID.CertFile, clientID.CertFile, clientID.KeyFile)
	}
	setPassword := func(password string) {
		fixtest.Check(t, os.WriteFile(b.path("redis-password"), []byte(password), 0o600))
	}
	// lockOut changes the server, and waits until the gateway's new connections fail.
	lockOut := func(trouble string, command ...any) {
		server.Do(command...)
		fixtest.Await(t, "the status says "+trouble, func() bool {
			server.Do("CLIENT", "KILL", "USER", "gateway") // again, for one that had connected but not yet logged in
			return strings.Contains(b.Status().Redis, trouble)
		})
	}
	b.top = settings(serverID, clientID)
	setPassword("first-password")
	b.exch.Serve()
	alpha := b.start().client("ALPHA")
	alpha.place("first")

	lockOut("WRONGPASS", "ACL", "SETUSER", "gateway", "resetpass", ">second-password")
	setPassword("second-password")
	b.reload("redis_auth: a new password")
	alpha.place("with-a-new-password")

	renewed := fixtest.NewIdentity(t)
	lockOut("cannot use Redis", "CONFIG", "SET", "tls-ca-cert-file", renewed.CertFile)
	fixtest.Check(t, os.Rename(renewed.CertFile, clientID.CertFile))
	fixtest.Check(t, os.Rename(renewed.KeyFile, clientID.KeyFile))
	b.reload("redis_tls: new certificates")
	alpha.place("with-a-new-certificate")

	serverID = fixtest.NewIdentity(t)
	lockOut("unknown authority", "CONFIG", "SET", "tls-cert-file", serverID.CertFile, "tls-key-file", serverID.KeyFile, "tls-ca-cert-file", clientID.CertFile)
	b.top = settings(serverID, clientID)
	b.reload("redis_tls.ca_file", "redis_tls: new certificates")
	alpha.place("with-a-new-authority")

	if log := b.log.String(); strings.Contains(log, "first-password") || strings.Contains(log, "second-password") {
		t.Error("the log has a password")
	}
}
