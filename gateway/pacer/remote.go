package pacer

import (
	"slices"
	"time"
)

// Remote holds the slots of shared limits somewhere else. The pacer asks, and the driver passes the
// answer to Granted later. Its methods must not wait, nor call the pacer.
type Remote interface {
	// Ask requests slots. A venue has at most one Ask outstanding.
	Ask(venue int, asks []Ask)
	Settle(venue int, s Settlement)
}

// RemoteWindow names one window of a shared limit.
type RemoteWindow struct {
	Name, Key string // Key is the symbol or account, if the limit is split
	Max       int
	Per, Span time.Duration // Span is Per plus the margin
}

// Ask wants up to Want slots, but none unless it can have Least, and must leave Keep free.
type Ask struct {
	Window            RemoteWindow
	Want, Least, Keep int
}

// Grant answers an Ask. RetryAfter says when to ask again if N is less than was wanted.
type Grant struct {
	N          int
	RetryAfter time.Duration
	Err        error
}

// Settlement accounts for slots that a venue was granted: the oldest were proved, the newest unused.
type Settlement struct {
	Window         RemoteWindow
	Proved, Unused int
}

// remoteState is the part of a window that serves a limit held elsewhere. The window itself still
// counts this venue's own share.
type remoteState struct {
	credit     int // granted slots; what one Pump does not spend goes back
	forCancels bool
	retryAt    [2]time.Duration // by rank
	trouble    error
}

// demand is what the queue would take from one remote window.
type demand struct {
	window *window
	urgent bool
	Ask
}

// asking is a venue's conversation with the Remote.
type asking struct {
	wanted, asked, credited []demand
	wantedAt                map[*window]int // index into wanted
	starved                 []*lane
	askedAt                 time.Duration
	askedFor, answeredFor   uint64 // the last request that had arrived by then
}

func (l *limit) remoteWindow(w *window) RemoteWindow {
	return RemoteWindow{l.Shared, w.key, l.Max, time.Duration(l.Per), l.pool.span}
}

// hasCredit reports whether r, which was just weighed and fits locally, has its remote slots. If
// not, it notes what r and those behind it want.
func (v *venue) hasCredit(r *request) bool {
	p := v.p
	lacks := func(w *window) bool { return w.limit.pool.remote && (w.credit < w.need || w.forCancels && !r.urgent) }
	if !slices.ContainsFunc(p.charged, lacks) {
		return true
	}
	count := r.lane.size
	for _, w := range p.charged {
		count = min(count, (w.left(p.now)-w.limit.keep(r.urgent))/w.need)
	}
	for _, w := range p.charged {
		if !w.limit.pool.remote {
			continue
		}
		i, ok := v.wantedAt[w]
		if !ok {
			i, v.wantedAt[w] = len(v.wanted), len(v.wanted)
			v.wanted = append(v.wanted, demand{w, r.urgent, Ask{w.limit.remoteWindow(w), 0, w.need, w.limit.keep(r.urgent)}})
		}
		// Cancels may dip into the reserve, so they ask alone.
		if d := &v.wanted[i]; d.urgent == r.urgent {
			d.Want = min(d.Want+count*w.need, w.limit.Max-d.Keep)
		}
	}
	r.lane.parked, r.lane.readyAs = true, 0
	if !r.class.keyed {
		r.class.stuckIn = p.pass
	} else {
		v.starved = append(v.starved, r.lane)
	}
	return false
}

// askRemote gives back what was not spent, and asks for what is wanted.
func (v *venue) askRemote() {
	remote := v.p.opts.Remote
	for _, d := range v.credited {
		if w := d.window; w.credit > 0 {
			remote.Settle(v.index, Settlement{Window: d.Window, Unused: w.credit})
			w.credit = 0
		}
	}
	v.credited = nil
	if len(v.wanted) == 0 {
		return
	}
	if v.asked == nil {
		v.asked, v.askedAt, v.askedFor = v.wanted, v.p.now, v.p.arrivals
		asks := make([]Ask, len(v.asked))
		for i, d := range v.asked {
			asks[i] = d.Ask
		}
		remote.Ask(v.index, asks)
	}
	v.wanted = nil
	clear(v.wantedAt)
}

// Granted answers a venue's outstanding Ask, with one grant for each of its asks.
func (p *Pacer) Granted(venue int, grants []Grant, now time.Duration) {
	const afterTrouble = 100 * time.Millisecond
	p.at(now)
	v := p.venues[venue]
	late := p.now-v.askedAt > p.lease/4 // too little of the lease is left to prove the message in
	for i, d := range v.asked {
		w, g := d.window, grants[i]
		w.credit, w.forCancels, w.trouble, w.retryAt = g.N, d.urgent, g.Err, [2]time.Duration{}
		if g.Err != nil {
			g.RetryAfter = max(g.RetryAfter, afterTrouble)
		}
		if g.N < d.Want {
			at := p.now + max(g.RetryAfter, time.Millisecond)
			if w.retryAt[rank(false)] = at; d.urgent || g.Err != nil {
				w.retryAt[rank(true)] = at
			}
		}
	}
	v.credited, v.asked, v.answeredFor = v.asked, nil, v.askedFor
	if late {
		v.askRemote()
	}
	v.starved = wakeLanes(v.starved)
	v.stir()
}

// awaitsGrant reports whether it is too early to say that r does not fit.
func (v *venue) awaitsGrant(r *request) bool {
	return v.asked != nil && r.number > v.answeredFor &&
		slices.ContainsFunc(r.class.limits, func(l *limit) bool { return l.pool.remote })
}

// leaseDeadline returns when watchLeases next has work. A slot may have been granted a quarter of
// a lease before it was used, so the connection is cut with time to spare.
func (v *venue) leaseDeadline() time.Duration {
	if !v.shares || v.leased == v.entries.End() {
		return never
	}
	if v.connected {
		return v.entries.At(v.leased).at + v.p.lease*7/10
	}
	return v.entries.At(v.leased).at + v.p.lease
}

// watchLeases keeps a session that cannot prove its messages from holding shared slots for ever.
func (v *venue) watchLeases() {
	for p := v.p; v.leaseDeadline() <= p.now; {
		if !v.connected {
			v.endLeases(v.leased + 1)
			v.lapsed = p.now
			continue
		}
		v.cut("a message under a shared limit went unproved for most of its lease")
	}
}
