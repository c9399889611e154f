package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/profile"
	"github.com/sluice/sluice/internal/textfile"
)

// Profiles returns the names of the built-in profiles.
func Profiles() []string { return profile.Names() }

// Dialect returns the venue's profile: the one that it names, or else the one that its logon scheme implies.
// The user's own file is read by Validate.
func (v *Venue) Dialect() *profile.Profile {
	if v.own != nil && v.own.Name == v.Profile {
		return v.own
	}
	return cmp.Or(profile.BuiltIn(v.Profile), profile.OfScheme(v.Logon.Scheme))
}

// SetDialect gives the venue a profile that no file holds, as a replay does.
func (v *Venue) SetDialect(p *profile.Profile) {
	v.Profile = p.Name
	v.own = p
}

// Has reports whether the Logon is given all these fields, of which there must be some.
func (l *Logon) Has(fields map[fix.Tag]string) bool {
	for tag, value := range fields {
		if l.Fields[strconv.Itoa(int(tag))] != value {
			return false
		}
	}
	return len(fields) > 0
}

// checkProfile finds the venue's profile, and takes from it the keys that the venue leaves out.
func (v *Venue) checkProfile(t table) {
	switch {
	case v.Profile == "" || profile.BuiltIn(v.Profile) != nil || v.Dialect() == v.own:
	case profile.IsPath(v.Profile):
		v.readProfile(t)
	default:
		t.fail("profile", "%q is not one of %q, nor a path such as \"./%[1]s.toml\"", v.Profile, Profiles())
	}
	session := &v.Dialect().Session
	orDefault(t, "begin_string", &v.BeginString, session.BeginString)
	orDefault(t, "target_comp_id", &v.TargetCompID, session.TargetCompID)
	if session.BeginString != "" && v.BeginString != session.BeginString && v.Profile != "" {
		t.fail("begin_string", "profile %q describes %s; leave this key out", v.Profile, session.BeginString)
	}
	fields := map[string]string{}
	for tag, value := range session.LogonFields.Values {
		fields[strconv.Itoa(int(tag))] = value
	}
	v.Logon.Fields = overlay(fields, v.Logon.Fields)
	v.QuickFIX = overlay(v.settingsOf(session), v.QuickFIX)
}

func (v *Venue) readProfile(t table) {
	path := v.Profile
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(t.file.name), path)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		v.own, err = profile.Parse(path, textfile.Read)
	}
	if err != nil {
		t.fail("profile", "%v", err)
		return
	}
	v.Profile = path
}

// overlay returns the defaults with the given keys over them. It changes no map that is given.
func overlay[V any](defaults, given map[string]V) map[string]V {
	if len(defaults) == 0 {
		return given
	}
	maps.Copy(defaults, given)
	return defaults
}

// usualReconnect is the engine's ReconnectInterval if none is set.
const usualReconnect = 2 * time.Second

// settingsOf returns the engine settings that a profile calls for.
func (v *Venue) settingsOf(session *profile.Session) map[string]Setting {
	settings := map[string]Setting{}
	if session.ResetOnLogon {
		settings["ResetOnLogon"] = "Y"
	}
	if least := leastReconnect(session); least > usualReconnect {
		settings["ReconnectInterval"] = Setting(least.String())
	}
	// The venue's own schedule stands whole: half of each would mean nothing.
	hasSchedule := cmp.Or(v.QuickFIX["StartTime"], v.QuickFIX["EndTime"], v.QuickFIX["ResetSeqTime"], v.QuickFIX["TimeZone"]) != ""
	if reset := session.DailyReset; reset != nil && !hasSchedule {
		settings["EndTime"] = Setting(reset.From)
		settings["StartTime"] = Setting(cmp.Or(reset.Until, reset.From))
		settings["TimeZone"] = Setting(cmp.Or(reset.Zone, "UTC"))
	}
	return settings
}

// leastReconnect returns the pause that keeps connection attempts within a venue's limit, with a tenth to spare.
func leastReconnect(session *profile.Session) time.Duration {
	if session.Attempts.Count == 0 {
		return 0
	}
	return session.Attempts.Per / time.Duration(session.Attempts.Count) * 11 / 10
}

// prefixFault says why a strategy's id_prefix cannot work at the venue, if it cannot.
func (v *Venue) prefixFault(s *Strategy) string {
	if p := v.Dialect(); s.Venue == v.Name && s.IDPrefix != "" && !p.IDs.Prefix {
		return fmt.Sprintf("the IDs of profile %q cannot take a prefix: leave it out, and have each strategy make IDs that no other does", p.Name)
	}
	return ""
}

// profileWarnings lists where the file goes against the venue's profile.
func (v *Venue) profileWarnings(strategies []Strategy) (warnings []string) {
	for i := range strategies {
		if why := v.prefixFault(&strategies[i]); why != "" {
			warnings = append(warnings, fmt.Sprintf("strategy %q: id_prefix: %s", strategies[i].Name, why))
		}
	}
	session := &v.Dialect().Session
	given := string(v.QuickFIX["ReconnectInterval"])
	pause, err := time.ParseDuration(given)
	if err != nil {
		pause, _ = time.ParseDuration(given + "s")
	}
	if least := leastReconnect(session); given != "" && pause < least {
		warnings = append(warnings, fmt.Sprintf("venue %q: quickfix.ReconnectInterval: below %v it can pass the venue's %d connection attempts in %v",
			v.Name, least, session.Attempts.Count, session.Attempts.Per))
	}
	return warnings
}
