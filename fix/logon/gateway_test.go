package logon_test

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/session"
)

// verifier is a venue's view of a Logon, as fields by tag. It shares no code with the signers.
type verifier func(f map[int]string) bool

func decoded(text string) []byte {
	raw, _ := base64.StdEncoding.DecodeString(text) // a bad signature fails its comparison
	return raw
}

func verifyBinance(f map[int]string) bool {
	public := decoded("GUIKv9dSpWXBViXp2m6vAIb8QMFJYBgyFEQsFJlqgA0=") // of binanceKey, by openssl pkey -pubout
	payload := fmt.Appendf(nil, "A\x01%s\x01%s\x01%s\x01%s", f[49], f[56], f[34], f[52])
	return f[553] == "apikey" && f[141] == "Y" && f[25035] == "2" && f[95] == "88" && ed25519.Verify(public, payload, decoded(f[96]))
}

func verifyKraken(f map[int]string) bool {
	nonce, _ := strconv.ParseInt(f[5025], 10, 64)
	digest := sha256.Sum256(fmt.Appendf(nil, "35=A\x0134=%s\x0149=%s\x0156=%s\x01553=apikey\x01%d", f[34], f[49], f[56], nonce))
	mac := hmac.New(sha512.New, []byte("hunter2"))
	mac.Write(digest[:])
	return f[553] == "apikey" && time.Since(time.UnixMilli(nonce)).Abs() < time.Minute && hmac.Equal(mac.Sum(nil), decoded(f[554]))
}

func verifyCoinbasePrime(f map[int]string) bool {
	mac := hmac.New(sha256.New, []byte("hunter2"))
	mac.Write([]byte(f[52] + "A" + f[34] + "apikey" + f[56] + "passphrase"))
	return f[9407] == "apikey" && f[554] == "passphrase" && hmac.Equal(mac.Sum(nil), decoded(f[96]))
}

func TestLogonThroughTheGateway(t *testing.T) {
	echo := func(m *fix.Message) (fix.Builder, error) {
		return fix.Builder(nil).String(9001, string(m.Get(fix.MsgSeqNum))+string(m.Get(fix.Username))), nil
	}
	for name, c := range map[string]struct {
		version                  fix.Version
		scheme, password, secret string
		custom                   logon.Signer
		verify                   verifier
		refused                  bool
	}{
		"binance":        {version: fix.FIX44, scheme: "binance", secret: binanceKey, verify: verifyBinance},
		"kraken":         {version: fix.FIX44, scheme: "kraken", secret: krakenSecret, verify: verifyKraken},
		"coinbase-prime": {version: fix.FIX42, scheme: "coinbase-prime", password: "passphrase", secret: "hunter2", verify: verifyCoinbasePrime},
		"wrong secret":   {version: fix.FIX44, scheme: "kraken", secret: "d3Jvbmc=", verify: verifyKraken, refused: true},
		"custom": {version: fix.FIXT11, password: "passphrase", custom: echo, verify: func(f map[int]string) bool {
			return f[554] == "passphrase" && f[1137] == "9" && f[9001] == f[34]+"apikey"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			v := venue(t, c.version, c.scheme, "apikey", c.password, c.secret)
			v.SenderCompID = "FIRM"
			v.TargetCompID = "EXCH"
			v.Limits = []config.Limit{{Max: 1, Per: config.Duration(time.Second)}}
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			ctx, refuse := context.WithCancelCause(ctx)
			v.Address = serveVenue(t, c.version, c.verify, refuse)
			dir := t.TempDir()
			if err := awaitLogon(ctx, t, dir, v, c.custom); (err != nil) != c.refused || err != nil && !errors.Is(context.Cause(ctx), errForged) {
				t.Errorf("the logon gave %v: %v", err, context.Cause(ctx))
			}
			wantNoSecrets(t, dir, "apikey", "passphrase", "hunter2")
		})
	}
}

var errForged = errors.New("the Logon does not verify")

type silent struct{}

func (silent) LoggedOn(*session.Session)               {}
func (silent) LoggedOut(*session.Session)              {}
func (silent) Received(*session.Session, *fix.Message) {}

// serveVenue returns the address of an acceptor that admits only what verify accepts.
func serveVenue(t *testing.T, version fix.Version, verify verifier, refused func(error)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	quiet := slog.New(slog.DiscardHandler)
	acceptor, err := session.Listen(listener, session.ListenOptions{
		Logger: quiet,
		Authenticate: func(_ *session.Session, m *fix.Message) error {
			fields := map[int]string{}
			for field := range strings.SplitSeq(string(m.Bytes()), "\x01") {
				tag, value, _ := strings.Cut(field, "=")
				n, _ := strconv.Atoi(tag)
				fields[n] = value
			}
			if verify(fields) {
				return nil
			}
			refused(errForged)
			return errForged
		},
	}, session.New(session.Config{Version: version, ApplVerID: "9", Sender: "EXCH", Target: "FIRM", Handler: silent{}, Logger: quiet}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(acceptor.Close)
	return listener.Addr().String()
}

// awaitLogon runs a gateway, with its data and its log in dir, until its venue is up.
func awaitLogon(ctx context.Context, t *testing.T, dir string, v *config.Venue, custom logon.Signer) error {
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	g, err := gateway.Open(
		&config.Config{DataDir: dir, Venues: []config.Venue{*v}, Strategies: []config.Strategy{{Name: "ALPHA", Embedded: true}}},
		gateway.Options{
			Logger:  slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
			Signers: map[string]logon.Signer{v.Name: custom},
		})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	runCtx, stop := context.WithCancel(t.Context())
	defer stop()
	running.Go(func() {
		if err := g.Run(runCtx); err != nil {
			t.Error(err)
		}
	})
	strategy, err := g.Attach("ALPHA")
	if err != nil {
		t.Fatal(err)
	}
	return strategy.Ready(ctx)
}

func wantNoSecrets(t *testing.T, dir string, secrets ...string) {
	var all strings.Builder
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		all.Write(text)
		return err
	})
	if err != nil || !strings.Contains(all.String(), "\x0135=A\x01") {
		t.Errorf("the Logon was not logged: %v", err)
	}
	for _, secret := range secrets {
		if strings.Contains(all.String(), secret) {
			t.Errorf("%q reached the disk", secret)
		}
	}
}
