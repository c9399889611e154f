package replay

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

var (
	grey   = color.NRGBA{0xb9, 0xc0, 0xc9, 0xff}
	blue   = color.NRGBA{0x1f, 0x6f, 0xd0, 0xff}
	orange = color.NRGBA{0xe0, 0x7b, 0x00, 0xff}
	red    = color.NRGBA{0xc6, 0x28, 0x28, 0xff}
)

// chart is lines over the time of a run. Only its title may hold a user's text.
type chart struct {
	title string
	unit  string
	per   float64 // a track's values in one unit
	lines []line
}

type line struct {
	name   string
	peaks  []int
	colour color.NRGBA
	filled bool
	dashed bool
}

// charts returns one chart for each limit that saw traffic, then the queue and the waits.
func (r *Report) charts() (charts []chart) {
	const mostRates = 12
	t := r.timeline
	for _, rate := range t.rates {
		venue, limit := r.Venues[rate.venue], r.plan.rules(rate.venue).Throttle.Limits[rate.limit]
		if venue.Limits[rate.limit].OfferedPeak == 0 || len(charts) == mostRates {
			continue
		}
		charts = append(charts, chart{fmt.Sprintf("Rate at %s against %s", venue.Name, limit), "messages in " + limit.Per.String(), 1, []line{
			{name: "offered", peaks: rate.offered.peaks, colour: grey, filled: true},
			{name: "sent, as it arrived", peaks: rate.arrived.peaks, colour: blue, filled: true},
			{name: "limit", peaks: slices.Repeat([]int{limit.Max}, t.closed), colour: red, dashed: true},
		}})
	}
	return append(charts,
		chart{"Queue", "requests waiting", 1, []line{{name: "queue", peaks: t.queue.peaks, colour: blue, filled: true}}},
		chart{"Longest wait of what was sent", "wait in ms", float64(time.Millisecond), []line{
			{name: "orders", peaks: t.orderWait.peaks, colour: blue, filled: true},
			{name: "cancels", peaks: t.cancelWait.peaks, colour: orange},
		}})
}

// svg draws charts one above the other.
func (t *timeline) svg(charts ...chart) ([]byte, error) {
	const width, height = 720, 190
	canvas := vgsvg.New(width, vg.Length(height*len(charts)))
	page := draw.New(canvas)
	page.FillPolygon(color.White, []vg.Point{page.Min, {X: page.Max.X}, page.Max, {Y: page.Max.Y}})
	plots := make([][]*plot.Plot, len(charts))
	for i, c := range charts {
		p, err := t.plot(c)
		if err != nil {
			return nil, err
		}
		plots[i] = []*plot.Plot{p}
	}
	tiles := draw.Tiles{Rows: len(charts), Cols: 1, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 12, PadY: 10}
	for i, row := range plot.Align(plots, tiles, page) {
		plots[i][0].Draw(row[0])
	}
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	return out.Bytes(), err
}

func (t *timeline) plot(c chart) (*plot.Plot, error) {
	unit, unitName := timeUnit(time.Duration(t.closed) * t.width)
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = unitName+" from the first message", c.unit
	for _, style := range []*draw.TextStyle{&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	}
	p.Legend.Top, p.Legend.Padding = true, 3
	p.X.Tick.Marker, p.Y.Tick.Marker = roundTicks(10), roundTicks(5)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 0xe8}
	p.Add(grid)
	for _, l := range c.lines {
		points := make(plotter.XYs, 0, len(l.peaks)+1)
		for i := range len(l.peaks) + 1 { // each peak holds until the next column starts
			y := float64(l.peaks[min(i, len(l.peaks)-1)]) / c.per
			if i == 0 || i == len(l.peaks) || y != points[len(points)-1].Y {
				points = append(points, plotter.XY{X: float64(i) * float64(t.width) / float64(unit), Y: y})
			}
		}
		drawn, err := plotter.NewLine(points)
		if err != nil {
			return nil, err
		}
		drawn.StepStyle, drawn.Color = plotter.PostStep, l.colour
		if l.filled {
			drawn.FillColor, drawn.Width = l.colour, 0.4
		}
		if l.dashed {
			drawn.Dashes = []vg.Length{5, 3}
		}
		p.Add(drawn)
		if len(c.lines) > 1 {
			p.Legend.Add(l.name, drawn)
		}
	}
	p.Y.Min, p.Y.Max = 0, max(1, p.Y.Max*(1+0.13*float64(len(c.lines)))) // room for the legend
	return p, nil
}

// roundTicks marks an axis from zero at about that many round numbers.
type roundTicks float64

func (n roundTicks) Ticks(_, end float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10(end/float64(n))))
	for _, factor := range []float64{2, 2.5, 2} {
		if end/step > float64(n)+1 {
			step *= factor
		}
	}
	for i := 0.0; i*step <= end; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step, 'f', -1, 32)})
	}
	return ticks
}

func timeUnit(span time.Duration) (time.Duration, string) {
	switch {
	case span > 72*time.Hour:
		return 24 * time.Hour, "days"
	case span > 3*time.Hour:
		return time.Hour, "hours"
	case span > 3*time.Minute:
		return time.Minute, "minutes"
	default:
		return time.Second, "seconds"
	}
}
