// Package page holds the status page's files.
package page

import (
	"embed"
	"net/http"

	"github.com/sluice/sluice/internal/uplot"
)

//go:embed assets
var assets embed.FS

// Route serves the page at /, and its files under /assets/.
func Route(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/index.html")
	})
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	mux.Handle("GET /assets/uplot/", http.StripPrefix("/assets/uplot", http.FileServerFS(uplot.Files)))
}
