package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/uplot"
)

//go:embed page.html page.css page.js
var files embed.FS

// page is what page.html shows.
type page struct {
	Title                                     string
	Setting, Verdict, Findings, Advice, Notes []string
	Mood                                      string // a class of page.css
	Tables                                    []table
	Resolution, LeftOut                       string
	Drawing                                   drawing

	Style      template.CSS
	Script     template.JS
	ScriptHash string // lets the browser run this script and no other
}

// drawing is what page.js draws. Times are in milliseconds, on the recording's scale.
type drawing struct {
	Start     int64         `json:"start"`
	Lengths   []int64       `json:"lengths"` // of the steps
	Tracks    map[int][]int `json:"tracks"`
	Charts    []chart       `json:"charts"`
	Moments   []zoom        `json:"moments"`
	CloseUp   *chart        `json:"closeUp"` // of the limit that held up most in the worst moment
	TickSteps []int64       `json:"tickSteps"`
}

// zoom is a moment, and the stretch to show it in.
type zoom struct {
	Rank   int      `json:"rank"`
	Moment [2]int64 `json:"moment"`
	View   [2]int64 `json:"view"`
}

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	if r.Steps == nil {
		return errNoCharts
	}
	charts, leftOut := r.charts()
	script := "/*\n" + read(uplot.Files, "LICENSE") + "*/\n" + read(uplot.Files, "uPlot.iife.min.js") + read(files, "page.js")
	hash := sha256.Sum256([]byte(script))
	layout := template.New("page").Funcs(template.FuncMap{"holds": slices.Contains[[]int]})
	return template.Must(layout.Parse(read(files, "page.html"))).Execute(w, page{
		Title:      r.title(),
		Setting:    r.setting(),
		Verdict:    r.verdict(),
		Findings:   r.findings(),
		Advice:     r.advice(),
		Notes:      r.Notes,
		Mood:       r.mood(),
		Tables:     r.tables(),
		Resolution: r.resolution(),
		LeftOut:    leftOut,
		Drawing:    r.drawing(charts),
		Style:      template.CSS(read(uplot.Files, "uPlot.min.css") + read(files, "page.css")),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
}

func read(embedded embed.FS, name string) string {
	text, err := embedded.ReadFile(name)
	if err != nil {
		panic(err) // the file is compiled in
	}
	return string(text)
}

func (r *Report) mood() string {
	switch {
	case r.Breaches > 0:
		return "breached"
	case r.Sent < r.Messages || len(r.doubts()) > 0:
		return "lossy"
	default:
		return "clean"
	}
}

func (r *Report) resolution() string {
	text := "Each step shows the peak within " + duration(r.Steps.Coarse)
	if r.Steps.Fine < r.Steps.Coarse && len(r.Moments) > 0 {
		text += ", or within " + duration(r.Steps.Fine) + " around the worst moments"
	}
	return text + "."
}

func (r *Report) drawing(charts []chart) drawing {
	edges := r.Steps.Edges
	d := drawing{Start: edges[0].Milliseconds(), Tracks: map[int][]int{}, Charts: charts, Moments: []zoom{}}
	for i, end := range edges[1:] {
		d.Lengths = append(d.Lengths, (end - edges[i]).Milliseconds())
	}
	for _, c := range charts {
		for _, l := range c.Lines {
			d.Tracks[l.Track] = r.Steps.Tracks[l.Track]
		}
	}
	for _, m := range r.Moments {
		if m.Rank == 1 {
			heldMost := func(c chart) bool { return c.Title == ratePrefix+m.Limit }
			d.CloseUp = &charts[max(0, slices.IndexFunc(charts, heldMost))]
		}
		view := m.Surroundings()
		d.Moments = append(d.Moments, zoom{
			Rank:   m.Rank,
			Moment: [2]int64{time.Duration(m.From).Milliseconds(), time.Duration(m.To).Milliseconds()},
			View:   [2]int64{view.From.Milliseconds(), view.To.Milliseconds()},
		})
	}
	for _, step := range tickSteps {
		d.TickSteps = append(d.TickSteps, step.Milliseconds())
	}
	return d
}
