package report

import (
	"errors"
	"fmt"
	"time"
)

var errNoCharts = errors.New("the replay kept no charts")

// mostLimitCharts keeps the page of a large configuration light.
const mostLimitCharts = 12

const ratePrefix = "Rate against "

// colour is 0xRRGGBB.
type colour uint32

const (
	grey   colour = 0xaab2bd
	blue   colour = 0x1f6fd0
	orange colour = 0xe07b00
	red    colour = 0xc62828
	purple colour = 0x7b3fb0
)

func (c colour) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "#%06x", uint32(c)), nil }

// chart is lines over the time of a run, for the page and the SVG image alike.
type chart struct {
	Title string `json:"title"`
	Unit  string `json:"unit"`
	Waits bool   `json:"waits"` // its values are nanoseconds
	Limit int    `json:"limit"` // where to draw a limit, if above zero
	Lines []line `json:"lines"`
}

type line struct {
	Name   string `json:"name"`
	Track  int    `json:"track"`
	Colour colour `json:"colour"`
	Filled bool   `json:"filled"`
}

var (
	unsentChart = chart{Title: "Not sent", Unit: "requests in " + time.Second.String(), Lines: []line{
		{Name: "netted", Track: NettedTrack, Colour: grey, Filled: true},
		{Name: "expired", Track: ExpiredTrack, Colour: red},
		{Name: "rejected", Track: RejectedTrack, Colour: purple},
	}}
	waitsChart = chart{Title: "Longest wait of what was sent", Unit: "at the time of sending", Waits: true, Lines: []line{
		{Name: "orders", Track: OrderWaitTrack, Colour: blue, Filled: true},
		{Name: "cancels", Track: CancelWaitTrack, Colour: orange},
	}}
	queueChart = chart{Title: "Queue", Unit: "requests waiting", Lines: []line{
		{Name: "waiting", Track: QueueTrack, Colour: blue, Filled: true},
	}}
)

func (l *Limit) chart() chart {
	unit := "messages in " + l.Per.String()
	if l.IsBucket {
		unit = "slots taken from the bucket"
	}
	return chart{Title: ratePrefix + l.Title(), Unit: unit, Limit: l.Max, Lines: []line{
		{Name: "offered", Track: l.OfferedTrack, Colour: grey, Filled: true},
		{Name: "sent", Track: l.SentTrack, Colour: blue, Filled: true},
	}}
}

// charts returns the busiest limit, what came of it, and then the other limits that saw traffic.
// The note names the limits that have no chart.
func (r *Report) charts() (charts []chart, note string) {
	charts = []chart{r.Limits[0].chart(), unsentChart, waitsChart, queueChart}
	var leftOut []string
	for i, l := range r.Limits[1:] {
		if i+1 < mostLimitCharts && l.OfferedPeak > 0 {
			charts = append(charts, l.chart())
		} else {
			leftOut = append(leftOut, l.Title())
		}
	}
	if len(leftOut) > 0 {
		note = fmt.Sprintf("No chart is drawn for the %s: %s.", counted(len(leftOut), "least busy limit", "least busy limits"), list(leftOut))
	}
	return charts, note
}
