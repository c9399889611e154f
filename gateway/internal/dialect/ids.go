package dialect

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
)

// IDs numbers the gateway's own IDs, on all its sessions. The time of the start sets them apart from
// those of other runs.
type IDs struct {
	wall   func() time.Time
	prefix string // of a text
	run    uint32 // what a UUID holds of the start
	mark   string // and how all of this run's UUIDs spell that
	made   uint64
	number int64 // the last
}

// NewIDs returns a series that starts now.
func NewIDs(wall func() time.Time) *IDs {
	const from, to = len("00000000-0000"), len("00000000-0000-4000-8000-000")
	start := wall().UnixMilli()
	return &IDs{
		wall:   wall,
		prefix: "SL" + strconv.FormatInt(start, 36) + "-",
		run:    uint32(start),
		mark:   profile.TimedUUID(wall(), uint32(start), 0)[from:to],
	}
}

// NewID returns an ID for something that the gateway makes: a cancel, a report or a TestRequest.
func (d *Dialect) NewID() string {
	ids := d.ids
	ids.made++
	switch d.profile.IDs.Form {
	case profile.UUID:
		return profile.TimedUUID(ids.wall(), ids.run, ids.made)
	case profile.Number:
		ids.number = max(ids.number+1, ids.wall().UnixMicro())
		return strconv.FormatInt(ids.number, 10)
	default:
		var buf [32]byte
		return string(strconv.AppendUint(append(buf[:0], ids.prefix...), ids.made, 36))
	}
}

// IDsAge reports whether the gateway's IDs hold the time, so that one must be made as its message leaves.
func (d *Dialect) IDsAge() bool { return d.profile.IDs.Form != profile.Text }

// IsOwnID reports whether NewID has returned id in this run. A number bears no mark of that.
func (d *Dialect) IsOwnID(id string) bool {
	if d.profile.IDs.Form == profile.UUID {
		return strings.Contains(id, d.ids.mark)
	}
	return len(id) > len(d.ids.prefix) && strings.HasPrefix(id, d.ids.prefix)
}

// IsAnswerToOwn reports whether a report that concerns no single order answers a message which the gateway made.
func (d *Dialect) IsAnswerToOwn(r *Report) bool {
	if r.Form != OtherReport {
		return false
	}
	for tag, value := range r.Message.Fields() {
		if (tag == fix.ClOrdID || d.IsCorrelating(tag)) && d.IsOwnID(string(value)) {
			return true
		}
	}
	return false
}

// correlating lists the tags by which answers to requests other than orders find their way back:
// QuoteID, QuoteReqID, MDReqID, SecurityReqID, SecurityStatusReqID, TradSesReqID, CrossID,
// TradeRequestID, MassStatusReqID, QuoteStatusReqID, PosReqID, CollInquiryID and UserRequestID.
var correlating = []fix.Tag{117, 131, 262, 320, 324, 335, 548, 568, 584, 649, 710, 909, 923}

// Correlating returns those tags, and the venue's own.
func (d *Dialect) Correlating() []fix.Tag {
	return slices.Concat(correlating, d.profile.IDs.Correlating)
}

// IsCorrelating reports whether tag is one of Correlating.
func (d *Dialect) IsCorrelating(tag fix.Tag) bool {
	return tag >= correlating[0] && slices.Contains(correlating, tag) || slices.Contains(d.profile.IDs.Correlating, tag)
}

// ListTag returns the field that holds the client's ID of a list or batch. The gateway keeps that ID as
// ListID(66), whatever its tag.
func (d *Dialect) ListTag() fix.Tag { return d.profile.IDs.List }

// IDKind returns the tag that brings into use the IDs which a field holds, or 0 if it holds none.
func (d *Dialect) IDKind(tag fix.Tag) fix.Tag {
	switch {
	case tag == fix.ClOrdID, tag == fix.OrigClOrdID, tag == affectedClOrdID, tag == notAffectedClOrdID:
		return fix.ClOrdID
	case tag == fix.OrderID:
		return fix.OrderID
	case tag == d.profile.IDs.List:
		return fix.ListID
	case slices.Contains(d.profile.IDs.Client, tag):
		return fix.ClOrdID
	case d.IsCorrelating(tag):
		return tag
	default:
		return 0
	}
}

// IsPrefixed reports whether a field holds an ID that a strategy chooses, so that id_prefix applies.
func (d *Dialect) IsPrefixed(tag fix.Tag) bool {
	kind := d.IDKind(tag)
	return kind == fix.ClOrdID || kind == fix.ListID
}

// Unfollowed returns a field by which a cancel or replace names orders without showing whose they are, or 0.
func (d *Dialect) Unfollowed(m *fix.Message) fix.Tag {
	for _, tag := range d.profile.IDs.Unfollowed {
		if m.Get(tag) != nil {
			return tag
		}
	}
	return 0
}

// CountsOrderIDsBySymbol reports whether orders of two symbols may have the same OrderID.
func (d *Dialect) CountsOrderIDsBySymbol() bool { return d.profile.IDs.PerSymbol }
