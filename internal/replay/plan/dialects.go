package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/internal/announced"
	"github.com/sluice/sluice/internal/profile"
)

// playDialect gives a venue session the types of request of a real venue, and returns them. All else stays
// standard: the recording's IDs are new, so the venue's rules for IDs could not be kept, and they cost no slot.
func playDialect(v *config.Venue, actual *profile.Profile) profile.Requests {
	played := *profile.BuiltIn(profile.Standard)
	played.Name = actual.Name + " as replayed"
	played.IsReplayed = true
	v.SetDialect(&played)
	if actual.Name == profile.Standard {
		return nil
	}
	played.IDs.Unfollowed = actual.IDs.Unfollowed
	played.Requests = profile.Requests{}
	for t, r := range actual.Requests {
		played.Requests[t] = profile.Request{
			Does: r.Does, CountsOnce: r.CountsOnce, EndsList: r.EndsList, OnlyReduces: r.OnlyReduces, FailsWithCancel: r.FailsWithCancel,
		}
	}
	v.NoStatusRequest = v.NoStatusRequest || actual.Own.Status.Type == ""
	return played.Requests
}

// RequestsOf returns the types of request at the venue of a limit's owner, or nil for the standard's.
func (p *Plan) RequestsOf(o Owner) profile.Requests {
	if o.Venue == None {
		return p.Requests[p.VenueOf[o.Strategy]]
	}
	return p.Requests[o.Venue]
}

// obeyAnnouncements has the lower limits that the venues announce in the recording hold throughout.
func (p *Plan) obeyAnnouncements() {
	heard := make([][]announced.Limit, len(p.Config.Venues))
	for _, news := range p.Recording.Announcements {
		venue, _ := news.To.VenueIn(p.Config)
		heard[venue] = append(heard[venue], news.Limits...)
		for _, a := range news.Limits {
			if remark := a.Remark(p.Config.Venues[venue].Limits); remark != "" {
				note := fmt.Sprintf("venue %s announces %s", p.VenueNames[venue], remark)
				if !slices.Contains(p.Notes, note) {
					p.Notes = append(p.Notes, note)
				}
			}
		}
	}
	p.Gateway.Venues = announced.Obey(p.Gateway.Venues, heard)
}
