package web_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/web"
)

var (
	readings = []string{"GET /status", "GET /history", "GET /orders", "GET /metrics"}
	actions  = []string{
		"POST /control/halt", "POST /control/resume", "POST /control/reload",
		"POST /control/cancel", "POST /control/settle", "POST /control/seq",
	}
	public = []string{"GET /", "GET /assets/page.js", "GET /healthz"}
)

func TestWhoMayDoWhat(t *testing.T) {
	g := newFake()
	local, remote := serve(t, g, web.Options{}), serve(t, g, web.Options{Listener: exposed{listen(t)}})
	for _, c := range []struct {
		name     string
		site     site
		requests []string
		headers  []string
		want     int
	}{
		{"reading on loopback", local, readings, nil, 200},
		{"reading by the name localhost", local, readings, []string{"Host: LocalHost:1234"}, 200},
		{"reading through an IPv6 tunnel", local, readings, []string{"Host: [::1]:1234"}, 200},
		{"reading with another gateway's token", local, readings, []string{remote.bearer()}, 401},
		{"reading through a proxy", local, readings, []string{"X-Forwarded-For: 192.0.2.1"}, 401},
		{"reading from another site", local, readings, []string{"Sec-Fetch-Site: cross-site"}, 401},
		{"following another site's link to the page", local, public, []string{"Sec-Fetch-Site: cross-site"}, 200},
		{"reading under a rebound name", local, append(readings, public...), []string{"Host: localhost.example"}, 403},
		{"reading under any name with the token", local, readings, []string{"Host: gw.example", local.bearer()}, 200},
		{"reading beyond loopback", remote, readings, nil, 401},
		{"reading beyond loopback with the token", remote, readings, []string{"Host: gw.example", remote.bearer()}, 200},
		{"what holds no data, beyond loopback", remote, public, []string{"Host: gw.example"}, 200},
		{"a token in the URL", remote, []string{"GET /status?token=" + remote.token}, nil, 401},
		{"control on loopback", local, actions, nil, 401},
		{"control with an empty token", local, actions, []string{"Authorization: Bearer "}, 401},
		{"control with part of the token", local, actions, []string{local.bearer()[:30]}, 401},
		{"control from another site", local, actions, []string{local.bearer(), "Sec-Fetch-Site: cross-site"}, 403},
		{"control from another port", local, actions, []string{local.bearer(), "Origin: http://127.0.0.1:1"}, 403},
		{"control by GET", local, []string{"GET /control/halt"}, []string{local.bearer()}, 405},
	} {
		for _, request := range c.requests {
			got := c.site.ask(t, request, "", c.headers...)
			if got.code != c.want {
				t.Errorf("%s: %s gives %d, want %d", c.name, request, got.code, c.want)
			}
			if strings.Contains(got.body, c.site.token) {
				t.Errorf("%s: %s serves the token", c.name, request)
			}
			contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		}
	}
	if calls := g.called(); calls != "" {
		t.Errorf("refused requests reached the gateway: %s", calls)
	}
	contains(t, local.log.String(), "control refused")
	if strings.Contains(local.log.String(), local.token[:8]) {
		t.Errorf("the token is in the log:\n%s", local.log)
	}
}

func TestTheTokenIsPrivateAndOutlastsARestart(t *testing.T) {
	first := serve(t, newFake(), web.Options{})
	path := filepath.Join(first.dir, "token")
	private := func() {
		t.Helper()
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("the token's mode is %v", info.Mode())
		}
	}
	private()
	first.stop()
	if _, err := web.Connect(first.dir); err == nil || !strings.Contains(err.Error(), "no gateway") {
		t.Errorf("connecting to a stopped gateway: %v", err)
	}

	must(t, os.Chmod(path, 0o644))
	if second := serve(t, newFake(), web.Options{DataDir: first.dir}); second.token != first.token {
		t.Error("the token changed")
	}
	private()
}

func TestATokenOfOnesOwn(t *testing.T) {
	const token = "a-token/of+my&own#choosing"
	withFile := func(content string) string {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "token"), []byte(content), 0o600))
		return dir
	}
	for _, content := range []string{token, token + "\n", "\ufeff" + token + " \r\n\r\n"} {
		s := serve(t, newFake(), web.Options{DataDir: withFile(content)})
		if got := s.ask(t, "POST /control/reload", "", "Authorization: Bearer "+token); got.code != http.StatusNoContent {
			t.Errorf("with the file %q: %d %s", content, got.code, got.body)
		}
	}
	if s := serve(t, newFake(), web.Options{DataDir: withFile("\n")}); len(s.token) < 16 {
		t.Errorf("an empty file gave the token %q", s.token)
	}
	for _, content := range []string{"hunter2", token + "\n" + token} {
		_, err := web.New(newFake(), web.Options{DataDir: withFile(content), Listener: listen(t)})
		if err == nil || !strings.Contains(err.Error(), "16 to 256") || strings.Contains(err.Error(), content) {
			t.Errorf("with the file %q: %v", content, err)
		}
	}
}

func TestTheClientPinsTheServersCertificate(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	certificates := donor.TLS.Certificates
	g := newFake()
	s := serve(t, g, web.Options{TLS: &tls.Config{Certificates: certificates, ClientAuth: tls.RequireAnyClientCert}})

	if err := connect(t, s.dir).Do(t.Context(), web.Halt{}); err == nil {
		t.Error("a client with no certificate was let in")
	}
	client, err := web.Connect(s.dir, certificates...)
	must(t, err)
	must(t, client.Do(t.Context(), web.Reload{}))

	other := `{"url": "` + s.url + `", "certificate": "b3RoZXI="}`
	must(t, os.WriteFile(filepath.Join(s.dir, "http.json"), []byte(other), 0o600))
	client, err = web.Connect(s.dir, certificates...)
	must(t, err)
	if err := client.Do(t.Context(), web.Halt{}); err == nil || !strings.Contains(err.Error(), "its certificate") {
		t.Errorf("with another certificate on record: %v", err)
	}
	if got := g.called(); got != "reload" {
		t.Errorf("calls: %s", got)
	}
}
