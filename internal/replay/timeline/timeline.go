// Package timeline keeps the peaks of some quantities over a run of any length, in bounded memory.
// It keeps the whole run coarsely, and a few stretches of the caller's choice in detail.
package timeline

import (
	"slices"
	"time"
)

// Stretch is a part of a run.
type Stretch struct{ From, To time.Duration }

// Steps gives the peak of each quantity, or track, in each step of a run. Steps differ in length.
type Steps struct {
	Edges        []time.Duration // step i lasts from Edges[i] to Edges[i+1]
	Tracks       [][]int         // by track, then by step
	Fine, Coarse time.Duration   // the resolution within the detailed stretches, and elsewhere
}

// Options describe a Recorder.
type Options struct {
	Tracks int
	Fine   time.Duration // the shortest step
	Cells  int           // the whole run is cut into at most this many equal parts, and at least half as many
	// Sample gives each track's peak since the last call.
	Sample func(at time.Duration, peaks []int)
	// Detailed gives the stretches that are, or may yet be, wanted in detail.
	Detailed func() []Stretch
}

// Recorder takes Steps. Call Advance before anything happens that changes a track.
type Recorder struct {
	Options
	steps     Steps
	end       time.Duration // of the open step
	peaks     []int
	coarsenAt int // a number of edges
}

// New starts a recording at the given time.
func New(start time.Duration, opts Options) *Recorder {
	r := &Recorder{Options: opts, peaks: make([]int, opts.Tracks), coarsenAt: 4 * opts.Cells}
	start = start.Truncate(r.Fine)
	r.steps = Steps{Edges: []time.Duration{start}, Tracks: make([][]int, opts.Tracks), Fine: r.Fine, Coarse: r.Fine}
	r.end = start + r.Fine
	return r
}

// Advance closes the steps that end by now.
func (r *Recorder) Advance(now time.Duration) {
	if now < r.end {
		return
	}
	// While nothing happens, tracks only fall. Steps then grow, so that idle years cost little.
	const growth = 16
	idleSince := r.end
	present := now.Truncate(r.Fine)
	r.closeStep()
	for r.end < present {
		length := max(r.Fine, ((r.end - idleSince) / growth).Truncate(r.Fine))
		if slices.Max(r.peaks) == 0 {
			length = present - r.end
		}
		r.end = min(r.end+length, present)
		r.closeStep()
	}
	r.end += r.Fine
}

func (r *Recorder) closeStep() {
	s := &r.steps
	r.Sample(r.end, r.peaks)
	if r.repeatsLastStep() {
		s.Edges[len(s.Edges)-1] = r.end
		return
	}
	s.Edges = append(s.Edges, r.end)
	for track, peak := range r.peaks {
		s.Tracks[track] = append(s.Tracks[track], peak)
	}
	if len(s.Edges) >= r.coarsenAt {
		s.Coarsen(r.Cells, r.Detailed())
		r.coarsenAt = len(s.Edges) + 2*r.Cells
	}
}

func (r *Recorder) repeatsLastStep() bool {
	for track, peaks := range r.steps.Tracks {
		if len(peaks) == 0 || peaks[len(peaks)-1] != r.peaks[track] {
			return false
		}
	}
	return true
}

// Finish ends the recording, and keeps the given stretches in detail.
func (r *Recorder) Finish(detailed []Stretch) *Steps {
	r.closeStep()
	r.steps.Coarsen(r.Cells, detailed)
	return &r.steps
}

// Coarsen cuts the run into at most so many equal cells, and joins the steps that lie within one
// cell, except in the detailed stretches. No peak is lost, or moved out of its cell.
func (s *Steps) Coarsen(cells int, detailed []Stretch) {
	steps := len(s.Edges) - 1
	for (s.Edges[steps]-s.Edges[0])/s.Coarse > time.Duration(cells) {
		s.Coarse *= 2
	}
	last := 0 // of the steps kept
	for i := 1; i < steps; i++ {
		from, to := s.Edges[last], s.Edges[i+1]
		overlaps := func(d Stretch) bool { return from < d.To && d.From < to }
		if to <= from.Truncate(s.Coarse)+s.Coarse && !slices.ContainsFunc(detailed, overlaps) {
			for _, peaks := range s.Tracks {
				peaks[last] = max(peaks[last], peaks[i])
			}
			continue
		}
		last++
		s.Edges[last] = s.Edges[i]
		for _, peaks := range s.Tracks {
			peaks[last] = peaks[i]
		}
	}
	s.Edges = append(s.Edges[:last+1], s.Edges[steps])
	for track, peaks := range s.Tracks {
		s.Tracks[track] = peaks[:last+1]
	}
}

// Clone returns a copy that shares nothing with s.
func (s *Steps) Clone() *Steps {
	c := &Steps{Edges: slices.Clone(s.Edges), Fine: s.Fine, Coarse: s.Coarse}
	for _, peaks := range s.Tracks {
		c.Tracks = append(c.Tracks, slices.Clone(peaks))
	}
	return c
}
