package movein

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"text/template"
	"time"

	"github.com/sluice/sluice/config"
)

//go:embed sluice.toml.tmpl
var fileTemplate string

var layout = template.Must(template.New("").Funcs(template.FuncMap{
	"text":    quote[string],
	"setting": quote[config.Setting],
	"time":    func(t time.Time) string { return t.Format(time.RFC3339) },
	"limit":   spellLimit,
}).Parse(fileTemplate))

// quote returns a string as TOML spells it, which is as JSON does.
func quote[T ~string](text T) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

func spellLimit(l config.Limit) string {
	if l.IsBucket() {
		return fmt.Sprintf(`{ max = %d, refill = "%s" }`, l.Max, l.Refill)
	}
	return fmt.Sprintf(`{ max = %d, per = "%s" }`, l.Max, l.Per)
}

// PasswordFile returns the name of the file, beside the configuration, for the session's Password.
func (s Session) PasswordFile() string { return s.Venue.Name + ".password" }

// Config returns the text of the gateway's configuration, with the same limits at each venue.
func (p *Plan) Config(limits []config.Limit) (string, error) {
	var text bytes.Buffer
	err := layout.Execute(&text, struct {
		*Plan
		Address string
		Limits  []config.Limit
	}{p, listenHost + ":" + listenPort, limits})
	return text.String(), err
}

// Explain prints where the sequence numbers are from, and what to change on the strategy's side.
func (p *Plan) Explain(w io.Writer) {
	for _, s := range p.Sessions {
		fmt.Fprintf(w, "\nSession %s becomes strategy %s on venue %s.\n", s.Name, s.Strategy, s.Venue.Name)
		if n := s.Venue.FirstNumbers; n != nil {
			fmt.Fprintf(w, "The gateway carries on with sequence numbers %d out and %d in, from %s.\n", n.NextOut, n.NextIn, s.Store)
		}
		fmt.Fprintln(w, "In the strategy's settings, under this [SESSION], set:")
		for _, line := range s.Set {
			fmt.Fprintln(w, "  "+line)
		}
		for _, key := range s.Remove {
			fmt.Fprintln(w, "Remove", key+".")
		}
	}
}
