package web

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web/api"
)

// After each listing the lister rests, so that it makes at most 20 a second, and keeps the gateway
// busy for at most a fifth of the time.
const (
	leastRest      = 50 * time.Millisecond
	restPerWork    = 4
	mostWaiting    = 16 // different queries
	listerPatience = 5 * time.Second
)

var errBusy = errors.New("orders cannot be listed just now without the token: try again, or give it")

// lister lists orders for readers without the token. There can be too many orders to sample them
// all, so it takes the queries that wait in turn, and publishes each answer to all who asked.
type lister struct {
	gateway Gateway
	turns   chan *listing

	mu      sync.Mutex
	waiting map[status.OrderQuery]*listing
}

// listing is a query and, once done is closed, its answer.
type listing struct {
	query status.OrderQuery
	done  chan struct{}
	list  api.OrderList
	err   error
}

func newLister(g Gateway) *lister {
	return &lister{gateway: g, turns: make(chan *listing, mostWaiting), waiting: make(map[status.OrderQuery]*listing)}
}

// run answers queries until ctx ends.
func (l *lister) run(ctx context.Context) {
	for {
		var rest time.Duration
		select {
		case <-ctx.Done():
			return
		case next := <-l.turns:
			start := time.Now()
			l.answer(next)
			rest = max(leastRest, restPerWork*time.Since(start))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
	}
}

func (l *lister) answer(next *listing) {
	l.mu.Lock()
	delete(l.waiting, next.query) // whoever asks from now on needs a newer answer
	l.mu.Unlock()
	next.list, next.err = listOrders(l.gateway, next.query)
	close(next.done)
}

// await returns the next answer to a query, or errBusy.
func (l *lister) await(ctx context.Context, query status.OrderQuery) (api.OrderList, error) {
	mine, ok := l.join(query)
	if !ok {
		return api.OrderList{}, errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, listerPatience)
	defer cancel()
	select {
	case <-mine.done:
		return mine.list, mine.err
	case <-ctx.Done():
		return api.OrderList{}, errBusy
	}
}

// join returns the waiting listing of a query, and adds one if there is none and there is room.
func (l *lister) join(query status.OrderQuery) (*listing, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if same, ok := l.waiting[query]; ok {
		return same, true
	}
	if len(l.waiting) == mostWaiting {
		return nil, false
	}
	added := &listing{query: query, done: make(chan struct{})}
	l.waiting[query] = added
	l.turns <- added // it has room for all that wait
	return added, true
}

func listOrders(g Gateway, query status.OrderQuery) (api.OrderList, error) {
	orders, total, err := g.FindOrders(query)
	if orders == nil {
		orders = []status.Order{} // [] in JSON
	}
	return api.OrderList{Orders: orders, Total: total}, err
}
