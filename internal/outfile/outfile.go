// Package outfile opens the files that a command will write, so that none overwrites an input or another.
package outfile

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/internal/recording"
)

// Set holds the files that a command will write. They are opened before the work, so that a wrong
// path costs no time, but keep their contents until there is something to put in their place.
type Set struct {
	taken   []takenFile
	folders []os.FileInfo // all of whose files are inputs
	files   []*File
	err     error // the first
}

// takenFile is a file that no output may overwrite.
type takenFile struct {
	os.FileInfo
	as string
}

// File is one of them.
type File struct {
	file            *os.File
	regular         bool // not a device or a pipe
	created, filled bool
}

// NewSet returns an empty set, for a command that reads the given files and folders.
func NewSet(inputs []string) *Set {
	s := new(Set)
	for _, path := range inputs {
		input := stat(path)
		s.take(input, "an input")
		if input != nil && input.IsDir() {
			s.takeFolder(recording.FolderRead(path))
		}
	}
	stdin, _ := os.Stdin.Stat()
	s.take(stdin, "standard input")
	stdout, _ := os.Stdout.Stat()
	s.take(stdout, "standard output")
	return s
}

// stat returns nil for a file that cannot be reached. Whoever opens it will say why.
func stat(path string) os.FileInfo {
	info, _ := os.Stat(path)
	return info
}

func (s *Set) take(info os.FileInfo, as string) { s.taken = append(s.taken, takenFile{info, as}) }

func (s *Set) takeFolder(folder string) {
	s.folders = append(s.folders, stat(folder))
	entries, _ := os.ReadDir(folder) // its reader will say why not
	for _, entry := range entries {
		s.take(stat(filepath.Join(folder, entry.Name())), "an input")
	}
}

// Err returns why the first Open that failed did.
func (s *Set) Err() error { return s.err }

// Open returns nil if the flag names no file, or after an error.
func (s *Set) Open(flag, path string) *File {
	if path == "" || s.err != nil {
		return nil
	}
	holdsPath := func(folder os.FileInfo) bool { return os.SameFile(folder, stat(filepath.Dir(path))) }
	if slices.ContainsFunc(s.folders, holdsPath) {
		s.err = fmt.Errorf("%s: %s is in a folder of inputs, and would be read as one", flag, path)
		return nil
	}
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		s.err = fmt.Errorf("%s: %w", flag, err)
		return nil
	}
	out := &File{file: file, created: missing != nil}
	s.files = append(s.files, out)
	info, err := file.Stat()
	if err != nil {
		s.err = fmt.Errorf("%s: %w", flag, err)
		return nil
	}
	out.regular = info.Mode().IsRegular()
	for _, other := range s.taken {
		if out.regular && os.SameFile(info, other.FileInfo) {
			s.err = fmt.Errorf("%s: %s is also %s, and would be overwritten", flag, path, other.as)
			return nil
		}
	}
	s.take(info, "the file of "+flag)
	return out
}

// Close also removes the new files that were never filled.
func (s *Set) Close() {
	for _, out := range s.files {
		if out.filled {
			continue
		}
		_ = out.file.Close() // nothing was written
		if out.created {
			_ = os.Remove(out.file.Name()) // an empty file does no harm
		}
	}
}

// Fill replaces the file's contents. A nil File takes nothing.
func (out *File) Fill(write func(io.Writer) error) error {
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
