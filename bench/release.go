//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

const (
	sluiceCommand = "github.com/sluice/sluice/cmd/sluice"

	firstReleaseCommit  = "edd50dd"
	firstReleaseProgram = "sluice-0.1.0"
)

// buildSluice builds the checkout, and release 0.1.0 from its history.
func buildSluice(dir string) error {
	source := filepath.Join(dir, "source")
	for _, step := range [][]string{
		{"go", "build", "-o", dir, sluiceCommand},
		{"git", "clone", "--quiet", "--shared", "--no-checkout", ".", source},
		{"git", "-C", source, "checkout", "--quiet", firstReleaseCommit},
		{"go", "-C", source, "build", "-o", filepath.Join(dir, firstReleaseProgram), sluiceCommand},
	} {
		if out, err := exec.Command(step[0], step[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w: %s", step, err, out)
		}
	}
	return nil
}
