package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/fixtest"
)

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(t, checkout, page), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) map[string]bool {
	names, punctuation := map[string]bool{}, regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(t, page), -1) {
		first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		name := first
		for i := 1; names[name]; i++ {
			name = fmt.Sprint(first, "-", i)
		}
		names[name] = true
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	files, linked := os.DirFS(checkout), map[string]bool{}
	docs, err := fs.Glob(files, "docs/*.md")
	fixtest.Check(t, err)
	for _, page := range append(docs, "README.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := path.Join(path.Dir(page), cmp.Or(file, path.Base(page)))
			if _, err := fs.Stat(files, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !anchors(t, target)[anchor] {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
			linked[target] = linked[target] || page == "README.md"
		}
	}
	for _, page := range docs {
		if !linked[page] {
			t.Errorf("the README does not link to %s", page)
		}
	}
}
