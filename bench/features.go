//go:build linux

package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func (b *bench) features() error {
	return errors.Join(
		b.featureCosts(),
		b.with(sluice, setup{}, b.timeStories),
		b.timePage(2, 1),
		b.timePage(200, 20),
	)
}

// feature is a gateway with one thing turned on. Its orders fill, so that they move positions and prices.
type feature struct {
	name    string
	setup   setup
	symbols int
	tls     bool
	swaps   bool   // as in manner
	costs   series // microseconds of processor time for an order
}

func (b *bench) featureCosts() error {
	// Deribit's is the built-in profile of FIX 4.4 that is furthest from the standard.
	deribit := setup{venue: `profile = "deribit"
logon = { username = "bench", secret_env = "BENCH_PASSWORD" }`}
	buckets := setup{limit: `max = 60000, refill = "1000/1s", by = "symbol"`}
	// Every setup has the two checks of one order's size.
	checks := setup{strategy: `max_open_orders = 1000
max_position = 100000000
max_exposure = 100000000000
price_band = "5%"
halt_after = "10/1s"`}
	plain := &feature{symbols: 10}
	others := []*feature{
		{name: "TLS on both legs", symbols: 10, tls: true},
		{name: "the profile deribit", setup: deribit, symbols: 10, swaps: true},
		{name: "a bucket by symbol, 10 symbols", setup: buckets, symbols: 10},
		{name: "a bucket by symbol, 10,000 symbols", setup: buckets, symbols: 10_000},
		{name: "all risk checks, 10 symbols", setup: checks, symbols: 10},
		{name: "all risk checks, 10,000 symbols", setup: checks, symbols: 10_000},
	}
	for range b.rounds {
		for _, f := range append(others, plain) {
			if err := b.with(f.gateway, f.setup, f.measure); err != nil {
				return err
			}
		}
	}
	show("plain, no busy_poll, orders that fill: processor time", plain.costs.median(), "µs/order", "")
	for _, f := range others {
		show("  with "+f.name, f.costs.over(plain.costs), "times", "")
	}
	return nil
}

// gateway is the feature's contender. It also fits the load to the feature.
func (f *feature) gateway(b *bench, r *rig, s setup) ([]string, error) {
	s.top = noPolling
	c := r.clients[0]
	c.symbols = make([]string, f.symbols)
	for i := range c.symbols {
		c.symbols[i] = fmt.Sprintf("%04d", i)
	}
	v := r.venues[0]
	v.set(manner{fills: true, swaps: f.swaps})
	// TLS cannot use stamped sockets, so no case does.
	c.wrap = func(conn net.Conn) net.Conn { return conn }
	v.wrap = c.wrap
	if f.tls {
		config, err := selfSign(filepath.Join(r.dir, "tls.pem"))
		if err != nil {
			return nil, err
		}
		c.wrap = func(conn net.Conn) net.Conn { return tls.Client(conn, config) }
		v.wrap = func(conn net.Conn) net.Conn { return tls.Server(conn, config) }
		s.listen = `tls = { cert_file = "tls.pem", key_file = "tls.pem" }`
		s.venue = `tls = { ca_file = "tls.pem" }`
	}
	return sluice(b, r, s)
}

func (f *feature) measure(r *rig) error {
	warmErr := r.clients[0].trade(10_000, inFlight) // every symbol has then had an order
	cost, err := r.cost(50_000)
	f.costs = append(f.costs, cost)
	return errors.Join(warmErr, err)
}

// selfSign writes a key and its certificate for loopback to one file, and returns the TLS of either end.
func selfSign(path string) (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	loopback := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, loopback, loopback, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	pair, pairErr := tls.X509KeyPair(text, text)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.RootCAs.AppendCertsFromPEM(text)
	return config, errors.Join(certErr, keyErr, pairErr, os.WriteFile(path, text, 0o600))
}

// timeStories times `sluice orders show` over the logs that the gateway has written, as they grow.
func (b *bench) timeStories(r *rig) error {
	const logged = 4 // messages for an order: it and its fill, on each leg
	c := r.clients[0]
	r.venues[0].set(manner{fills: true})
	for _, messages := range []int{2000, 2_000_000} {
		if err := c.trade(messages/logged-c.orders, inFlight); err != nil {
			return err
		}
		clOrdID := fmt.Sprintf("%s-%d", c.sender, c.orders/2)
		var times series
		for range b.rounds {
			command := exec.Command(b.program("sluice"), "orders", "show", c.sender, clOrdID)
			command.Dir = r.dir
			start := time.Now()
			story, err := command.CombinedOutput()
			times = append(times, micros(time.Since(start))/1000)
			if err != nil || bytes.Count(story, []byte(clOrdID)) != logged {
				return errors.Join(err, fmt.Errorf("orders show printed: %s", story))
			}
		}
		show(fmt.Sprintf("orders show, logs of %d messages", messages), times.median(), "ms", "")
	}
	return nil
}

// timePage times what the status page fetches each second. Every strategy has a limit and 100 open orders.
func (b *bench) timePage(strategies, venues int) error {
	s := setup{clients: strategies, venues: venues, strategy: `limits = [{ max = 1000, per = "1s" }]`}
	return b.with(sluice, s, func(r *rig) error {
		if _, err := timeTrade(r.clients, 100, 10); err != nil {
			return err
		}
		time.Sleep(time.Second) // the history gets a point each second
		var times, sizes series
		for range 15 {
			time.Sleep(100 * time.Millisecond) // the gateway rests between lists of orders
			start := time.Now()
			size, err := refreshPage(r.http)
			if err != nil {
				return err
			}
			times = append(times, micros(time.Since(start))/1000)
			sizes = append(sizes, float64(size)/1024)
		}
		show(fmt.Sprintf("a refresh of the status page, %d strategies", strategies), times.median(), "ms", "")
		show("  fetched", sizes.median(), "KiB", "")
		return nil
	})
}

// refreshPage makes the requests of refresh in page.js, one after another, and returns the bytes of the answers.
func refreshPage(address string) (size int64, err error) {
	history := fmt.Sprintf("history?after=%d", time.Now().Add(-time.Second).UnixMilli())
	for _, path := range []string{"status", "activity", history, "orders?most=26"} {
		response, err := http.Get("http://" + address + "/" + path)
		if err != nil {
			return 0, err
		}
		n, err := io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		if err != nil || response.StatusCode != http.StatusOK {
			return 0, errors.Join(err, fmt.Errorf("%s: %s", path, response.Status))
		}
		size += n
	}
	return size, nil
}
