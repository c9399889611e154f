// Package e2e tests the built sluice binary from outside: over sockets, with signals, and against
// another FIX engine. It has no code of its own.
package e2e
