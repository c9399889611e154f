package web

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/uplot"
)

//go:embed assets
var assets embed.FS

// How many orders a listing holds unless told otherwise, and at most.
const (
	DefaultOrders = 1000
	MaxOrders     = 100_000
)

// OrderList is the first of the orders that match a query, and how many match.
type OrderList struct {
	Orders []status.Order `json:"orders"`
	Total  int            `json:"total"`
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/index.html")
	})
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	mux.Handle("GET /assets/uplot/", http.StripPrefix("/assets/uplot", http.FileServerFS(uplot.Files)))
	mux.HandleFunc("GET /wait-bounds", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, status.WaitBounds)
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		s.gateway.Status() // a gateway that is stuck does not answer
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", s.serveReady)

	mux.Handle("GET /status", s.access.readers(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, s.gateway.Status())
	}))
	mux.Handle("GET /history", s.access.readers(s.serveHistory))
	mux.Handle("GET /orders", s.access.readers(s.serveOrders))
	mux.Handle("GET /metrics", s.access.readers(metricsHandler(s.gateway).ServeHTTP))

	route[Halt](mux, s)
	route[Resume](mux, s)
	route[Cancel](mux, s)
	route[Settle](mux, s)
	route[SetSeq](mux, s)
	route[Reload](mux, s)
	return s.access.sameSite(mux)
}

// serveReady answers anyone, as probes carry no token, but gives its reasons only to readers.
func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	now := s.gateway.Status()
	var reasons []string
	if now.Stopping {
		reasons = append(reasons, "stopping")
	}
	for _, v := range now.Venues {
		if v.State != status.Up {
			reasons = append(reasons, fmt.Sprintf("venue %s is %s", v.Name, v.State))
		}
	}
	switch {
	case len(reasons) == 0:
		fmt.Fprintln(w, "ok")
	case s.access.mayRead(r):
		http.Error(w, "not ready: "+strings.Join(reasons, "; "), http.StatusServiceUnavailable)
	default:
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	}
}

func (s *Server) serveHistory(w http.ResponseWriter, r *http.Request) {
	after, err := strconv.ParseInt(cmp.Or(r.FormValue("after"), "0"), 10, 64)
	if err != nil {
		http.Error(w, "after must be a Unix time in milliseconds", http.StatusBadRequest)
		return
	}
	writeJSON(w, s.history.after(after))
}

func (s *Server) serveOrders(w http.ResponseWriter, r *http.Request) {
	most, err := strconv.Atoi(cmp.Or(r.FormValue("most"), strconv.Itoa(DefaultOrders)))
	if err != nil || most < 1 || most > MaxOrders {
		http.Error(w, fmt.Sprintf("most must be a number from 1 to %d", MaxOrders), http.StatusBadRequest)
		return
	}
	unknownOnly, err := strconv.ParseBool(cmp.Or(r.FormValue("unknown"), "false"))
	if err != nil {
		http.Error(w, "unknown must be true or false", http.StatusBadRequest)
		return
	}
	scope := status.Scope{Venue: r.FormValue("venue"), Strategy: r.FormValue("strategy")}
	orders, total, err := s.gateway.Orders(scope, unknownOnly, most)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	if orders == nil {
		orders = []status.Order{}
	}
	writeJSON(w, OrderList{orders, total})
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the reader has gone
}
