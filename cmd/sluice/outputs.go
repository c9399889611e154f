package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/internal/recording"
)

// outputs are the files that a command will write. They are opened before the work, so that a wrong
// path costs no time, but keep their contents until there is something to put in their place.
type outputs struct {
	taken   []takenFile
	folders []os.FileInfo // all of whose files are inputs
	files   []*output
	err     error // the first
}

// takenFile is a file that no output may overwrite.
type takenFile struct {
	os.FileInfo
	as string
}

type output struct {
	file            *os.File
	regular         bool // not a device or a pipe
	created, filled bool
}

func newOutputs(inputs []string) *outputs {
	o := new(outputs)
	for _, path := range inputs {
		input := stat(path)
		o.take(input, "an input")
		if input != nil && input.IsDir() {
			o.takeFolder(recording.FolderRead(path))
		}
	}
	stdin, _ := os.Stdin.Stat()
	o.take(stdin, "standard input")
	stdout, _ := os.Stdout.Stat()
	o.take(stdout, "standard output")
	return o
}

// stat returns nil for a file that cannot be reached. Whoever opens it will say why.
func stat(path string) os.FileInfo {
	info, _ := os.Stat(path)
	return info
}

func (o *outputs) take(info os.FileInfo, as string) { o.taken = append(o.taken, takenFile{info, as}) }

func (o *outputs) takeFolder(folder string) {
	o.folders = append(o.folders, stat(folder))
	entries, _ := os.ReadDir(folder) // its reader will say why not
	for _, entry := range entries {
		o.take(stat(filepath.Join(folder, entry.Name())), "an input")
	}
}

// open returns nil if the flag names no file, or after an error.
func (o *outputs) open(flag, path string) *output {
	if path == "" || o.err != nil {
		return nil
	}
	holdsPath := func(folder os.FileInfo) bool { return os.SameFile(folder, stat(filepath.Dir(path))) }
	if slices.ContainsFunc(o.folders, holdsPath) {
		o.err = fmt.Errorf("%s: %s is in a folder of inputs, and would be read as one", flag, path)
		return nil
	}
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		o.err = fmt.Errorf("%s: %w", flag, err)
		return nil
	}
	out := &output{file: file, created: missing != nil}
	o.files = append(o.files, out)
	info, err := file.Stat()
	if err != nil {
		o.err = fmt.Errorf("%s: %w", flag, err)
		return nil
	}
	out.regular = info.Mode().IsRegular()
	for _, other := range o.taken {
		if out.regular && os.SameFile(info, other.FileInfo) {
			o.err = fmt.Errorf("%s: %s is also %s, and would be overwritten", flag, path, other.as)
			return nil
		}
	}
	o.take(info, "the file of "+flag)
	return out
}

// close also removes the new files that were never filled.
func (o *outputs) close() {
	for _, out := range o.files {
		if out.filled {
			continue
		}
		_ = out.file.Close() // nothing was written
		if out.created {
			_ = os.Remove(out.file.Name()) // an empty file does no harm
		}
	}
}

// fill replaces the file's contents. A nil output takes nothing.
func (out *output) fill(write func(io.Writer) error) error {
	if out == nil {
		return nil
	}
	if out.regular {
		if err := out.file.Truncate(0); err != nil {
			return err
		}
	}
	out.filled = true
	return cmp.Or(write(out.file), out.file.Close())
}
