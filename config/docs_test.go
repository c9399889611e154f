package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/config"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// found returns the first group of each match, of which there must be some.
func found(t *testing.T, pattern, text string) (groups []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	if groups == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return groups
}

func TestConfigurationsInTheDocsLoad(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	top, _ := filepath.Glob("../*.md")
	var all string
	for _, page := range append(pages, top...) {
		all += read(t, page)
	}
	for _, block := range found(t, "(?s)```toml\n(.*?)```", all) {
		if !strings.Contains(block, "[[venue]]") || !strings.Contains(block, "begin_string") {
			continue // a fragment
		}
		if !strings.Contains(block, "[[strategy]]") {
			block += "[[strategy]]\nname = 'A'\nembedded = true\nvenue = " + found(t, `name = (".*")`, block)[0]
		}
		if _, err := config.Load(write(t, "block.toml", block)); err != nil {
			t.Errorf("%v\n%s", err, block)
		}
	}
	for _, limits := range found(t, "\\| `(\\{ max.*)` \\|", read(t, "../docs/venues.md")) {
		load(t, edit(t, baseLimit, limits))
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	reference := read(t, "../docs/configuration.md")
	_, err := config.Load(write(t, "sluice.toml", edit(t, "#venue", "quickfix.Colour = 1")))
	wantError(t, err, "the settings are")
	settings := strings.Split(found(t, "the settings are (.*)", err.Error())[0], ", ")
	for _, key := range append(keysOf(reflect.TypeFor[config.Config]()), settings...) {
		if !regexp.MustCompile("`(\\[+(venue\\.)?)?" + key + "\\]*`").MatchString(reference) {
			t.Errorf("%s is not documented", key)
		}
	}
}

func keysOf(table reflect.Type) (keys []string) {
	if table.Kind() == reflect.Pointer || table.Kind() == reflect.Slice {
		table = table.Elem()
	}
	if table.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(table) {
		if key := field.Tag.Get("toml"); key != "" && key != "-" {
			keys = append(append(keys, key), keysOf(field.Type)...)
		}
	}
	return keys
}

func TestSampleLoadsWithEveryCommentedKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sluice.toml")
	if _, err := config.WriteSample(path); err != nil {
		t.Fatal(err)
	}
	c := load(t, regexp.MustCompile(`(?m)^( *)# (\{|\w+ = )`).ReplaceAllString(read(t, path), "$1$2"))
	if len(c.Venues[0].Limits) != 3 || c.Listen.TLS == nil || c.Strategies[0].MaxOrderNotional == nil {
		t.Errorf("some keys are still comments: %+v", c)
	}
}
