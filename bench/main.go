//go:build linux

// Command bench measures Sluice beside its peers, in one run. docs/performance.md gives the method.
//
//	go run ./bench [-rounds N] [ROW...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

type row struct {
	name string
	run  func(*bench) error
}

// rows are the benchmarks, in the order in which they run.
var rows = []row{
	{"limiter", (*bench).limiters},
	{"throughput", (*bench).throughput},
	{"latency", (*bench).latency},
	{"watching", (*bench).watching},
	{"lateness", (*bench).lateness},
	{"breaches", (*bench).breaches},
	{"quotes", (*bench).quotes},
	{"replay", (*bench).replay},
	{"scale", (*bench).scale},
	{"features", (*bench).features},
	{"idle", (*bench).idle},
}

// roles are the programs that the benchmark starts itself as.
var roles = map[string]func(args []string) error{
	"copy":       copyBytes,
	"quickfixgo": stockRelay,
	"embedded":   embeddedStrategy,
}

const workEnv = "SLUICE_BENCH_DIR"

// bench is one run.
type bench struct {
	dir     string // holds the programs under test, and their files
	rounds  int
	lobster string
}

func main() {
	b := &bench{dir: os.Getenv(workEnv)}
	flag.IntVar(&b.rounds, "rounds", 5, "how often the contenders of a row take turns")
	flag.StringVar(&b.lobster, "lobster", "", "a LOBSTER message file to repeat for the replay row, instead of generated flow")
	flag.Parse()
	var err error
	switch role := roles[flag.Arg(0)]; {
	case role != nil:
		err = role(flag.Args()[1:])
	case b.dir == "":
		err = isolate()
	default:
		err = b.run(flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// isolate builds the programs, and runs this one again in a network namespace that has only
// loopback, because QuickFIX C++ listens on every interface.
func isolate() error {
	dir, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(buildSluice(dir), buildCppRelay(dir)); err != nil {
		return err
	}
	self := exec.Command("/proc/self/exe", os.Args[1:]...)
	self.Stdout = os.Stdout
	self.Stderr = os.Stderr
	self.Env = append(os.Environ(), workEnv+"="+dir)
	self.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		self.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		self.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		self.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return self.Run()
}

func loopbackUp() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}

func (b *bench) run(chosen []string) error {
	for _, name := range chosen {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return fmt.Errorf("no row %q", name)
		}
	}
	if err := loopbackUp(); err != nil {
		return err
	}
	runtime.GOMAXPROCS(runtime.NumCPU() + 2) // the load's threads block in the kernel
	var failures []error
	for _, row := range rows {
		if len(chosen) == 0 || slices.Contains(chosen, row.name) {
			fmt.Printf("\n%s\n", row.name)
			if err := row.run(b); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", row.name, err))
			}
		}
	}
	return errors.Join(failures...)
}

func (b *bench) program(name string) string { return filepath.Join(b.dir, name) }
