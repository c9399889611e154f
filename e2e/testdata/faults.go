package main

import (
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
)

// The tests build this file into the command. At SIGUSR1, a goroutine has the fault that $FAULT names.
func init() {
	due := make(chan os.Signal, 1)
	signal.Notify(due, syscall.SIGUSR1)
	go func() {
		<-due
		switch os.Getenv("FAULT") {
		case "panic":
			panic("a fault")
		case "unlock":
			new(sync.Mutex).Unlock()
		case "recursion":
			debug.SetMaxStack(1 << 20)
			recurse()
		}
	}()
}

func recurse() { recurse() }
