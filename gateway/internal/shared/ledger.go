package shared

import (
	"github.com/sluice/sluice/gateway/internal/throttle"
	"github.com/sluice/sluice/ratelimit/redis"
)

// account is one venue's use of one window.
type account struct {
	venue     int
	name, key string
}

func accountOf(venue int, w throttle.RemoteWindow) account { return account{venue, w.Name, w.Key} }

// loan is one lease, and what has become of it so far.
type loan struct {
	redis.Settlement
	open int  // slots that the throttle has not accounted for
	due  bool // whether it is in ledger.due
}

// ledger turns the throttle's counts of slots into settlements of the leases that they came from. The
// pacer accounts for every slot in the end, even after its lease, so the two stay in step.
type ledger struct {
	loans map[account][]*loan // those with open slots, oldest first
	due   []*loan             // those whose totals Redis has yet to hear
}

func (l *ledger) lend(a account, g redis.Grant) {
	l.loans[a] = append(l.loans[a], &loan{Settlement: redis.Settlement{Lease: g.Lease}, open: g.N})
}

func (l *ledger) settle(a account, proved, unused int) {
	loans := l.loans[a]
	for len(loans) > 0 && proved > 0 {
		oldest := loans[0]
		n := l.draw(oldest, proved)
		oldest.Confirmed, proved = oldest.Confirmed+n, proved-n
		if oldest.open == 0 {
			loans = loans[1:]
		}
	}
	for len(loans) > 0 && unused > 0 {
		newest := loans[len(loans)-1]
		n := l.draw(newest, unused)
		newest.Returned, unused = newest.Returned+n, unused-n
		if newest.open == 0 {
			loans = loans[:len(loans)-1]
		}
	}
	if l.loans[a] = loans; len(loans) == 0 {
		delete(l.loans, a)
	}
}

// draw closes up to n of a loan's open slots, and returns how many.
func (l *ledger) draw(from *loan, n int) int {
	n = min(n, from.open)
	from.open -= n
	l.markDue(from)
	return n
}

func (l *ledger) markDue(loans ...*loan) {
	for _, loan := range loans {
		if !loan.due {
			loan.due, l.due = true, append(l.due, loan)
		}
	}
}

// takeDue returns what Redis must be told. If that fails, the loans go back through markDue.
func (l *ledger) takeDue() ([]*loan, []redis.Settlement) {
	due := l.due
	l.due = nil
	settlements := make([]redis.Settlement, len(due))
	for i, loan := range due {
		loan.due, settlements[i] = false, loan.Settlement
	}
	return due, settlements
}
