// Package faultsim holds only tests: a seeded simulation of the real core, with its mailboxes and its commits, on the real journal and
// the simulated venue, under every fault that recovery must survive.
//
// Each seed picks a configuration, runs through faults in virtual time, and ends with a calm phase
// that must drain. The checkers see only what the venue, the strategies and an operator would.
//
//	go test ./gateway/faultsim -run Seeds -seeds 10000    # a long run
//	go test ./gateway/faultsim -run Seeds -seed 42 -v     # one seed, with every event
package faultsim
