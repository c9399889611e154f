package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/web/api"
)

// route serves the action A.
func route[A api.Action](mux *http.ServeMux, s *Server) {
	mux.Handle("POST "+api.Path(*new(A)), s.access.operators(func(w http.ResponseWriter, r *http.Request) {
		action, err := decode[A](w, r)
		if err != nil {
			http.Error(w, "bad request: "+err.Error(), http.StatusBadRequest)
			return
		}
		arguments, _ := json.Marshal(action) // strings and numbers always encode
		log := s.log.With("action", api.Name(action), "arguments", json.RawMessage(arguments), "from", r.RemoteAddr)
		unrecovered(func() {
			err = api.Apply(action, s.gateway)
			s.sampler.take() // so that every reader sees the effect once the action is answered
		})
		if err != nil {
			log.Warn("control failed", "error", err)
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		log.Info("control")
		w.WriteHeader(http.StatusNoContent)
	}))
}

// routeCall serves the call C. Its arguments are not logged, since a message may hold a password.
func routeCall[C api.Call[A], A any](mux *http.ServeMux, s *Server) {
	path := (*new(C)).Path()
	mux.Handle("POST "+path, s.access.operators(func(w http.ResponseWriter, r *http.Request) {
		call, err := decode[C](w, r)
		if err != nil {
			http.Error(w, "bad request: "+err.Error(), http.StatusBadRequest)
			return
		}
		var answer A
		unrecovered(func() { answer, err = call.Perform(r.Context(), s.console) })
		log := s.log.With("action", strings.TrimPrefix(path, "/control/"), "from", r.RemoteAddr)
		if err != nil {
			log.Warn("control failed")
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		log.Info("control")
		writeJSON(w, answer)
	}))
}

// decode is strict because an action with no scope applies to everything: a scope that is misspelt
// or misplaced must not be taken for none.
func decode[A any](w http.ResponseWriter, r *http.Request) (action A, err error) {
	if r.URL.RawQuery != "" {
		return action, errors.New("arguments go in a JSON body, not in the URL")
	}
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	body.DisallowUnknownFields()
	if err := body.Decode(&action); err != nil && !errors.Is(err, io.EOF) {
		return action, err
	}
	if _, err := body.Token(); !errors.Is(err, io.EOF) {
		return action, errors.New("the body must be one JSON object")
	}
	return action, nil
}
