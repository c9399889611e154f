package reports

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/record"
	"github.com/sluice/sluice/internal/deque"
)

const maxOrphanBytes = 16 << 20

// orphans are the reports that have no owner, oldest first. One that was reclaimed leaves a nil behind.
type orphans struct {
	reports deque.Deque[[]byte]
	byLink  map[string][]uint64
	count   uint64
	bytes   int
	table   record.Table
}

// linksOf returns the IDs that tie a report to an order.
func linksOf(report []byte) []string {
	links := []string{string(fix.Find(report, fix.ClOrdID)), string(fix.Find(report, fix.OrigClOrdID))}
	if id := string(fix.Find(report, fix.OrderID)); id != "" && id != fix.NoID {
		links = append(links, orderLink(id))
	}
	return slices.DeleteFunc(slices.Compact(links), func(id string) bool { return id == "" })
}

// orderLink marks an OrderID, so that it is no ClOrdID.
func orderLink(id string) string { return string(fix.SOH) + id }

func (rt *Router) keepOrphan(report *dialect.Report) {
	kept := &rt.orphans
	if kept.count%1000 == 0 {
		rt.log.Warn("a report has no owner", "kept", kept.count+1)
	}
	masked := report.Message.AppendMasked(nil)
	kept.table.Put(kept.reports.End(), masked)
	kept.add(masked)
	for kept.bytes > maxOrphanBytes {
		kept.remove(kept.reports.First())
	}
}

func (kept *orphans) add(report []byte) {
	for _, link := range linksOf(report) {
		kept.byLink[link] = append(kept.byLink[link], kept.reports.End())
	}
	kept.reports.Push(report)
	kept.count++
	kept.bytes += len(report)
}

// remove takes out a report, which must be the oldest of its links, and returns it.
func (kept *orphans) remove(n uint64) []byte {
	report := *kept.reports.At(n)
	*kept.reports.At(n) = nil
	kept.count--
	kept.bytes -= len(report)
	for _, link := range linksOf(report) {
		kept.byLink[link] = kept.byLink[link][1:]
		if len(kept.byLink[link]) == 0 {
			delete(kept.byLink, link)
		}
	}
	for kept.reports.Len() > 0 && *kept.reports.Oldest() == nil {
		kept.reports.Pop()
	}
	kept.table.Delete(n)
	return report
}

// chain returns the reports about an ID and about all that replaced or cancelled it, oldest first.
func (kept *orphans) chain(id string) (found []uint64) {
	seen := map[string]bool{}
	for links := []string{id}; len(links) > 0; links = links[1:] {
		if seen[links[0]] {
			continue
		}
		seen[links[0]] = true
		for _, n := range kept.byLink[links[0]] {
			found = append(found, n)
			links = append(links, linksOf(*kept.reports.At(n))...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Reclaim delivers the reports that came before the gateway learned, again, whose an ID is.
func (rt *Router) Reclaim(id string) {
	var reclaimed [][]byte
	for _, n := range rt.orphans.chain(id) {
		reclaimed = append(reclaimed, rt.orphans.remove(n))
	}
	for _, kept := range reclaimed {
		report := rt.reread(kept)
		rt.route(&report)
	}
}

// reread reads a kept report as a possible resend. It passes with the fields that can be read.
func (rt *Router) reread(kept []byte) dialect.Report {
	m := new(fix.Message)
	_ = m.Parse(fix.Builder(nil).Char(fix.PossResend, 'Y').Copy(kept, func(t fix.Tag) bool { return t != fix.PossResend }))
	return rt.Read(m)
}

// Orphans returns how many reports have no owner, and the latest of them, with pipes between their fields.
func (rt *Router) Orphans() (count uint64, latest []string) {
	const (
		shown   = 20
		longest = 2000
	)
	kept := &rt.orphans
	latest = []string{}
	for n := kept.reports.End(); n > kept.reports.First() && len(latest) < shown; n-- {
		if report := *kept.reports.At(n - 1); report != nil {
			latest = append(latest, strings.ReplaceAll(string(report[:min(len(report), longest)]), string(fix.SOH), "|"))
		}
	}
	return kept.count, latest
}

// Restore reads back the reports that have no owner, and the external orders.
func (rt *Router) Restore(store record.Store, in *record.Decoder, venue string) {
	kept := &rt.orphans
	kept.table = store.Table("orphans/" + venue)
	kept.byLink = map[string][]uint64{}
	for n, report := range in.All(kept.table) {
		if kept.reports.Len() == 0 {
			kept.reports.StartAt(n)
		}
		if next := kept.reports.End(); n != next { // closes the gaps that reclaimed ones left
			kept.table.Delete(n)
			kept.table.Put(next, report)
		}
		kept.add(append([]byte{}, report...))
	}
	rt.external.restore(store.Table("external/"+venue), in)
}
