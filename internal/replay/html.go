package replay

import (
	"bytes"
	_ "embed" // for the page
	"errors"
	"html/template"
	"io"
)

//go:embed report.html
var pageSource string

var errNoCharts = errors.New("the replay ran without Options.Charts")

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	if r.timeline == nil {
		return errNoCharts
	}
	type figure struct {
		Title string
		SVG   template.HTML
	}
	page := struct {
		Setting, Start, Column string
		Findings, Notes        []string
		Breached               bool
		Tables                 []table
		Figures                []figure
	}{r.setting(), r.plan.rec.First.String(), duration(r.timeline.width), r.findings(), r.Notes, r.Breaches > 0, r.tables(), nil}
	for _, c := range r.charts() {
		svg, err := r.timeline.svg(c)
		if err != nil {
			return err
		}
		_, element, _ := bytes.Cut(svg, []byte("<svg")) // a page takes no XML prologue
		page.Figures = append(page.Figures, figure{c.title, "<svg" + template.HTML(element)})
	}
	return template.Must(template.New("report").Parse(pageSource)).Execute(w, page)
}

// WritePlot writes the first chart of rates and the chart of waits as one SVG image.
func (r *Report) WritePlot(w io.Writer) error {
	if r.timeline == nil {
		return errNoCharts
	}
	charts := r.charts()
	svg, err := r.timeline.svg(charts[0], charts[len(charts)-1])
	if err == nil {
		_, err = w.Write(svg)
	}
	return err
}
