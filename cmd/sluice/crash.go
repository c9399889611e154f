package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// abortOnCrash makes a panic or a fatal runtime error end the process with SIGABRT. Go's default is
// status 2, which here means a wrong configuration, and tells a supervisor not to start it again.
func abortOnCrash() {
	if os.Getenv("GOTRACEBACK") == "crash" {
		return // it aborts already, and the user wants the core dump
	}
	// A core dump would hold the passwords. Lowering a limit cannot fail.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	debug.SetTraceback("crash")
}
