package web_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/internal/web/webtest"
)

var (
	readings = []string{"GET /status", "GET /history", "GET /activity", "GET /orders", "GET /metrics"}
	actions  = []string{
		"POST /control/halt", "POST /control/resume", "POST /control/reload",
		"POST /control/cancel", "POST /control/settle", "POST /control/seq",
	}
	public = []string{"GET /", "GET /assets/page.js", "GET /healthz"}
)

func TestWhoMayDoWhat(t *testing.T) {
	g := webtest.NewFake()
	local, remote := webtest.Serve(t, g, web.Options{}), webtest.Serve(t, g, web.Options{Listener: webtest.Exposed{Listener: fixtest.Listen(t)}})
	for _, c := range []struct {
		name     string
		site     webtest.Site
		requests []string
		headers  []string
		want     int
	}{
		{"reading on loopback", local, readings, nil, 200},
		{"reading by the name localhost", local, readings, []string{"Host: LocalHost:1234"}, 200},
		{"reading through an IPv6 tunnel", local, readings, []string{"Host: [::1]:1234"}, 200},
		{"reading with another gateway's token", local, readings, []string{remote.Bearer()}, 401},
		{"reading through a proxy", local, readings, []string{"X-Forwarded-For: 192.0.2.1"}, 401},
		{"reading from another site", local, readings, []string{"Sec-Fetch-Site: cross-site"}, 401},
		{"following another site's link to the page", local, public, []string{"Sec-Fetch-Site: cross-site"}, 200},
		{"reading under a rebound name", local, append(readings, public...), []string{"Host: localhost.example"}, 403},
		{"reading under any name with the token", local, readings, []string{"Host: gw.example", local.Bearer()}, 200},
		{"reading beyond loopback", remote, readings, nil, 401},
		{"reading beyond loopback with the token", remote, readings, []string{"Host: gw.example", remote.Bearer()}, 200},
		{"what holds no data, beyond loopback", remote, public, []string{"Host: gw.example"}, 200},
		{"a token in the URL", remote, []string{"GET /status?token=" + remote.Token}, nil, 401},
		{"control on loopback", local, actions, nil, 401},
		{"control with an empty token", local, actions, []string{"Authorization: Bearer "}, 401},
		{"control with part of the token", local, actions, []string{local.Bearer()[:30]}, 401},
		{"control from another site", local, actions, []string{local.Bearer(), "Sec-Fetch-Site: cross-site"}, 403},
		{"control from another port", local, actions, []string{local.Bearer(), "Origin: http://127.0.0.1:1"}, 403},
		{"control by GET", local, []string{"GET /control/halt"}, []string{local.Bearer()}, 405},
	} {
		for _, request := range c.requests {
			got := c.site.Ask(t, request, "", c.headers...)
			if got.Code != c.want {
				t.Errorf("%s: %s gives %d, want %d", c.name, request, got.Code, c.want)
			}
			if strings.Contains(got.Body, c.site.Token) {
				t.Errorf("%s: %s serves the token", c.name, request)
			}
			webtest.Contains(t, got.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		}
	}
	if calls := g.Called(); calls != "" {
		t.Errorf("refused requests reached the gateway: %s", calls)
	}
	webtest.Contains(t, local.Log.String(), "control refused")
	if strings.Contains(local.Log.String(), local.Token[:8]) {
		t.Errorf("the token is in the log:\n%s", local.Log)
	}
}

func TestTheTokenIsPrivateAndOutlastsARestart(t *testing.T) {
	first := webtest.Serve(t, webtest.NewFake(), web.Options{})
	path := filepath.Join(first.Dir, "token")
	private := func() {
		t.Helper()
		info, err := os.Stat(path)
		fixtest.Check(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("the token's mode is %v", info.Mode())
		}
	}
	private()
	first.Stop()
	if _, err := client.Connect(first.Dir); err == nil || !strings.Contains(err.Error(), "no gateway") {
		t.Errorf("connecting to a stopped gateway: %v", err)
	}

	fixtest.Check(t, os.Chmod(path, 0o644))
	if second := webtest.Serve(t, webtest.NewFake(), web.Options{DataDir: first.Dir}); second.Token != first.Token {
		t.Error("the token changed")
	}
	private()
}

func TestATokenOfOnesOwn(t *testing.T) {
	const token = "a-token/of+my&own#choosing"
	withFile := func(content string) string {
		dir := t.TempDir()
		fixtest.Check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(content), 0o600))
		return dir
	}
	for _, content := range []string{token, token + "\n", "\ufeff" + token + " \r\n\r\n"} {
		s := webtest.Serve(t, webtest.NewFake(), web.Options{DataDir: withFile(content)})
		if got := s.Ask(t, "POST /control/reload", "", "Authorization: Bearer "+token); got.Code != http.StatusNoContent {
			t.Errorf("with the file %q: %d %s", content, got.Code, got.Body)
		}
	}
	if s := webtest.Serve(t, webtest.NewFake(), web.Options{DataDir: withFile("\n")}); len(s.Token) < 16 {
		t.Errorf("an empty file gave the token %q", s.Token)
	}
	for _, content := range []string{"hunter2", token + "\n" + token} {
		_, err := web.New(webtest.NewFake(), web.Options{DataDir: withFile(content), Listener: fixtest.Listen(t)})
		if err == nil || !strings.Contains(err.Error(), "16 to 256") || strings.Contains(err.Error(), content) {
			t.Errorf("with the file %q: %v", content, err)
		}
	}
}

func TestTheClientPinsTheServersCertificate(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	certificates := donor.TLS.Certificates
	g := webtest.NewFake()
	s := webtest.Serve(t, g, web.Options{TLS: &tls.Config{Certificates: certificates, ClientAuth: tls.RequireAnyClientCert}})

	if err := webtest.Connect(t, s.Dir).Do(t.Context(), api.Halt{}); err == nil {
		t.Error("a client with no certificate was let in")
	}
	c, err := client.Connect(s.Dir, certificates...)
	fixtest.Check(t, err)
	fixtest.Check(t, c.Do(t.Context(), api.Reload{}))

	other := `{"url": "` + s.URL + `", "certificate": "b3RoZXI="}`
	fixtest.Check(t, os.WriteFile(filepath.Join(s.Dir, "http.json"), []byte(other), 0o600))
	c, err = client.Connect(s.Dir, certificates...)
	fixtest.Check(t, err)
	if err := c.Do(t.Context(), api.Halt{}); err == nil || !strings.Contains(err.Error(), "its certificate") {
		t.Errorf("with another certificate on record: %v", err)
	}
	if got := g.Called(); got != "reload" {
		t.Errorf("calls: %s", got)
	}
}
