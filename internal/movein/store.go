package movein

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// findStore returns the path, without its extension, of a session's files in the first of the directories
// that has them, or "".
func findStore(s settings, dirs ...string) string {
	join := func(separator string, parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
	}
	name := func(sender, target string) string {
		return join("-", s.get("BeginString"), sender, target, s.get("SessionQualifier"))
	}
	names := []string{
		name( // QuickFIX/J, /n and /Go
			join("_", s.get("SenderCompID"), s.get("SenderSubID"), s.get("SenderLocationID")),
			join("_", s.get("TargetCompID"), s.get("TargetSubID"), s.get("TargetLocationID")),
		),
		name(s.get("SenderCompID"), s.get("TargetCompID")),
	}
	for _, dir := range dirs {
		for _, name := range names {
			base := filepath.Join(dir, name)
			if exists(base+".seqnums") || exists(base+".senderseqnums") {
				return base
			}
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// The files of QuickFIX/J begin with the length of their text, in two bytes that are no digits.
var (
	number       = regexp.MustCompile(`\d+`)
	fixTimestamp = regexp.MustCompile(`\d{8}-\d\d:\d\d:\d\d`)
)

// readStore reads the next sequence numbers, and when they began. QuickFIX and QuickFIX/n keep both numbers
// in one file, and QuickFIX/J and QuickFIX/Go in two.
func readStore(base string) (*config.FirstNumbers, error) {
	files := []string{base + ".seqnums"}
	if exists(base + ".senderseqnums") {
		files = []string{base + ".senderseqnums", base + ".targetseqnums"}
	}
	var numbers []int
	for _, path := range files {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, digits := range number.FindAll(text, 3) {
			n, _ := strconv.Atoi(string(digits)) // the configuration's check refuses one that is too large
			numbers = append(numbers, n)
		}
	}
	if len(numbers) != 2 {
		return nil, fmt.Errorf("%s does not hold a session's two sequence numbers", strings.Join(files, " with "))
	}
	since, err := readCreation(base + ".session")
	return &config.FirstNumbers{NextOut: numbers[0], NextIn: numbers[1], Since: since}, err
}

func readCreation(path string) (since time.Time, err error) {
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return time.Time{}, nil
	case err != nil:
		return time.Time{}, err
	case fixTimestamp.Match(text):
		since, err = fix.ParseTime(fixTimestamp.Find(text))
	default:
		since, err = time.Parse(time.RFC3339Nano, strings.TrimSpace(string(text))) // QuickFIX/Go
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%s does not hold a time", path)
	}
	return since.UTC().Truncate(time.Second), nil
}
