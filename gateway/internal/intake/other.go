package intake

import (
	"hash/fnv"
	"strconv"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/orders"
	"github.com/sluice/sluice/gateway/status"
)

const reachesOthers = "the message could reach other strategies' orders on this venue session"

// other takes a message that is no order, and concerns no single one.
func (in *submission) other() *orders.Request {
	m := in.Message
	message := in.forVenue()
	if bulk := in.dialect.BulkCancel(m.Type(), message); bulk != nil {
		return in.bulkCancel(bulk, message)
	}
	hash := in.fingerprint()
	switch {
	case !in.ownsNamed(nil):
		return in.refuse(status.UnknownOrder, namesAnother)
	case m.Type() == fix.OrderMassActionRequest && in.isSessionShared():
		return in.refuse(status.Invalid, reachesOthers)
	case in.isResendOf(in.book.Lookup(orders.Fingerprint, hash)):
		return in.drop()
	}
	r := in.standInRequest(message, false)
	in.book.Remember(r.Order(), orders.Fingerprint, hash)
	return r
}

func (in *submission) isSessionShared() bool { return len(in.book.Owners()) > 1 }

// standInRequest enters the message, and has answers find their way back by the IDs in it. Only an order
// brings a list into use, and a cancel brings nothing.
func (in *submission) standInRequest(message []byte, isCancel bool) *orders.Request {
	// A mass quote may name thousands of instruments, of which the limits go by the first.
	o := in.book.NewStandIn(in.owner, "", in.book.TermsOf(message[:min(len(message), maxTerms)]))
	r := in.book.NewRequest(o, in.draft(message))
	for tag, value := range fix.Fields(message) {
		kind := in.dialect.IDKind(tag)
		isFurtherClOrdID := tag == fix.ClOrdID && string(value) != r.ID()
		if !in.dialect.IsCorrelating(tag) && kind != fix.ListID && !isFurtherClOrdID {
			continue
		}
		id := string(value)
		onlyNames := isCancel && kind != fix.ClOrdID || kind == fix.ListID
		if onlyNames && !in.book.Lookup(kind, id).IsUsedBy(in.owner) {
			in.book.RememberMention(o, kind, id)
		} else {
			in.book.Remember(o, kind, id)
		}
	}
	return r
}

// fingerprint tells apart the messages without a ClOrdID that share a correlating ID, as the updates of a
// quote may. It is empty for any other message.
func (in *submission) fingerprint() string {
	if in.clOrdID != "" {
		return ""
	}
	correlates := false
	in.buf = in.Message.AppendBare(in.buf[:0])
	sameInResend := fix.Builder(nil).Copy(in.buf, func(t fix.Tag) bool {
		correlates = correlates || in.dialect.IsCorrelating(t)
		return t != fix.TransactTime && t != fix.Password && t != fix.NewPassword && t != fix.RawData
	})
	if !correlates {
		return ""
	}
	hash := fnv.New64a() // the same in every run
	_, _ = hash.Write(sameInResend)
	return strconv.FormatUint(hash.Sum64(), 36)
}
