package window

import "time"

// Limit allows at most Max in its Window.
type Limit struct {
	Max    int
	Window Window
	Use    Use
}

// Use is how much of a limit was taken.
type Use struct {
	Total int
	Peak  int // the most that its window held
}

// Fits reports whether there is room for n more.
func (l *Limit) Fits(n int, at time.Duration) bool { return l.Window.Held(at)+n <= l.Max }

// Take takes n, whether or not it fits.
func (l *Limit) Take(n int, at time.Duration) {
	l.Use.Total += n
	l.Use.Peak = max(l.Use.Peak, l.Window.Held(at)+n)
	l.Window.Add(n, at)
}

// Admit takes n if it fits, and reports whether it did.
func (l *Limit) Admit(n int, at time.Duration) bool {
	fits := l.Fits(n, at)
	if fits {
		l.Take(n, at)
	}
	return fits
}
