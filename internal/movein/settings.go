// Package movein reads what a strategy that traded directly has left behind: its QuickFIX settings, its
// sequence numbers and its logs.
package movein

import (
	"fmt"
	"maps"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/sluice/sluice/internal/textfile"
)

// settings are one session's, with the defaults filled in. The keys are in lower case.
type settings map[string]string

// get returns the value of the first of the keys that is set. Engines differ in their names for a thing.
func (s settings) get(keys ...string) string {
	for _, key := range keys {
		if value := s[strings.ToLower(key)]; value != "" {
			return value
		}
	}
	return ""
}

func (s settings) isOn(keys ...string) bool { return strings.EqualFold(s.get(keys...), "Y") }

// String names the session as QuickFIX does.
func (s settings) String() string {
	return fmt.Sprintf("%s:%s->%s", s.get("BeginString"), s.get("SenderCompID"), s.get("TargetCompID"))
}

// readSettings returns the sessions of a settings file of QuickFIX, QuickFIX/J, QuickFIX/n or QuickFIX/Go.
func readSettings(path string) (sessions []settings, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	file, err := ini.LoadSources(ini.LoadOptions{
		Insensitive: true, AllowNonUniqueSections: true, SkipUnrecognizableLines: true, KeyValueDelimiters: "=",
		IgnoreInlineComment: true, IgnoreContinuation: true, PreserveSurroundedQuote: true, // all may be part of a password or a path
	}, text)
	if err != nil { // it quotes the line, which may hold a password
		return nil, fmt.Errorf("%s is not a QuickFIX settings file: a section's name or a quote is not closed", path)
	}
	defaults := settings{}
	for _, section := range file.Sections() {
		switch strings.ToLower(strings.TrimSpace(section.Name())) {
		case "default":
			maps.Copy(defaults, section.KeysHash())
		case "session":
			sessions = append(sessions, section.KeysHash())
		}
	}
	if len(sessions) == 0 {
		return nil, fmt.Errorf("%s has no [SESSION]", path)
	}
	for i, own := range sessions {
		sessions[i] = maps.Clone(defaults)
		maps.Copy(sessions[i], own)
	}
	return sessions, nil
}
