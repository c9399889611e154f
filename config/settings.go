package config

import (
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // TimeZone works on hosts without a zone database
)

// settingKind is the values that an engine setting takes.
type settingKind struct {
	want  string
	spell func(value string) (string, bool) // the engine's spelling, if the value is valid
}

var (
	yesNo = settingKind{"true or false", func(value string) (string, bool) {
		spelled, ok := map[string]string{"Y": "Y", "TRUE": "Y", "N": "N", "FALSE": "N"}[strings.ToUpper(value)]
		return spelled, ok
	}}
	seconds = settingKind{"a whole number of seconds from 1 to 86400", between(1, 86400)}
	timeout = settingKind{`whole seconds from 1 to 86400, or a duration such as "500ms"`, func(value string) (string, bool) {
		if d, err := time.ParseDuration(value); err == nil {
			return value, d > 0 && d <= 24*time.Hour
		}
		return seconds.spell(value)
	}}
	timeOfDay = settingKind{`a time such as "08:30:00"`, func(value string) (string, bool) {
		_, err := time.Parse(time.TimeOnly, value)
		return value, err == nil
	}}
	weekday  = settingKind{`a day such as "Mon" or "Monday"`, spellDay}
	weekdays = settingKind{`days such as "Mon,Tue,Wed"`, func(value string) (string, bool) {
		days := strings.Split(value, ",")
		for i := range days {
			var ok bool
			if days[i], ok = spellDay(strings.TrimSpace(days[i])); !ok {
				return "", false
			}
		}
		return strings.Join(days, ","), true
	}}
	timeZone = settingKind{`a zone such as "America/New_York"`, func(value string) (string, bool) {
		_, err := time.LoadLocation(value)
		return value, err == nil && value != ""
	}}
	precision = settingKind{`"SECONDS", "MILLIS", "MICROS" or "NANOS"`, func(value string) (string, bool) {
		value = strings.ToUpper(value)
		return value, slices.Contains([]string{"SECONDS", "MILLIS", "MICROS", "NANOS"}, value)
	}}
)

func between(least, most int) func(string) (string, bool) {
	return func(value string) (string, bool) {
		n, err := strconv.Atoi(strings.ReplaceAll(value, "_", ""))
		return strconv.Itoa(n), err == nil && n >= least && n <= most
	}
}

func spellDay(value string) (string, bool) {
	for day := range time.Saturday + 1 {
		if name := day.String(); len(value) >= 2 && len(value) <= len(name) && strings.EqualFold(value, name[:len(value)]) { // QuickFIX takes "su"
			return name[:3], true
		}
	}
	return "", false
}

// settingKinds lists the engine settings that are safe and have an effect behind the gateway.
var settingKinds = map[string]settingKind{
	"HeartBtInt":                   seconds,
	"ReconnectInterval":            timeout,
	"LogonTimeout":                 timeout,
	"LogoutTimeout":                timeout,
	"ResetOnLogon":                 yesNo,
	"ResetOnLogout":                yesNo,
	"ResetOnDisconnect":            yesNo,
	"ResetSeqTime":                 timeOfDay,
	"StartTime":                    timeOfDay,
	"EndTime":                      timeOfDay,
	"StartDay":                     weekday,
	"EndDay":                       weekday,
	"Weekdays":                     weekdays,
	"TimeZone":                     timeZone,
	"TimeStampPrecision":           precision,
	"CheckLatency":                 yesNo,
	"MaxLatency":                   seconds,
	"ResendRequestChunkSize":       {"a whole number, or 0 for no chunks", between(0, maxCount)},
	"EnableLastMsgSeqNumProcessed": yesNo,
	"EnableNextExpectedMsgSeqNum":  yesNo,
}

// EngineSettings returns the names that a venue's QuickFIX table may hold.
func EngineSettings() []string { return sortedKeys(settingKinds) }

// refusals gives the reason for the engine's other settings, by a part of their name.
var refusals = []struct{ parts, reason string }{
	{"BeginString", "use the venue's begin_string"},
	{"DefaultApplVerID", "use the venue's default_appl_ver_id"},
	{"Sender Target SessionQualifier", "use the venue's sender_comp_id, target_comp_id and their sub and location IDs"},
	{"SocketConnect", "use the venue's address and failover"},
	{"SSL TLS Certificate PrivateKey CAFile CABytes ServerName SkipVerify", "use [venue.tls]"},
	{"Socket Proxy ConnectionType", "the gateway opens the connection itself"},
	{"Username Password", "use [venue.logon]"},
	{"Store PersistMessages RefreshOnLogon", "the journal in data_dir is the store"},
	{"LogPath LogDriver LogDataSource LogConn MongoLog", "use [message_log]"},
	{"Dictionary Validate RejectInvalidMessage AllowUnknown", "bodies pass byte for byte, and the venue validates them"},
}

func refusal(name string) string {
	for known := range settingKinds {
		if strings.EqualFold(name, known) {
			return "it is spelled " + known
		}
	}
	if name == strings.ToLower(name) {
		return "the venue's own keys go above the line [venue.quickfix]"
	}
	for _, r := range refusals {
		if slices.ContainsFunc(strings.Fields(r.parts), func(part string) bool { return strings.Contains(name, part) }) {
			return r.reason
		}
	}
	return "the settings are " + strings.Join(sortedKeys(settingKinds), ", ")
}

func checkSettings(t table, settings map[string]Setting) {
	for _, name := range sortedKeys(settings) {
		kind, known := settingKinds[name]
		if !known {
			t.fail(name, "is not accepted: %s", refusal(name))
			continue
		}
		if spelled, ok := kind.spell(string(settings[name])); !ok {
			t.fail(name, "%q is not %s", settings[name], kind.want)
		} else if Setting(spelled) != settings[name] {
			settings[name] = Setting(spelled)
		}
	}
	for _, pair := range [][2]string{
		{"StartTime", "EndTime"}, {"EndTime", "StartTime"}, {"StartDay", "EndDay"}, {"EndDay", "StartDay"},
		{"StartDay", "StartTime"}, {"Weekdays", "StartTime"},
	} {
		if settings[pair[0]] != "" && settings[pair[1]] == "" {
			t.fail(pair[0], "needs %s too", pair[1])
		}
	}
	if settings["Weekdays"] != "" && settings["StartDay"] != "" {
		t.fail("Weekdays", "is for daily sessions, and StartDay for weekly ones: give one or the other")
	}
}
