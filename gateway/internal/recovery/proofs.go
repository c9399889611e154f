package recovery

import (
	"maps"

	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/orders"
)

// proof is how far the venue has read, if it answers a request.
type proof struct {
	seq      int
	position uint64 // in the session's history
}

// Answers notes a report that only r can have caused, and returns the position in the session's history
// that this proves, or 0.
func (t *Tracker) Answers(r *orders.Request) (position uint64) {
	if r.Stage() != orders.Sent {
		return 0
	}
	return t.take(t.proofOf(r))
}

// AnswersNeedless is Answers for a report that names a cancel whose order ended while it was in flight.
func (t *Tracker) AnswersNeedless(clOrdID string) (position uint64) {
	p, ok := t.needless[clOrdID]
	if !ok {
		return 0
	}
	delete(t.needless, clOrdID)
	return t.take(p)
}

// proofOf returns no proof for an ID that an earlier message may have had answered.
func (t *Tracker) proofOf(r *orders.Request) proof {
	if t.IsStale(r) || r.Origin().ReusedID {
		return proof{}
	}
	return proof{r.Seq(), r.Position()}
}

func (t *Tracker) take(p proof) (position uint64) {
	t.received = max(t.received, p.seq)
	return p.position
}

// keepProof remembers a cancel that the book lets go of before its answer has come.
func (t *Tracker) keepProof(r *orders.Request) {
	if r.Kind() != dialect.Cancel || r.ID() == "" || r.ID() == r.Order().ID() || len(t.needless) >= remembered {
		return
	}
	if p := t.proofOf(r); p.seq > t.received {
		t.needless[r.ID()] = p
	}
}

// dropProved forgets the cancels whose answers would prove nothing new.
func (t *Tracker) dropProved() {
	maps.DeleteFunc(t.needless, func(_ string, p proof) bool { return p.seq <= t.received })
}
