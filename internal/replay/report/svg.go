package report

import (
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/replay/timeline"
)

// WritePlot draws the busiest limit, what was not sent if anything, and the waits as one SVG image.
func (r *Report) WritePlot(w io.Writer) error {
	const width, height = 720, 190
	if r.Steps == nil {
		return errNoCharts
	}
	charts := []chart{r.Limits[0].chart(), waitsChart}
	if r.Sent < r.Messages {
		charts = slices.Insert(charts, 1, unsentChart)
	}
	steps := r.Steps.Clone()
	steps.Coarsen(width, nil)
	plots := make([][]*plot.Plot, len(charts))
	for i, c := range charts {
		p, err := c.plot(steps)
		if err != nil {
			return err
		}
		plots[i] = []*plot.Plot{p}
	}
	plots[len(plots)-1][0].X.Label.Text = printable(r.title() + ", from " + clock(r.First) + " (time zone: " + r.TimeZone + ")")

	canvas := vgsvg.New(width, vg.Length(height*len(charts)))
	page := draw.New(canvas)
	page.FillPolygon(color.White, []vg.Point{page.Min, {X: page.Max.X}, page.Max, {Y: page.Max.Y}})
	tiles := draw.Tiles{Rows: len(charts), Cols: 1, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 12, PadY: 10}
	for i, row := range plot.Align(plots, tiles, page) {
		plots[i][0].Draw(row[0])
	}
	_, err := canvas.WriteTo(w)
	return err
}

func (c colour) RGBA() (r, g, b, a uint32) {
	return color.NRGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: 0xff}.RGBA()
}

func (c chart) plot(steps *timeline.Steps) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text = printable(c.Title)
	p.Y.Label.Text = c.Unit
	perUnit := 1.0
	if c.Waits {
		p.Y.Label.Text = "wait in ms"
		perUnit = float64(time.Millisecond)
	}
	for _, style := range []*draw.TextStyle{
		&p.Title.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle,
	} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	}
	p.Legend.Top = true
	p.Legend.Padding = 3
	p.X.Tick.Marker = clockTicks(steps.Edges[0])
	p.Y.Tick.Marker = plot.TickerFunc(roundTicks)
	grid := plotter.NewGrid()
	grid.Vertical.Color = nil
	grid.Horizontal.Color = color.Gray{Y: 0xe8}
	p.Add(grid)

	for _, l := range c.Lines {
		drawn, err := stepLine(steps.Edges, steps.Tracks[l.Track], perUnit)
		if err != nil {
			return nil, err
		}
		drawn.Color = l.Colour
		if l.Filled {
			drawn.FillColor = l.Colour
			drawn.Width = 0.4
		}
		p.Add(drawn)
		p.Legend.Add(l.Name, drawn)
	}
	if c.Limit > 0 {
		limit := plotter.NewFunction(func(float64) float64 { return float64(c.Limit) })
		limit.Samples = 2
		limit.Color = red
		limit.Dashes = []vg.Length{5, 3}
		p.Add(limit)
		p.Legend.Add("limit", limit)
	}
	const roomForLegend = 1.45
	p.Y.Min = 0
	p.Y.Max = roomForLegend * max(1, p.Y.Max, float64(c.Limit))
	return p, nil
}

// stepLine holds each peak until the next step starts. Its X is in seconds from the first edge.
func stepLine(edges []time.Duration, peaks []int, perUnit float64) (*plotter.Line, error) {
	var points plotter.XYs
	for i, edge := range edges {
		y := float64(peaks[min(i, len(peaks)-1)]) / perUnit
		if i == 0 || i == len(peaks) || y != points[len(points)-1].Y {
			points = append(points, plotter.XY{X: (edge - edges[0]).Seconds(), Y: y})
		}
	}
	drawn, err := plotter.NewLine(points)
	if err != nil {
		return nil, err
	}
	drawn.StepStyle = plotter.PostStep
	return drawn, nil
}

// roundTicks marks an axis from zero at about five round numbers.
func roundTicks(_, end float64) (ticks []plot.Tick) {
	const wanted = 5
	step := math.Pow(10, math.Floor(math.Log10(end/wanted)))
	for _, factor := range []float64{2, 2.5, 2} {
		if end/step > wanted+1 {
			step *= factor
		}
	}
	for i := 0.0; i*step <= end; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step, 'f', -1, 32)})
	}
	return ticks
}

// tickSteps are the distances between the marks of a time axis that look round on a clock.
var tickSteps = func() (steps []time.Duration) {
	for _, family := range []struct {
		unit      time.Duration
		multiples []time.Duration
	}{
		{time.Millisecond, []time.Duration{1, 2, 5, 10, 20, 50, 100, 200, 500}},
		{time.Second, []time.Duration{1, 2, 5, 10, 15, 30}},
		{time.Minute, []time.Duration{1, 2, 5, 10, 15, 30}},
		{time.Hour, []time.Duration{1, 2, 3, 6, 12}},
		{24 * time.Hour, []time.Duration{1, 2, 7, 14, 30, 100, 365, 3650, 36500}},
	} {
		for _, n := range family.multiples {
			steps = append(steps, n*family.unit)
		}
	}
	return steps
}()

// clockTicks marks with clock times an axis that counts seconds from the given start.
func clockTicks(start time.Duration) plot.TickerFunc {
	const most = 8
	return func(_, seconds float64) (ticks []plot.Tick) {
		span := time.Duration(seconds * float64(time.Second))
		step := tickSteps[slices.IndexFunc(tickSteps, func(step time.Duration) bool { return span/step < most })]
		for at := (step - start%step) % step; at <= span; at += step {
			label := clock(recording.Time(start + at))
			if span < 24*time.Hour {
				label = label[len(label)-len("15:04:05.000"):]
			}
			if step >= time.Second {
				label = strings.TrimSuffix(label, ".000")
			}
			ticks = append(ticks, plot.Tick{Value: at.Seconds(), Label: label})
		}
		return ticks
	}
}
