package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sluice/sluice/gateway/status"
)

// Action is something that an operator does to a gateway. It is posted as JSON to /control/NAME.
type Action interface {
	name() string
	apply(Gateway) error
}

// Halt rejects a scope's new orders and replaces, queued ones included. Cancels still pass.
type Halt struct {
	status.Scope
	Cancel bool `json:"cancel,omitempty"` // also cancel its open orders
}

func (Halt) name() string            { return "halt" }
func (a Halt) apply(g Gateway) error { return g.Halt(a.Scope, a.Cancel) }

// Resume lifts the halts on a scope and on everything within it.
type Resume struct{ status.Scope }

func (Resume) name() string            { return "resume" }
func (a Resume) apply(g Gateway) error { return g.Resume(a.Scope) }

// Cancel cancels one order.
type Cancel struct {
	Strategy string `json:"strategy"`
	ClOrdID  string `json:"cl_ord_id"`
}

func (Cancel) name() string            { return "cancel" }
func (a Cancel) apply(g Gateway) error { return g.Cancel(a.Strategy, a.ClOrdID) }

// Settle tells the gateway what became of an unknown order.
type Settle struct {
	Strategy string `json:"strategy"`
	ClOrdID  string `json:"cl_ord_id"`
	As       string `json:"as"` // "open" if the venue holds the order, or "gone"
}

func (Settle) name() string { return "settle" }

func (a Settle) apply(g Gateway) error {
	if a.As != "open" && a.As != "gone" {
		return fmt.Errorf("an order is settled as open or gone, not as %q", a.As)
	}
	return g.Settle(a.Strategy, a.ClOrdID, a.As == "open")
}

// SetSeq sets the sequence numbers of a session that is logged out. Zero leaves a number as it is.
type SetSeq struct {
	status.Scope
	NextOut int `json:"next_out,omitempty"`
	NextIn  int `json:"next_in,omitempty"`
}

func (SetSeq) name() string { return "seq" }

func (a SetSeq) apply(g Gateway) error {
	if min(a.NextOut, a.NextIn) < 0 || max(a.NextOut, a.NextIn) == 0 {
		return errors.New("sequence numbers count from 1")
	}
	return g.SetSeq(a.Scope, a.NextOut, a.NextIn)
}

// Reload makes the gateway read its configuration file again.
type Reload struct{}

func (Reload) name() string          { return "reload" }
func (Reload) apply(g Gateway) error { return g.Reload() }

func controlPath(a Action) string { return "/control/" + a.name() }

// route serves the action A.
func route[A Action](mux *http.ServeMux, s *Server) {
	mux.Handle("POST "+controlPath(*new(A)), s.access.operators(func(w http.ResponseWriter, r *http.Request) {
		action, err := decode[A](w, r)
		if err != nil {
			http.Error(w, "bad request: "+err.Error(), http.StatusBadRequest)
			return
		}
		arguments, _ := json.Marshal(action) // strings and numbers always encode
		log := s.log.With("action", action.name(), "arguments", json.RawMessage(arguments), "from", r.RemoteAddr)
		if err := action.apply(s.gateway); err != nil {
			log.Warn("control failed", "error", err)
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		log.Info("control")
		w.WriteHeader(http.StatusNoContent)
	}))
}

// decode is strict because an action with no scope applies to everything: a scope that is misspelt
// or misplaced must not be taken for none.
func decode[A Action](w http.ResponseWriter, r *http.Request) (action A, err error) {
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
