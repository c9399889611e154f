// Package awake keeps Go's scheduler polling the network for a moment, instead of letting its
// thread sleep. Waking a sleeping core takes longer than all the gateway's work on an order.
// It does nothing except on Linux.
package awake
