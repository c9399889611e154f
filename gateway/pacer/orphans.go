package pacer

import (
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

// linksOf returns the IDs that tie a report to an order.
func linksOf(report []byte) []string {
	ids := []string{string(fix.Find(report, fix.ClOrdID)), string(fix.Find(report, fix.OrigClOrdID)), orderLink(report)}
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// orderLink returns a report's OrderID, if it has one, marked so that it is no ClOrdID.
func orderLink(report []byte) string {
	if id := string(fix.Find(report, fix.OrderID)); id != "" && id != "NONE" {
		return string(fix.SOH) + id
	}
	return ""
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
