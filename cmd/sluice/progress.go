package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is a bar on standard error. It shows only on a terminal, and only once a job has
// proved to be long.
type progress struct {
	label string
	due   time.Time // zero: never
	bar   *progressbar.ProgressBar
}

func newProgress(label string) *progress {
	p := &progress{label: label}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		p.due = time.Now().Add(500 * time.Millisecond)
	}
	return p
}

// set shows that done of total is done; total is -1 if unknown. It reads the clock, so call it
// once in some thousand messages.
func (p *progress) set(done, total int64) {
	if p.bar == nil {
		if p.due.IsZero() || time.Now().Before(p.due) {
			return
		}
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(p.label),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
}

// close wipes the bar away.
func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
