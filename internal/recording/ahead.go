package recording

import "context"

// ahead fills batches on a goroutine of its own, a few steps before their user needs them.
type ahead[B any] struct {
	filled, free chan *B
	current      *B
	ctx          context.Context
	stop         context.CancelFunc
	stopped      chan struct{}
}

// readAhead calls fill with one batch after another, until it returns false or is stopped.
func readAhead[B any](ctx context.Context, fill func(*B) (more bool)) *ahead[B] {
	const batches = 4
	a := &ahead[B]{
		filled:  make(chan *B, batches),
		free:    make(chan *B, batches),
		current: new(B),
		stopped: make(chan struct{}),
	}
	a.ctx, a.stop = context.WithCancel(ctx)
	for range batches - 1 {
		a.free <- new(B)
	}
	go func() {
		defer close(a.stopped)
		for more := true; more && a.ctx.Err() == nil; {
			select {
			case b := <-a.free:
				more = fill(b)
				a.filled <- b
			case <-a.ctx.Done():
			}
		}
	}()
	return a
}

// advance gives the current batch back, and waits for the next.
func (a *ahead[B]) advance() error {
	select {
	case b := <-a.filled:
		a.free <- a.current
		a.current = b
		return nil
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
}
