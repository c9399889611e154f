package web

import (
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/web/api"
)

// access decides who may read and who may control.
type access struct {
	token       string
	loopback    bool // only this machine can reach the listener
	log         *slog.Logger
	lastRefusal atomic.Int64 // the second in which one was last logged
}

var responseHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
	"Referrer-Policy":              "no-referrer",
	"Cache-Control":                "no-store",
}

// sameSite keeps other sites' pages out. A site that points its own name at loopback is the same
// origin to a browser, but its requests carry that name as their Host.
func (a *access) sameSite(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range responseHeaders {
			w.Header().Set(name, value)
		}
		if a.loopback && !namesLoopback(r.Host) && !a.hasToken(r) {
			http.Error(w, "address this server as localhost or by its IP address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func namesLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (a *access) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(a.token)) == 1
}

// mayRead lets programs on this machine read without a token. One that shows a wrong token is
// refused all the same: it takes this gateway for another.
func (a *access) mayRead(r *http.Request) bool {
	if r.Header.Get("Authorization") != "" {
		return a.hasToken(r)
	}
	proxied := r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != ""
	// Another site could not see the answer, but could keep the gateway busy with making it.
	foreign := strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site")
	return a.loopback && !proxied && !foreign
}

func (a *access) readers(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !a.mayRead(r) {
			askForToken(w)
			return
		}
		next(w, r)
	}
}

func (a *access) operators(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !a.hasToken(r) {
			now := time.Now().Unix()
			if a.lastRefusal.Swap(now) != now {
				a.log.Warn("control refused: missing or wrong token", "path", r.URL.Path, "from", r.RemoteAddr)
			}
			askForToken(w)
			return
		}
		next(w, r)
	}
}

func askForToken(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="sluice"`)
	http.Error(w, "missing or wrong token: it is in the file "+api.TokenFile+" in this gateway's data_dir", http.StatusUnauthorized)
}
