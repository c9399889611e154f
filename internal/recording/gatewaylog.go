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
func wayOf(prefix []byte) way {
	switch logline.KindOfStart(prefix[bytes.LastIndexByte(prefix, '\n')+1:]) {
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
