package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/metrics"
	"github.com/sluice/sluice/internal/web/page"
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	page.Route(mux)
	mux.HandleFunc("GET /wait-bounds", serveWaitBounds)
	mux.Handle("GET /healthz", s.withStatus(serveHealth))
	mux.Handle("GET /readyz", s.withStatus(s.serveReady))

	mux.Handle("GET /status", s.access.readers(s.withStatus(serveStatus)))
	mux.Handle("GET /metrics", s.access.readers(s.withStatus(metrics.Serve)))
	mux.Handle("GET /history", s.access.readers(s.serveHistory))
	mux.Handle("GET /activity", s.access.readers(s.serveActivity))
	mux.Handle("GET /orders", s.access.readers(s.serveOrders))
	mux.Handle("GET /positions", s.access.operators(s.servePositions))

	route[api.Halt](mux, s)
	route[api.Resume](mux, s)
	route[api.Cancel](mux, s)
	route[api.Settle](mux, s)
	route[api.SetSeq](mux, s)
	route[api.SetPosition](mux, s)
	route[api.SetPrice](mux, s)
	route[api.Reload](mux, s)
	if s.console != nil {
		routeCall[api.Send](mux, s)
		routeCall[api.AskForOrders](mux, s)
		routeCall[api.Adopt](mux, s)
		routeCall[api.SessionOf](mux, s)
	}
	return s.access.sameSite(mux)
}

// withStatus gives a handler the present status if the request has the token, and else the latest sample.
func (s *Server) withStatus(next func(http.ResponseWriter, *http.Request, status.Gateway)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.access.hasToken(r) {
			unrecovered(func() { s.sampler.take() })
		}
		now, err := s.sampler.latest()
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		next(w, r, now)
	}
}

func serveWaitBounds(w http.ResponseWriter, _ *http.Request) { writeJSON(w, status.WaitBounds) }

func serveStatus(w http.ResponseWriter, _ *http.Request, now status.Gateway) { writeJSON(w, now) }

func serveHealth(w http.ResponseWriter, _ *http.Request, _ status.Gateway) { fmt.Fprintln(w, "ok") }

// serveReady answers anyone, as probes carry no token, but gives its reasons only to readers.
func (s *Server) serveReady(w http.ResponseWriter, r *http.Request, now status.Gateway) {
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

func (s *Server) serveActivity(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, s.activity.recent())
}

func (s *Server) serveOrders(w http.ResponseWriter, r *http.Request) {
	query, err := api.ParseQuery(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var list api.OrderList
	if s.access.hasToken(r) {
		unrecovered(func() { list, err = listOrders(s.gateway, query) })
	} else {
		list, err = s.lister.await(r.Context(), query)
	}
	switch {
	case errors.Is(err, errBusy):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	default:
		writeJSON(w, list)
	}
}

func (s *Server) servePositions(w http.ResponseWriter, r *http.Request) {
	var list api.PositionList
	var err error
	unrecovered(func() {
		list.Positions, err = s.gateway.Positions(status.Scope{Venue: r.FormValue("venue"), Strategy: r.FormValue("strategy")})
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	writeJSON(w, list)
}

// unrecovered makes a handler's call to the gateway on a goroutine of its own, where a panic ends the
// process. net/http would recover from it, and the gateway would trade on with a step half taken.
func unrecovered(call func()) {
	var done sync.WaitGroup
	done.Go(call)
	done.Wait()
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the reader has gone
}
