package recording

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/logline"
)

const stdinName = "-"

// source is one input.
type source struct {
	name string
	file fs.FileInfo // nil for standard input and generators
}

func (s source) title() string {
	if s.name == stdinName {
		return "standard input"
	}
	return printable([]byte(s.name), `""`)
}

// findSources checks every name, so that a slip in the last is found before the first is read.
func (l *loader) findSources(names []string) error {
	for _, name := range names {
		if err := l.findSource(name); err != nil {
			return fmt.Errorf("%s: %w", source{name: name}.title(), err)
		}
	}
	return nil
}

func (l *loader) findSource(name string) error {
	if strings.HasPrefix(name, generatorPrefix) && generators[name] == nil {
		return fmt.Errorf("no such generator; there are %s", strings.Join(Generators(), ", "))
	}
	if generators[name] != nil || name == stdinName && l.Options.Stdin != nil {
		l.sources = append(l.sources, source{name: name})
		return nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return errors.Unwrap(err) // the caller adds the name
	}
	if info.IsDir() {
		return l.findInFolder(name)
	}
	l.addFile(name, info)
	return nil
}

// FolderRead returns the folder whose files [Load] reads when it is given this one: the same or, for
// a gateway's data_dir, that of its message logs.
func FolderRead(folder string) string {
	logs := logline.Folder(folder)
	if info, err := os.Stat(logs); err == nil && info.IsDir() {
		return logs
	}
	return folder
}

func (l *loader) findInFolder(folder string) error {
	folder = FolderRead(folder)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return errors.Unwrap(err)
	}
	found := false
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		info, err := os.Stat(name) // follows links
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			l.addFile(name, info)
			found = true
		}
	}
	if !found {
		return errors.New("the folder holds no files")
	}
	return nil
}

func (l *loader) addFile(name string, info fs.FileInfo) {
	s := source{name, info}
	if slices.ContainsFunc(l.sources, func(other source) bool { return os.SameFile(other.file, info) }) {
		l.warn("%s is named twice, and read once", s.title())
		return
	}
	l.sources = append(l.sources, s)
}

// totalSize returns the bytes of all sources, or -1 if that is unknown.
func totalSize(sources []source) (total int64) {
	for _, s := range sources {
		if s.file == nil || !s.file.Mode().IsRegular() {
			return -1
		}
		total += s.file.Size()
	}
	return total
}
