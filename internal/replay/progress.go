package replay

import "sync"

// progress joins the progress of jobs that run side by side into one figure, which never falls.
type progress struct {
	show func(done, total int64) // or nil

	mu          sync.Mutex
	done, total float64
}

// job adds a job of so many passes through the recording. Add all before any of them starts.
func (p *progress) job(passes float64) func(done, total int64) {
	const scale = 10_000
	p.total += passes
	var reached float64
	return func(done, total int64) {
		p.mu.Lock()
		defer p.mu.Unlock()
		share := min(float64(done)/float64(total), 1)
		if p.show != nil && share > reached {
			p.done += passes * (share - reached)
			reached = share
			p.show(int64(scale*p.done/p.total), scale)
		}
	}
}
