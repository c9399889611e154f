//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/porttest"
)

// rig is a program under test, between clients and venues.
type rig struct {
	dir       string
	fix, http string
	claims    []io.Closer // on their ports
	venues    []*venue
	clients   []*client
	stamped   bool
	args      []string
	process   *exec.Cmd
}

// setup says what a rig is made of. The zero value is one client and one venue, under a limit that
// does not bind.
type setup struct {
	clients, venues int
	limit           string
	top             string // more keys at the top level
	listen, venue   string // more keys for those tables
	strategy        string // more keys for each strategy
	first, others   string // and for the first alone, and the rest
	afterRead       func()
	answer          func(*venue, *fix.Message) // in place of the venue's plain acknowledgement
}

// contender gives the command line of a program under test.
type contender func(*bench, *rig, setup) (args []string, err error)

func (b *bench) start(c contender, s setup) (r *rig, err error) {
	r = &rig{stamped: s.clients <= 1}
	if r.dir, err = os.MkdirTemp(b.dir, ""); err != nil {
		return nil, err
	}
	for range max(s.venues, 1) {
		v, err := newVenue(r.stamped, s.afterRead, s.answer)
		if err != nil {
			return nil, err
		}
		r.venues = append(r.venues, v)
	}
	for i := range max(s.clients, 1) {
		r.clients = append(r.clients, newClient("S"+strconv.Itoa(i)))
	}
	for _, address := range []*string{&r.fix, &r.http} {
		port, claim, err := porttest.Claim()
		if err != nil {
			return nil, err
		}
		*address = fmt.Sprint("127.0.0.1:", port)
		r.claims = append(r.claims, claim)
	}
	r.args, err = c(b, r, s)
	return r, err
}

// with starts a contender, logs everyone on, runs a job and cleans up.
func (b *bench) with(c contender, s setup, job func(*rig) error) error {
	r, err := b.start(c, s)
	if err != nil {
		return err
	}
	defer r.close()
	if err := r.launch(); err != nil {
		return err
	}
	if err := r.logOn(); err != nil {
		return err
	}
	return job(r)
}

func (r *rig) launch() error {
	r.process = exec.Command(r.args[0], r.args[1:]...)
	r.process.Dir = r.dir
	r.process.Stderr = os.Stderr
	r.process.Env = append(os.Environ(), "BENCH_PASSWORD="+password)
	r.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return r.process.Start()
}

func (r *rig) logOn() error {
	for _, c := range r.clients {
		if err := c.logOn(r.fix, r.stamped); err != nil {
			return err
		}
	}
	for _, v := range r.venues {
		select {
		case <-v.loggedOn:
		case <-time.After(patience):
			return errors.New("no logon at the venue")
		}
	}
	time.Sleep(20 * time.Millisecond) // for the venue's answer to be taken in
	return nil
}

func (r *rig) kill() {
	if r.process != nil && r.process.Process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
	}
	for _, c := range r.clients {
		if c.conn != nil {
			_ = c.conn.Close()
		}
	}
}

func (r *rig) close() {
	r.kill()
	for _, claim := range r.claims {
		_ = claim.Close()
	}
	for _, v := range r.venues {
		v.close()
	}
	_ = os.RemoveAll(r.dir)
}

// cpu returns the processor time that the program has used.
func (r *rig) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", r.process.Process.Pid))
	for _, path := range threads {
		stat, _ := os.ReadFile(path) // a thread may have ended
		ns, _, _ := strings.Cut(string(stat), " ")
		n, _ := strconv.Atoi(ns)
		total += time.Duration(n)
	}
	return total
}

// peakMiB returns the most memory that the program has had resident.
func (r *rig) peakMiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kib float64
	_, line, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, err = fmt.Sscan(string(line), &kib)
	return kib / 1024, err
}

// writeConfig sets only what has no default, and the risk checks.
func (r *rig) writeConfig(s setup) (path string, err error) {
	if s.limit == "" {
		s.limit = `max = 10000000, per = "1s"`
	}
	var file strings.Builder
	fmt.Fprintf(&file, "data_dir = \"data\"\n%s\n[listen]\nfix = %q\nhttp = %q\n%s\n", s.top, r.fix, r.http, s.listen)
	for i, v := range r.venues {
		fmt.Fprintf(&file, "[[venue]]\nname = \"v%d\"\naddress = %q\nbegin_string = %q\nsender_comp_id = \"FIRM%d\"\ntarget_comp_id = \"EXCH\"\nlimits = [{ %s }]\n%s\n",
			i, v.address(), fix.FIX44, i, s.limit, s.venue)
	}
	for i, c := range r.clients {
		fmt.Fprintf(&file, "[[strategy]]\nname = %q\nvenue = \"v%d\"\nmax_order_qty = 1000\nmax_order_notional = 1000000\n%s\n", c.sender, i%len(r.venues), s.strategy)
		if i == 0 {
			fmt.Fprintln(&file, s.first)
		} else {
			fmt.Fprintln(&file, s.others)
		}
		if !strings.Contains(s.strategy, "embedded") {
			file.WriteString("password_env = \"BENCH_PASSWORD\"\n")
		}
	}
	path = filepath.Join(r.dir, "sluice.toml")
	return path, os.WriteFile(path, []byte(file.String()), 0o600)
}
