package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/sluice/sluice/gateway/status"
)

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

// EncodeQuery returns a query as the parameters of GET /orders.
func EncodeQuery(q status.OrderQuery) string {
	return url.Values{
		"venue":         {q.Venue},
		"strategy":      {q.Strategy},
		"unknown":       {strconv.FormatBool(q.Unknown)},
		"stuck":         {strconv.FormatBool(q.Stuck)},
		"search":        {q.Search},
		"from_strategy": {q.FromStrategy},
		"from_number":   {fmt.Sprint(q.FromNumber)},
		"most":          {strconv.Itoa(q.Most)},
	}.Encode()
}

// ParseQuery reads the parameters of GET /orders.
func ParseQuery(params url.Values) (status.OrderQuery, error) {
	q := status.OrderQuery{
		Scope:        status.Scope{Venue: params.Get("venue"), Strategy: params.Get("strategy")},
		Search:       params.Get("search"),
		FromStrategy: params.Get("from_strategy"),
	}
	var err error
	q.Unknown, err = strconv.ParseBool(cmp.Or(params.Get("unknown"), "false"))
	if err != nil {
		return q, errors.New("unknown must be true or false")
	}
	q.Stuck, err = strconv.ParseBool(cmp.Or(params.Get("stuck"), "false"))
	if err != nil {
		return q, errors.New("stuck must be true or false")
	}
	number, err := strconv.ParseUint(cmp.Or(params.Get("from_number"), "0"), 10, 32)
	if err != nil || number > 0 && q.FromStrategy == "" {
		return q, errors.New("from_number must be the number of an order of from_strategy")
	}
	q.FromNumber = uint32(number)
	q.Most, err = strconv.Atoi(cmp.Or(params.Get("most"), strconv.Itoa(DefaultOrders)))
	if err != nil || q.Most < 1 || q.Most > MaxOrders {
		return q, fmt.Errorf("most must be a number from 1 to %d", MaxOrders)
	}
	return q, nil
}
