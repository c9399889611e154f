package pacer

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/fix"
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

func (os *orphans) add(report []byte) {
	if os.byID == nil {
		os.byID = map[string][]uint64{}
	}
	id := string(fix.Find(report, fix.ClOrdID))
	os.byID[id] = append(os.byID[id], os.reports.End())
	os.reports.Push(report)
	os.count++
	os.bytes += len(report)
}

// dropOrphan removes a report, which must be the oldest of its ID, and returns it.
func (v *venue) dropOrphan(n uint64) []byte {
	os := &v.orphans
	report := *os.reports.At(n)
	*os.reports.At(n) = nil
	os.count--
	os.bytes -= len(report)
	id := string(fix.Find(report, fix.ClOrdID))
	if os.byID[id] = os.byID[id][1:]; len(os.byID[id]) == 0 {
		delete(os.byID, id)
	}
	for os.reports.Len() > 0 && *os.reports.At(os.reports.First()) == nil {
		os.reports.Pop()
	}
	v.saveOrphan(n, nil)
	return report
}

// adoptOrphans delivers the reports that came before the gateway learned, again, whose an ID is.
func (v *venue) adoptOrphans(id string) {
	if id == "" {
		return
	}
	for _, n := range slices.Clone(v.orphans.byID[id]) {
		var m fix.Message
		_ = m.Parse(fix.Builder(nil).Char(fix.PossResend, 'Y').Copy(v.dropOrphan(n), func(t fix.Tag) bool { return t != fix.PossResend }))
		v.report(&m)
	}
}

// infer finds the owner of an order that a power cut made the gateway forget, where only one
// strategy can have sent it.
func (v *venue) infer(m *fix.Message) (*strategy, *order) {
	id := m.Get(fix.ClOrdID)
	if !v.tailLost || m.Type() != fix.ExecutionReport || len(id) == 0 {
		return nil, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(v.strategies), func(s *strategy) bool {
		return !bytes.HasPrefix(id, []byte(s.cfg.IDPrefix))
	})
	if len(candidates) != 1 {
		return nil, nil
	}
	o := candidates[0].newOrder(string(id), v.p.termsOf(m.Body()), 0)
	return o.owner, o
}
