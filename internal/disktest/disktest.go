// Package disktest gives tests a real file system that is small enough to fill.
package disktest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// Disk is a mounted file system.
type Disk struct {
	Dir string
	t   testing.TB
}

// New mounts a tmpfs. Without the right to, it skips the test, except on a Linux CI machine.
func New(t testing.TB, megabytes int) Disk {
	t.Helper()
	d := Disk{Dir: t.TempDir(), t: t}
	options := fmt.Sprintf("size=%dm,uid=%d", megabytes, os.Getuid())
	if out, err := asRoot("mount", "-t", "tmpfs", "-o", options, "tmpfs", d.Dir); err != nil {
		if os.Getenv("CI") == "true" && runtime.GOOS == "linux" {
			t.Fatalf("mount: %v: %s", err, out)
		}
		t.Skipf("mount: %v: %s", err, out)
	}
	t.Cleanup(func() {
		if out, err := asRoot("umount", "--lazy", d.Dir); err != nil {
			t.Errorf("umount: %v: %s", err, out)
		}
	})
	return d
}

// asRoot uses sudo only on a CI machine.
func asRoot(command ...string) ([]byte, error) {
	if os.Getuid() != 0 && os.Getenv("CI") == "true" {
		command = append([]string{"sudo", "-n"}, command...)
	}
	return exec.Command(command[0], command[1:]...).CombinedOutput()
}

func (d Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill takes every free block, as another program might.
func (d Disk) Fill() {
	d.t.Helper()
	f, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		d.t.Fatal(err)
	}
	defer f.Close()
	block := make([]byte, 64<<10)
	for err == nil {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

// Free gives back what Fill took.
func (d Disk) Free() {
	d.t.Helper()
	if err := os.Remove(d.filler()); err != nil {
		d.t.Fatal(err)
	}
}
