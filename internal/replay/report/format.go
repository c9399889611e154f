package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sluice/sluice/internal/recording"
)

// none stands in a cell that has no value, where a zero would pass for one.
const none = "-"

var english = message.NewPrinter(language.English)

func count(n int) string { return english.Sprint(n) }

// counted puts n before whichever form of the words fits it.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return count(n) + " " + many
}

// percent never rounds a part to nothing or to the whole.
func percent(share float64) string {
	switch text := fmt.Sprintf("%.1f%%", 100*share); {
	case text == "0.0%" && share > 0:
		return "<0.1%"
	case text == "100.0%" && share < 1:
		return ">99.9%"
	default:
		return text
	}
}

func percentOf(part, whole int) string { return percent(float64(part) / float64(max(whole, 1))) }

// duration rounds d to three digits, or to a second if that is finer.
func duration(d time.Duration) string {
	unit := time.Duration(1)
	for range len(strconv.FormatInt(int64(d), 10)) - 3 {
		unit *= 10
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(min(unit, time.Second)).String())
}

// waitOf shows a wait of so many requests.
func waitOf(requests int, wait time.Duration) string {
	if requests == 0 {
		return none
	}
	return duration(wait)
}

// clock shows a time to the millisecond.
func clock(t recording.Time) string { return (t - t%recording.Time(time.Millisecond)).String() }

// list joins words as a sentence would, and only counts those beyond the first few.
func list(words []string) string {
	const most = 8
	if len(words) > most {
		words = append(words[:most-1:most-1], count(len(words)-most+1)+" more")
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// printable keeps a name from a recording from steering a terminal or breaking an XML file.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
