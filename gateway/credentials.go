package gateway

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix/logon"
	"github.com/sluice/sluice/ratelimit/redis"
)

// credentials are the passwords, keys and certificates that a configuration names. They are read whole
// before any is used, and never change: a reload replaces them.
type credentials struct {
	listen    *tls.Config // nil for plain text, as for the others
	redis     login
	venues    []login
	passwords map[string]string // of the strategies that log on; "" for no_password
}

// login is what the gateway shows to a server.
type login struct {
	tls              *tls.Config
	password, secret string
	sign             logon.Signer
}

func readCredentials(cfg *config.Config, signers map[string]logon.Signer) (c *credentials, err error) {
	c = &credentials{passwords: map[string]string{}}
	if c.listen, err = cfg.Listen.TLS.Server(); err != nil {
		return nil, fmt.Errorf("listen.tls: %w", err)
	}
	if c.redis.password, err = cfg.RedisAuth.Password(); err != nil {
		return nil, fmt.Errorf("redis_auth: %w", err)
	}
	if c.redis.tls, err = cfg.RedisTLS.Client(); err != nil {
		return nil, fmt.Errorf("redis_tls: %w", err)
	}
	for i := range cfg.Venues {
		v, err := readVenueLogin(&cfg.Venues[i], signers[cfg.Venues[i].Name])
		if err != nil {
			return nil, err
		}
		c.venues = append(c.venues, v)
	}
	for _, s := range cfg.Strategies {
		if s.Embedded {
			continue
		}
		if c.passwords[s.Name], err = s.Password(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func readVenueLogin(cfg *config.Venue, custom logon.Signer) (l login, err error) {
	if l.tls, err = cfg.TLS.Client(); err != nil {
		return l, fmt.Errorf("venue %s: %w", cfg.Name, err)
	}
	// These two only show what a reload has changed. logon.New reports their errors.
	l.password, _ = cfg.Logon.Password()
	l.secret, _ = cfg.Logon.Secret()
	l.sign, err = logon.New(cfg, custom)
	return l, err
}

// newSecrets says which differ in next, which was read for cfg. It quotes none.
func (c *credentials) newSecrets(next *credentials, cfg *config.Config) (list []string) {
	if c.redis.password != next.redis.password {
		list = append(list, "redis_auth: a new password")
	}
	for i, v := range cfg.Venues {
		if c.venues[i].password != next.venues[i].password || c.venues[i].secret != next.venues[i].secret {
			list = append(list, fmt.Sprintf("venue %q: a new password or secret, from its next logon", v.Name))
		}
	}
	for _, s := range cfg.Strategies {
		if before, known := c.passwords[s.Name]; known && before != next.passwords[s.Name] {
			list = append(list, fmt.Sprintf("strategy %q: a new password, from its next logon", s.Name))
		}
	}
	return list
}

// newCertificates does the same for certificates.
func (c *credentials) newCertificates(next *credentials, cfg *config.Config) (list []string) {
	if !sameCertificates(c.listen, next.listen) {
		list = append(list, "listen.tls: new certificates")
	}
	if !sameCertificates(c.redis.tls, next.redis.tls) {
		list = append(list, "redis_tls: new certificates")
	}
	for i, v := range cfg.Venues {
		if !sameCertificates(c.venues[i].tls, next.venues[i].tls) {
			list = append(list, fmt.Sprintf("venue %q: new certificates, from its next logon", v.Name))
		}
	}
	return list
}

// sameCertificates compares those that two ends show, and those that they trust. Both are nil, or neither.
func sameCertificates(a, b *tls.Config) bool {
	sameChain := func(x, y tls.Certificate) bool { return slices.EqualFunc(x.Certificate, y.Certificate, bytes.Equal) }
	return a == nil || slices.EqualFunc(a.Certificates, b.Certificates, sameChain) && a.RootCAs.Equal(b.RootCAs) && a.ClientCAs.Equal(b.ClientCAs)
}

// serverTLS returns the listeners' settings, which follow each reload, or nil for plain text.
func (g *Gateway) serverTLS() *tls.Config {
	first := g.credentials.Load().listen.Clone()
	if first != nil {
		first.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return g.credentials.Load().listen, nil }
	}
	return first
}

// redisAccess follows each reload too.
func (g *Gateway) redisAccess(cfg *config.Config) redis.Access {
	access := redis.Access{
		Username:        cfg.RedisAuth.Username,
		CurrentPassword: func() string { return g.credentials.Load().redis.password },
	}
	if cfg.RedisTLS != nil {
		access.CurrentTLS = func() *tls.Config { return g.credentials.Load().redis.tls }
	}
	return access
}

// use puts credentials in force.
func (g *Gateway) use(c *credentials) {
	for _, password := range c.passwords {
		g.secrets.AddPassword(password)
	}
	g.credentials.Store(c)
}
