package pacer

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/deque"
)

// orphans are the reports that have no owner, oldest first. An adopted one leaves a nil behind.
type orphans struct {
	reports deque.Deque[[]byte]
	byID    map[string][]uint64
	count   uint64
	bytes   int
}

const maxOrphanBytes = 16 << 20

func (v *venue) keepOrphan(m *fix.Message) {
	if v.orphans.count%1000 == 0 {
		v.p.opts.Logger.Warn("a report has no owner", "venue", v.cfg.Name, "kept", v.orphans.count+1)
	}
	report := m.AppendMasked(nil)
	v.saveOrphan(v.orphans.reports.End(), report)
	v.orphans.add(report)
	for v.orphans.bytes > maxOrphanBytes {
		v.dropOrphan(v.orphans.reports.First())
	}
}

// linksOf returns the IDs that tie a report to an order.
func linksOf(report []byte) []string {
	ids := []string{string(fix.Find(report, fix.ClOrdID)), string(fix.Find(report, fix.OrigClOrdID))}
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

func (os *orphans) add(report []byte) {
	if os.byID == nil {
		os.byID = map[string][]uint64{}
	}
	for _, id := range linksOf(report) {
		os.byID[id] = append(os.byID[id], os.reports.End())
	}
	os.reports.Push(report)
	os.count++
	os.bytes += len(report)
}

// dropOrphan removes a report, which must be the oldest of its IDs, and returns it.
func (v *venue) dropOrphan(n uint64) []byte {
	os := &v.orphans
	report := *os.reports.At(n)
	*os.reports.At(n) = nil
	os.count--
	os.bytes -= len(report)
	for _, id := range linksOf(report) {
		if os.byID[id] = os.byID[id][1:]; len(os.byID[id]) == 0 {
			delete(os.byID, id)
		}
	}
	for os.reports.Len() > 0 && *os.reports.At(os.reports.First()) == nil {
		os.reports.Pop()
	}
	v.saveOrphan(n, nil)
	return report
}

// chain returns the reports about an ID and about all that replaced or cancelled it, oldest first.
func (os *orphans) chain(id string) (found []uint64) {
	seen := map[string]bool{}
	for ids := []string{id}; len(ids) > 0; ids = ids[1:] {
		if seen[ids[0]] {
			continue
		}
		seen[ids[0]] = true
		for _, n := range os.byID[ids[0]] {
			found, ids = append(found, n), append(ids, linksOf(*os.reports.At(n))...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// adoptOrphans delivers the reports that came before the gateway learned, again, whose an ID is.
func (v *venue) adoptOrphans(id string) {
	var reports [][]byte
	for _, n := range v.orphans.chain(id) {
		reports = append(reports, v.dropOrphan(n))
	}
	for _, report := range reports {
		var m fix.Message
		// A report passes with the fields that can be read.
		_ = m.Parse(fix.Builder(nil).Char(fix.PossResend, 'Y').Copy(report, func(t fix.Tag) bool { return t != fix.PossResend }))
		v.report(&m)
	}
}

// infer finds the owner of an order that a power cut made the gateway forget, where only one
// strategy can have sent it.
func (v *venue) infer(m *fix.Message) (*strategy, *order) {
	id := m.Get(fix.OrigClOrdID) // ClOrdID may be that of one of the gateway's own cancels
	if len(id) == 0 {
		id = m.Get(fix.ClOrdID)
	}
	if !v.tailLost || m.Type() != fix.ExecutionReport || len(id) == 0 || v.isStatusAnswer(m) && isRejection(m) {
		return nil, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(v.strategies), func(s *strategy) bool {
		return !bytes.HasPrefix(id, []byte(s.cfg.IDPrefix))
	})
	if len(candidates) != 1 {
		return nil, nil
	}
	o := candidates[0].newOrder(string(id), v.p.termsOf(m.Body()), 0)
	if o.owner.cfg.CancelOnDisconnect {
		o.flags |= doomed
		o.cancelAgain()
	}
	v.adoptOrphans(o.id)
	return o.owner, o
}

// merge ends an order that a report shows under a later ID, which a power cut had cut it off from.
// later is nil if the order is finished.
func (s *strategy) merge(later *order, m *fix.Message) {
	v := s.venue
	if v.p.now >= v.doubtUntil || m.Type() != fix.ExecutionReport || isRejection(m) {
		return
	}
	_, owner, earlier := v.lookup(fix.ClOrdID, string(m.Get(fix.OrigClOrdID)))
	if owner != s || earlier == nil || earlier == later || !earlier.isOpen() || earlier.isQueued() {
		return
	}
	if later != nil && earlier.is(doomed) {
		later.doom()
	}
	earlier.orderID = "" // that is the later one's
	earlier.finish(0)
}

// recall learns from a report about requests whose own answers, or whose records, were lost.
func (o *order) recall(m *fix.Message) {
	v := o.owner.venue
	if !o.is(unknown) && v.p.now >= v.doubtUntil {
		return
	}
	if isPending(m) {
		return
	}
	id, accepted := string(m.Get(fix.ClOrdID)), m.Type() == fix.ExecutionReport && !isRejection(m)
	if id == o.id && v.isStatusAnswer(m) && isRejection(m) {
		for r := range o.all() {
			if r.state == lost && r.kind != opens {
				o.owner.reject(r, status.UnknownOrder, "the venue does not know the order")
			}
		}
	}
	if earlier := o.sentAs(string(m.Get(fix.OrigClOrdID))); accepted && earlier != nil && earlier.kind == replaces && earlier.state == lost && earlier.id != id {
		earlier.end(0) // the venue knows it, and has gone on to a later one
	}
	switch n, _, _ := v.lookup(fix.ClOrdID, id); {
	case id == "" || n.owner != 0:
	case accepted && m.Char(fix.OrdStatus) != canceled && o.isOpen():
		o.retire(fix.ClOrdID, o.id, 0)
		o.id = id
		o.claim(fix.ClOrdID, id, 0)
		o.save()
		v.adoptOrphans(id)
	case accepted || m.Type() == fix.OrderCancelReject:
		o.retire(fix.ClOrdID, id, 0) // so that a resend of that request is known
		v.adoptOrphans(id)
	}
}
