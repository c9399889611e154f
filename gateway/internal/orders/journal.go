package orders

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/dialect"
	"github.com/sluice/sluice/gateway/internal/record"
)

// The records below are a stored format, which docs/journal.md describes.

// tables are one strategy's.
type tables struct {
	orders, requests, past record.Table
	cancelAlls             *record.Cell
	pastFrom               uint64 // the first ID in past that is not trimmed
	buf                    record.Writer
}

// The flags of an order's record.
const (
	storedStandIn     = 1
	storedExternal    = 2
	storedFinished    = 4
	storedNeverSent   = 8
	storedForceCancel = 16
	storedGTC         = 32
	storedPresumed    = 64 // it is finished, but no report has ended it
	storedCancelTried = 128
	storedMayRecount  = 256
	storedAdopted     = 512
	storedHearsay     = 1024
)

var storedFlags = [...]struct {
	flag   orderFlags
	stored int64
}{
	{standIn, storedStandIn}, {external, storedExternal}, {forceCancel, storedForceCancel}, {gtc, storedGTC},
	{cancelTried, storedCancelTried}, {mayRecount, storedMayRecount}, {adopted, storedAdopted}, {hearsay, storedHearsay},
}

// encode adds the order's record, for the journal or for a page of the store.
func (o *Order) encode(w record.Writer) record.Writer {
	flags := [...]int64{Gone: storedFinished | storedPresumed, Over: storedFinished, NeverSent: storedFinished | storedNeverSent}[o.state]
	for _, f := range storedFlags {
		if o.has(f.flag) {
			flags |= f.stored
		}
	}
	w = w.Int(flags).Int(int64(o.status)).String(o.id).String(o.orderID)
	w = w.Int(int64(len(o.terms.fields) + len(o.fill)))
	w = append(append(w, o.terms.fields...), o.fill...)
	return w.String(o.price).Int(o.born.Milliseconds())
}

func (b *Book) decode(owner *Owner, key Key, in *record.Reader) *Order {
	flags := in.Int()
	o := &Order{owner: owner, key: key, tracking: stored, status: dialect.OrdStatus(in.Int()), id: in.Text(), orderID: in.Text()}
	fields := in.Bytes()
	o.terms = b.TermsOf(fields)
	if len(fields) > len(o.terms.fields) {
		o.fill = fix.Builder(nil).Copy(fields, func(t fix.Tag) bool { return t == fix.CumQty || t == fix.AvgPx || t == fix.LeavesQty })
	}
	o.born = -time.Millisecond
	if in.More() {
		o.price = in.Text()
		o.born = time.Duration(in.Int()) * time.Millisecond
	}
	for _, f := range storedFlags {
		if flags&f.stored != 0 {
			o.flags |= f.flag
		}
	}
	o.state = storedState(flags, o.status)
	return o
}

// decodeNames reads of a record only what a search needs, and copies nothing.
func decodeNames(packed []byte) (id, orderID, symbol []byte) {
	var in record.Reader
	in.Start(packed)
	in.Int() // the flags
	in.Int() // the status
	return in.Bytes(), in.Bytes(), dialect.Instrument(in.Bytes())
}

// decodeOutline copies nothing either. The terms come with the order's fills.
func decodeOutline(key Key, packed []byte) outline {
	var in record.Reader
	in.Start(packed)
	in.Int()   // the flags
	in.Int()   // the status
	in.Bytes() // the ClOrdID
	in.Bytes() // the OrderID
	o := outline{key: key, born: -1, terms: in.Bytes()}
	if in.More() {
		in.Bytes() // the price
		o.born = in.Int()
	}
	return o
}

// storedState returns the state that a record shows. That an order is queued, only its request shows.
func storedState(flags int64, status dialect.OrdStatus) State {
	switch {
	case flags&storedNeverSent != 0:
		return NeverSent
	case flags&storedPresumed != 0:
		return Gone
	case flags&storedFinished != 0:
		return Over
	case flags&storedStandIn != 0:
		return Placeholder
	case status == dialect.PendingNew:
		return PendingNew
	default:
		return Working
	}
}

func (b *Book) unpack(owner *Owner, key Key, packed []byte) *Order {
	var in record.Reader
	return b.decode(owner, key, in.Start(packed))
}

// Save writes all that has changed to the journal. Afterwards nobody may use an order that has no
// request and is not being cancelled, without looking it up again.
func (b *Book) Save() {
	drain(&b.changes.unsavedOrders, (*Order).save)
	drain(&b.changes.unsavedRequests, (*Request).save)
	b.forgetAged()
	for _, owner := range b.owners {
		if t := &owner.tables; t.pastFrom != owner.past.First() {
			t.pastFrom = owner.past.First()
			t.past.Trim(t.pastFrom)
		}
		owner.store.pack()
	}
}

func (o *Order) save() {
	t := &o.owner.tables
	wasStored := o.tracking&stored != 0
	o.tracking &= changed
	switch {
	case !record.Keeps(t.orders):
	case o.owner.store.holds(o):
		t.buf = o.encode(t.buf[:0])
		t.orders.Put(uint64(o.key), t.buf)
		o.tracking |= stored
	case wasStored:
		t.orders.Delete(uint64(o.key))
	}
}

func (r *Request) save() {
	t := &r.Owner().tables
	wasStored := r.tracking&stored != 0
	r.tracking &= changed
	switch {
	case !record.Keeps(t.requests):
	case r.stage != Done:
		t.buf = r.encode(t.buf[:0])
		t.requests.Put(r.number, t.buf)
		r.tracking |= stored
	case wasStored:
		t.requests.Delete(r.number)
	}
}

func (r *Request) encode(w record.Writer) record.Writer {
	var terms, message []byte
	if r.terms != nil {
		terms = r.terms.fields
	}
	if r.NeverExpires() { // only these can still leave after a restart
		message = fix.WithoutPasswords(r.message)
	}
	return w.Int(int64(r.order.key)).Int(int64(r.number - r.lead.number)).String(string(r.msgType)).
		Int(int64(r.stage)).Int(int64(r.delivery)).Bool(r.HasPriority()).Bool(r.NeverExpires()).Bool(r.IsGatewayMade()).
		Int(int64(r.seq)).String(r.id).String(r.origID).Bytes(terms).Bytes(message).
		String(r.price).Bool(r.has(outdated)).String(r.firstID).Bool(r.has(misnames)).Int(int64(r.position))
}

func (owner *Owner) savePastID(kind fix.Tag, id string, c claim, hour int) {
	if t := &owner.tables; record.Keeps(t.past) {
		t.buf = t.buf[:0].Int(int64(kind)).String(id).Int(int64(c.order)).Int(int64(c.marks())).Int(int64(hour)).Int(int64(c.ending()))
		t.past.Put(owner.past.End(), t.buf)
	}
}

// Restore reads back a venue session's orders, and returns the messages that are queued or in flight,
// oldest first for each strategy. It leaves out those of the forgotten strategies.
func (b *Book) Restore(store record.Store, in *record.Decoder, venue string, forgotten []string) (messages []*Request) {
	ids := 0
	for _, owner := range b.owners {
		b.restorePast(owner, store, in, venue)
		ids += owner.past.Len()
		for range owner.tables.orders.All() {
			ids += 2 // a ClOrdID and an OrderID
		}
	}
	b.ids.claims.Reserve(ids)
	for _, owner := range b.owners {
		b.indexPast(owner)
	}
	for _, owner := range b.owners {
		if !slices.Contains(forgotten, owner.Name) {
			b.restoreOrders(owner, in)
			messages = append(messages, b.restoreRequests(owner, in)...)
		}
	}
	return messages
}

// RestoreLater reads back what an earlier run left of a strategy that is added to this one. It has no open
// order, and its requests are too old to matter.
func (b *Book) RestoreLater(owner *Owner, store record.Store, in *record.Decoder, venue string) {
	DeleteStored(store, venue, owner.Name)
	b.restorePast(owner, store, in, venue)
	b.indexPast(owner)
}

func (b *Book) restorePast(owner *Owner, store record.Store, in *record.Decoder, venue string) {
	label := venue + "/" + owner.Name
	owner.tables = tables{orders: store.Table("orders/" + label), requests: store.Table("requests/" + label), past: store.Table("past/" + label)}
	owner.restoreCancelAlls(store, in, "cancelall/"+label)
	for n := range in.All(owner.tables.past) {
		record.Continues(in, &owner.past, n)
		id := b.decodePast(owner, in)
		owner.store.lastKey = max(owner.store.lastKey, id.order)
		b.keepPast(owner, id)
	}
}

func (b *Book) decodePast(owner *Owner, in *record.Decoder) hashedID {
	hash := b.ids.hash(fix.Tag(in.Int()), string(in.Bytes()))
	of := Order{owner: owner, key: Key(in.Int())}
	m := marks(in.UpTo(1<<markBits - 1))
	now := hourOf(in.Now)
	hour := min(max(int(in.Int()), now-rememberedHours), now)
	if in.More() {
		of.status = dialect.OrdStatus(in.Int())
	}
	return hashedID{hash, newClaim(&of, m, hour)}
}

// indexPast enters the IDs that restorePast has read. An ID may have gone from one strategy to another,
// and the later claim holds.
func (b *Book) indexPast(owner *Owner) {
	for n := owner.past.First(); n < owner.past.End(); n++ {
		b.ids.prefetch(&owner.past, n)
		id := owner.past.At(n)
		rival := b.ids.claims.Get(id.hash)
		if !rival.exists() || rival.owner() == id.owner() || !b.isLater(rival, id.claim) {
			b.ids.claims.Put(id.hash, id.claim)
		}
	}
}

func (b *Book) isLater(c, than claim) bool {
	if c.hour() == than.hour() {
		return than.marks()&(mentioned|freed) != 0
	}
	return b.ageOf(c) < b.ageOf(than)
}

func (b *Book) restoreOrders(owner *Owner, in *record.Decoder) {
	const run = 16
	var unindexed []*Order
	indexAll := func() {
		for _, o := range unindexed {
			b.ids.claims.Prefetch(b.ids.hash(fix.ClOrdID, o.id))
			b.ids.claims.Prefetch(b.ids.hash(fix.OrderID, o.orderID))
		}
		for _, o := range unindexed {
			b.claimIDs(o)
		}
		unindexed = unindexed[:0]
	}
	defer indexAll()
	for key := range in.All(owner.tables.orders) {
		if !in.Require(key > 0 && key <= math.MaxUint32) {
			return
		}
		o := b.decode(owner, Key(key), &in.Reader)
		owner.store.add(o)
		owner.store.lastKey = max(owner.store.lastKey, o.key)
		owner.tally(o, +1)
		owner.store.pack()
		unindexed = append(unindexed, o)
		if len(unindexed) == run {
			indexAll()
		}
	}
}

func (b *Book) restoreRequests(owner *Owner, in *record.Decoder) (messages []*Request) {
	var previous *Request
	var previousLead uint64
	for number := range in.All(owner.tables.requests) {
		r, lead := b.decodeRequest(owner, number, in)
		if !in.Require(r.isSound()) {
			break
		}
		*b.arrivals = max(*b.arrivals, number)
		b.link(r)
		r.tallyUnknown(+1)
		b.reviewUnknown(r.order)
		if o := r.order; r.kind == dialect.NewOrder && r.stage == Waiting && o.IsOpen() {
			b.edit(o, func() { o.state = Queued })
		}
		switch {
		case r.stage == Unknown:
			continue
		case previous != nil && lead == previousLead:
			in.Require(r.kind == dialect.NewOrder && previous.kind == dialect.NewOrder && r.stage == previous.stage)
			r.lead = previous.lead
			previous.next = r
		default:
			messages = append(messages, r)
		}
		previous = r
		previousLead = lead
	}
	return messages
}

// decodeRequest also returns the number of the request's lead.
func (b *Book) decodeRequest(owner *Owner, number uint64, in *record.Decoder) (r *Request, lead uint64) {
	r = &Request{order: owner.Order(Key(in.Int())), number: number, tracking: stored, origin: Origin{Born: b.clock.Now()}}
	lead = number - uint64(in.Int())
	r.msgType = fix.Type(in.Text())
	r.kind = b.dialect.Kind(r.msgType)
	r.stage = Stage(in.UpTo(int64(Unknown)))
	r.delivery = Delivery(in.UpTo(int64(Acknowledged)))
	for _, flag := range []requestFlags{priority, neverExpires, gatewayMade} {
		if in.Bool() {
			r.flags |= flag
		}
	}
	r.seq = int(in.Int())
	r.id = in.Text()
	r.origID = in.Text()
	if terms := in.Bytes(); r.kind == dialect.Replace {
		r.terms = b.TermsOf(terms)
	}
	if message := in.Bytes(); r.NeverExpires() {
		r.message = bytes.Clone(message)
	}
	if in.More() {
		r.price = in.Text()
		if in.Bool() {
			r.flags |= outdated
		}
	}
	if in.More() {
		r.firstID = in.Text()
	}
	if in.More() && in.Bool() {
		r.flags |= misnames
	}
	if in.More() {
		r.position = uint64(in.Int())
	}
	return r, lead
}

// isSound reports whether a restored request is one that a gateway can have saved.
func (r *Request) isSound() bool {
	mayLeave := r.NeverExpires() && (r.stage == Waiting || r.stage == Sent && len(r.message) > 0)
	switch {
	case r.order == nil || r.stage == Arrived:
		return false
	case r.kind == dialect.NewOrder:
		return r.flags&^outdated == 0 && len(r.order.requests) == 0
	case r.IsGatewayMade():
		return r.NeverExpires() && r.kind != dialect.Replace
	case mayLeave:
		var m fix.Message
		return m.Parse(r.message) == nil && m.Type() == r.msgType
	default:
		return r.NeverExpires() || !r.HasPriority()
	}
}

// CountStored returns how many open orders the journal holds for a strategy.
func CountStored(store record.Store, in *record.Decoder, venue, strategy string) (open int) {
	for range in.All(store.Table("orders/" + venue + "/" + strategy)) {
		if storedState(in.Int(), 0).IsOpen() {
			open++
		}
	}
	return open
}

// DeleteStored deletes a strategy's orders from the journal.
func DeleteStored(store record.Store, venue, strategy string) {
	for _, kind := range []string{"orders/", "requests/"} {
		table := store.Table(kind + venue + "/" + strategy)
		for id := range table.All() {
			table.Delete(id)
		}
	}
}
