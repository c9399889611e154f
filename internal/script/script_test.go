package script_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/script"
)

func TestExamples(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, name := range []string{"allow-clients", "allow-edge", "batch"} {
		in, want := read(name+".in"), read(name+".out")
		for form, text := range map[string]string{
			"clean":    in,
			"Notepad":  "\ufeff" + strings.ReplaceAll(in, "\n", "\r\n"),
			"UTF-16":   "\xff\xfe" + strings.Join(strings.Split(in, ""), "\x00") + "\x00",
			"by hand":  strings.NewReplacer(" ", " \t", "\n", " \n\n").Replace(strings.TrimSpace(in)),
			"lone CR":  strings.ReplaceAll(in, "\n", "\r"),
			"capitals": strings.ToUpper(in),
		} {
			var out strings.Builder
			if err := script.Run(strings.NewReader(text), &out); err != nil || out.String() != want {
				t.Errorf("%s, %s: got %q, %v; want %q", name, form, out.String(), err, want)
			}
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for _, c := range []struct{ in, out, err string }{
		{"", "", "line 1: the script ends before"},
		{"1 2\n", "", "line 1: want the number of commands"},
		{"-1\n", "", "line 1: the number of commands must be at least 0"},
		{"1\n5\n", "", `line 2: want "WINDOW MAXIMUM"`},
		{"1\n0 1\n", "", "line 2: the window must be at least 1"},
		{"1\n1 0\n", "", "line 2: the maximum must be at least 1"},
		{"1\n1 1\ndeny a 0\n", "", `line 3: want "allow CLIENT TIME"`},
		{"1\n1 1\n\ncheck -1 0\n", "", "line 4: the count must be at least 0"},
		{"1\n1 1\nallow a 9223372036854775808\n", "", "line 3: the time must be a 64-bit integer"},
		{"2\n1 1\ncheck 1 5\nallow a 4\n", "1\n", "line 4: time went back: 4 is before 5"},
		{"2\n1 1\nallow a -5\n", "true\n", "line 4: the script ends after 1 of its 2 commands"},
		{"0\n1 1\nallow a 0\n", "", "line 3: more than the 0 commands"},
		{"1\n" + strings.Repeat("x", script.MaxLine+1), "", "line 2: longer than"},
	} {
		var out strings.Builder
		err := script.Run(strings.NewReader(c.in), &out)
		if err == nil || !strings.HasPrefix(err.Error(), c.err) || out.String() != c.out {
			t.Errorf("%.40q: got %q, %v; want %q, %s", c.in, out.String(), err, c.out, c.err)
		}
	}
}
