package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const maxConnections = 256

// connections bounds the open connections. Past the bound it closes the one that has been quiet
// longest instead of making the newcomer wait, so that idle connections cannot delay a halt.
type connections struct {
	open     sync.WaitGroup
	mu       sync.Mutex
	lastUsed map[net.Conn]time.Time
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		c.open.Add(1)
		if c.lastUsed == nil {
			c.lastUsed = make(map[net.Conn]time.Time)
		}
		if len(c.lastUsed) >= maxConnections {
			c.evict()
		}
		c.lastUsed[conn] = time.Now()
	case http.StateActive, http.StateIdle:
		c.lastUsed[conn] = time.Now()
	case http.StateClosed, http.StateHijacked:
		delete(c.lastUsed, conn)
		c.open.Done()
	}
}

func (c *connections) evict() {
	var quietest net.Conn
	for conn, used := range c.lastUsed {
		if quietest == nil || used.Before(c.lastUsed[quietest]) {
			quietest = conn
		}
	}
	delete(c.lastUsed, quietest)
	if secure, ok := quietest.(*tls.Conn); ok {
		quietest = secure.NetConn() // closing TLS writes to the peer, which may block
	}
	quietest.Close()
}
