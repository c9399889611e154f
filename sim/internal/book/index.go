package book

import "slices"

// Index finds open orders by a key of a dialect's choosing, which several of them may have.
type Index map[string][]*Order

// Add files an order under key.
func (x Index) Add(key string, o *Order) { x[key] = append(x[key], o) }

// Prune forgets the orders under key that have ended.
func (x Index) Prune(key string) {
	x[key] = slices.DeleteFunc(x[key], func(o *Order) bool { return !o.IsOpen() })
	if len(x[key]) == 0 {
		delete(x, key)
	}
}

// Open returns the open orders under key, oldest first.
func (x Index) Open(key string) []*Order {
	x.Prune(key)
	return slices.Clone(x[key])
}
