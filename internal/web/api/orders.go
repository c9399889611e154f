package api

import "github.com/sluice/sluice/gateway/status"

// How many orders a listing holds unless told otherwise, and at most.
const (
	DefaultOrders = 1000
	MaxOrders     = 100_000
)

// OrderList is the first of the orders that match a query, and how many match.
type OrderList struct {
	Orders []status.Order `json:"orders"`
	Total  int            `json:"total"`
}
