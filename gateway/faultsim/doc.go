// Package faultsim holds only tests: a seeded simulation of the real core on the real journal, between
// the simulated venue and models of the strategies and the FIX sessions. docs/recovery.md lists its
// faults and checkers.
//
// Each seed draws a configuration, runs through faults in virtual time, and ends with a calm phase that
// must drain. A world is put together from parts, each of which adds faults or a checker in a file of
// its own. The checkers go by the books, which follow requests and orders, and by the ledger, which
// follows messages and limits. They share no code with the gateway.
//
//	go test ./gateway/faultsim -run Seeds -seeds 10000    # a long run
//	go test ./gateway/faultsim -run Seeds -seed 42 -v     # one seed, with every event
package faultsim
