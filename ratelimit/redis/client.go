package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// Access is what the servers that hold the data demand. Each field that is set overrides the URL.
type Access struct {
	Username, Password string
	TLS                *tls.Config
	// CurrentPassword is asked for each new connection, in place of Password, so that it can change.
	CurrentPassword func() string
	// CurrentTLS is the same for TLS.
	CurrentTLS func() *tls.Config
}

// NewClient returns a client, not yet connected, that honours its contexts' deadlines. The URL is
// one of these, with "rediss" for "redis" to use TLS, and with any option that go-redis reads:
//
//	redis://host:6379/0
//	redis+sentinel://host:26379?master_name=NAME&addr=host2:26379
//	redis+cluster://host:6379?addr=host2:6379
//
// A user and password in a Sentinel URL are the sentinels' own.
func NewClient(address string, access Access) (goredis.UniversalClient, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		// The parsers' errors would quote parts of a password that has an unescaped '/', '?' or '#'.
		return nil, errors.New(`the Redis URL is not like "redis://host:6379"; special characters in a password need percent-encoding`)
	}
	var topology string
	u.Scheme, topology, _ = strings.Cut(u.Scheme, "+")
	client, err := access.client(topology, u.String())
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	return client, nil
}

// client dials once for each attempt, so that a refused connection is reported as such rather than
// as a missed deadline.
func (a Access) client(topology, address string) (goredis.UniversalClient, error) {
	switch topology {
	case "":
		o, err := goredis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		o.CredentialsProvider = a.override(&o.Username, &o.Password, &o.TLSConfig)
		o.Dialer = a.dialer(o.DialTimeout)
		o.ContextTimeoutEnabled = true
		o.DialerRetries = 1
		return goredis.NewClient(o), nil
	case "sentinel":
		o, err := goredis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		if o.MasterName == "" {
			return nil, errors.New("Sentinel needs ?master_name=NAME") //nolint:staticcheck // a proper name
		}
		o.CredentialsProvider = a.override(&o.Username, &o.Password, &o.TLSConfig)
		o.Dialer = a.dialer(o.DialTimeout)
		o.ContextTimeoutEnabled = true
		o.DialerRetries = 1
		return goredis.NewFailoverClient(o), nil
	case "cluster":
		o, err := goredis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		o.CredentialsProvider = a.override(&o.Username, &o.Password, &o.TLSConfig)
		o.Dialer = a.dialer(o.DialTimeout)
		o.ContextTimeoutEnabled = true
		o.DialerRetries = 1
		return goredis.NewClusterClient(o), nil
	}
	return nil, fmt.Errorf(`the scheme may end in "+sentinel" or "+cluster", not %q`, "+"+topology)
}

// override changes a client's options, and returns the provider of its credentials, if it needs one.
func (a Access) override(username, password *string, config **tls.Config) func() (string, string) {
	*username = cmp.Or(a.Username, *username)
	*password = cmp.Or(a.Password, *password)
	*config = cmp.Or(a.TLS, *config)
	if a.CurrentTLS != nil {
		*config = a.CurrentTLS() // by which a Cluster's client knows to use the nodes' TLS ports
	}
	if a.CurrentPassword == nil {
		return nil
	}
	return func() (string, string) { return *username, cmp.Or(a.CurrentPassword(), *password) }
}

// dialer returns nil if go-redis's own will do.
func (a Access) dialer(timeout time.Duration) func(ctx context.Context, network, address string) (net.Conn, error) {
	if a.CurrentTLS == nil {
		return nil
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		dial := goredis.NewDialer(&goredis.Options{TLSConfig: a.CurrentTLS(), DialTimeout: timeout})
		return dial(ctx, network, address)
	}
}
