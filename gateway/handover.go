package gateway

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/gateway/internal/core"
)

// TakeSeq has the session of a venue carry on from the sequence numbers of another gateway's. Unlike SetSeq it
// also takes the time at which they began, which decides whether a schedule resets them. Neither may be running.
func (g *Gateway) TakeSeq(venue string, from *Gateway) error {
	isNamed := func(v *venuePeer) bool { return v.name == venue }
	mine, theirs := slices.IndexFunc(g.venues, isNamed), slices.IndexFunc(from.venues, isNamed)
	if mine < 0 || theirs < 0 {
		return fmt.Errorf("no venue %q", venue)
	}
	return g.command(func(c *core.Core) error {
		c.VenueHasOutput(mine)
		return g.venues[mine].session.TakeNumbers(from.venues[theirs].session)
	})
}
