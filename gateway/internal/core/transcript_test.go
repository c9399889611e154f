package core_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sluice/sluice/fix"
)

var rewriteTranscripts = flag.Bool("rewrite", false, "write what the core does into testdata/transcripts")

// TestTranscripts plays the stories in testdata/transcripts, whose README gives the notation. Each
// is also played in the other FIX versions, so that their dictionaries see what the gateway makes.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/transcripts/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := []byte(playTranscript(t, string(want), fix.FIX44))
			if *rewriteTranscripts {
				if err := os.WriteFile(path, got, 0o644); err != nil {
					t.Fatal(err)
				}
			} else if d := diff.Diff(path, want, "played", got); d != nil {
				t.Errorf("%s", d)
			}
			playTranscript(t, string(want), fix.FIX42)
			playTranscript(t, string(want), fix.FIXT11)
		})
	}
}

// playTranscript returns a transcript with its indented lines written anew.
func playTranscript(t *testing.T, transcript string, version fix.Version) string {
	var played strings.Builder
	var s *script
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		played.WriteString(line)
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "=="):
			s = newScript(t, version)
		case line != "" && line[0] != '#':
			s.run(line)
			for _, event := range abridgeTranscript(s.events) {
				played.WriteString("    " + event + "\n")
			}
			s.events = nil
		}
	}
	return played.String()
}

var transcriptSerials = regexp.MustCompile(`#\d+|\|(11|17|37|41|379)=(SL\w+|[^|]*\d+)`)

// abridgeTranscript shortens each run of events that differ only in their serial numbers.
func abridgeTranscript(events []string) (short []string) {
	shape := func(event string) string { return transcriptSerials.ReplaceAllString(event, "") }
	for len(events) > 0 {
		n := 1
		for n < len(events) && shape(events[n]) == shape(events[0]) {
			n++
		}
		if n > 4 {
			short = append(short, events[0], fmt.Sprintf("%8s ... %d in all, up to", "", n), events[n-1])
		} else {
			short = append(short, events[:n]...)
		}
		events = events[n:]
	}
	return short
}
