package recording

import (
	"bytes"

	"github.com/sluice/sluice/internal/logline"
)

// PacedAdvice says what to give in place of flow that is [Recording.Paced].
const PacedAdvice = "this is the gateway's own log of a venue session, so its flow has been through a limit already: " +
	"give the strategies' logs, messages/strategy-*.log, or the whole folder"

// way is how the gateway's own message log marks a message.
type way uint8

const (
	otherLog way = iota // the log is not the gateway's
	inbound
	outbound
)

// wayOf reads what precedes a message. It goes by content, since files get renamed, joined and piped.
// It looks at the end, since grep and log collectors put their own text before each line.
func wayOf(prefix []byte) way {
	const date, longest = "2027-01-04", "2027-01-04T14:30:00.123456789Z out "
	prefix = prefix[max(len(prefix)-len(longest), 0):]
	start := bytes.LastIndexByte(prefix, 'T') - len(date)
	if start < 0 {
		return otherLog
	}
	switch logline.KindOfStart(prefix[start:]) {
	case logline.In:
		return inbound
	case logline.Out:
		return outbound
	default:
		return otherLog
	}
}

func (w way) opposite() way {
	switch w {
	case inbound:
		return outbound
	case outbound:
		return inbound
	default:
		return w
	}
}

// leg is the side of the gateway on which a session was logged.
type leg uint8

const (
	noGateway leg = iota
	strategyLeg
	venueLeg
)

// leg tells the two apart by the way of the orders: in from a strategy, and out to a venue.
func (d *direction) leg() leg {
	switch {
	case d.key.way == otherLog:
		return noGateway
	case d.isClient() == (d.key.way == outbound):
		return venueLeg
	default:
		return strategyLeg
	}
}

// warnOfUnmarkedLegs is for the gateway's logs once a tool has cut off the start of each line. Only the
// gateway's usual CompID is then left to go by, which is too little to leave a side out.
func (l *loader) warnOfUnmarkedLegs() {
	const gateway = "SLUICE"
	var toGateway, toOthers bool
	for i, d := range l.directions.list {
		if l.sessionOf[i] != unused {
			toGateway = toGateway || d.Target == gateway && d.leg() == noGateway
			toOthers = toOthers || d.Target != gateway
		}
	}
	if toGateway && toOthers {
		l.warn("orders go to %s and to other targets: if these are the two sides of a gateway, each order counts twice; "+
			"give one side, or the gateway's logs with their lines whole", gateway)
	}
}
