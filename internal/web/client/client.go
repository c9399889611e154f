// Package client is how the command line reaches a running gateway.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/terminal"
)

// patience is how long a request may take.
const patience = 30 * time.Second

// Client talks to a gateway on this machine.
type Client struct {
	url   string
	token string
	http  http.Client
}

// Connect finds the gateway that is running in a data directory. The certificates are offered if
// its listener demands one.
func Connect(dataDir string, certificates ...tls.Certificate) (*Client, error) {
	e, err := api.ReadEndpoint(dataDir)
	if err != nil {
		return nil, err
	}
	token, err := api.ReadToken(dataDir)
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{Certificates: certificates}
	if e.Certificate != nil {
		secure.InsecureSkipVerify = true // in favour of the exact match below
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			e, err := api.ReadEndpoint(dataDir) // a reload may have renewed it
			if err == nil && !bytes.Equal(state.PeerCertificates[0].Raw, e.Certificate) {
				return errors.New("its certificate is not the one that the gateway recorded")
			}
			return err
		}
	}
	// This transport ignores HTTP_PROXY, which would be handed the token.
	transport := &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}
	return &Client{e.URL, token, http.Client{Transport: transport, Timeout: patience}}, nil
}

// Link returns the status page's address with the token in its fragment, which browsers do not send.
// Whoever has the link can control the gateway.
func (c *Client) Link() string {
	return c.url + "/#" + url.Values{"token": {c.token}}.Encode()
}

// Status returns the gateway's state.
func (c *Client) Status(ctx context.Context) (status.Gateway, error) {
	return get[status.Gateway](ctx, c, "/status")
}

// Orders lists unfinished orders.
func (c *Client) Orders(ctx context.Context, query status.OrderQuery) (api.OrderList, error) {
	return get[api.OrderList](ctx, c, "/orders?"+api.EncodeQuery(query))
}

// Positions lists the positions that are not flat.
func (c *Client) Positions(ctx context.Context, scope status.Scope) (api.PositionList, error) {
	return get[api.PositionList](ctx, c, "/positions?"+url.Values{"venue": {scope.Venue}, "strategy": {scope.Strategy}}.Encode())
}

// Do performs a control action.
func (c *Client) Do(ctx context.Context, action api.Action) error {
	body, err := json.Marshal(action)
	if err != nil {
		return err
	}
	_, err = c.request(ctx, http.MethodPost, api.Path(action), body)
	return err
}

// Call makes a call, and returns its answer.
func Call[A any](ctx context.Context, c *Client, call api.Call[A]) (answer A, err error) {
	body, err := json.Marshal(call)
	if err != nil {
		return answer, err
	}
	return fetch[A](ctx, c, http.MethodPost, call.Path(), body)
}

func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return fetch[T](ctx, c, http.MethodGet, path, nil)
}

func fetch[T any](ctx context.Context, c *Client, method, path string, body []byte) (value T, err error) {
	answer, err := c.request(ctx, method, path, body)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("%s does not answer as a gateway does: %w", c.url, err)
	}
	return value, nil
}

func (c *Client) request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from the gateway at %s: %w", c.url, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.New(terminal.PrintableLines(strings.TrimSpace(string(answer))))
	}
	return answer, err
}
