// Package uplot holds the chart library that the status page and the replay's report share.
package uplot

import "embed"

// Files are the library's script and style sheet, and its licence.
//
//go:embed uPlot.iife.min.js uPlot.min.css LICENSE
var Files embed.FS
