package webtest

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/client"
)

// Site is a server that runs until Stop or the end of the test.
type Site struct {
	URL, Dir, Token string
	Log             *fixtest.Log
	Stop            func()
}

// Serve fills in the options that are not given.
func Serve(t *testing.T, g web.Gateway, o web.Options) Site {
	t.Helper()
	if o.DataDir == "" {
		o.DataDir = t.TempDir()
	}
	if o.Listener == nil {
		o.Listener = fixtest.Listen(t)
	}
	s := Site{Dir: o.DataDir, Log: fixtest.NewLog(t)}
	o.Logger = slog.New(slog.NewTextHandler(s.Log, nil))
	server, err := web.New(g, o)
	fixtest.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	s.Stop = sync.OnceFunc(func() {
		cancel()
		fixtest.Check(t, <-served)
	})
	t.Cleanup(s.Stop)
	s.URL, _, _ = strings.Cut(Connect(t, s.Dir).Link(), "/#")
	token, err := os.ReadFile(filepath.Join(s.Dir, "token"))
	fixtest.Check(t, err)
	s.Token = strings.TrimSpace(string(token))
	return s
}

// Exposed is a loopback listener that claims to be on every interface.
type Exposed struct{ net.Listener }

// Addr returns the address that it claims.
func (l Exposed) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

// Connect returns a client of the server that runs in dir.
func Connect(t *testing.T, dir string) *client.Client {
	t.Helper()
	c, err := client.Connect(dir)
	fixtest.Check(t, err)
	return c
}

// Answer is a response, read to its end.
type Answer struct {
	Code   int
	Body   string
	Header http.Header
}

// Ask sends a request such as "GET /status", with headers given as "Name: value".
func (s Site) Ask(t *testing.T, line, body string, headers ...string) Answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	fixtest.Check(t, err)
	request.Close = true
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	fixtest.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	fixtest.Check(t, err)
	return Answer{response.StatusCode, string(text), response.Header}
}

// Bearer returns the header that shows the token.
func (s Site) Bearer() string { return "Authorization: Bearer " + s.Token }

// Contains fails the test unless text has every part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Scrape returns the metrics, having checked them with Prometheus's linter.
func Scrape(t *testing.T, s Site) string {
	t.Helper()
	got := s.Ask(t, "GET /metrics", "")
	problems, err := promlint.New(strings.NewReader(got.Body)).Lint()
	if got.Code != http.StatusOK || err != nil || len(problems) > 0 {
		t.Fatalf("metrics: status %d, error %v, problems %v", got.Code, err, problems)
	}
	return got.Body
}
