package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/config"
)

// base has a comment in each table, which a test can replace with more keys.
const base = `data_dir = "data"
#top
[listen]
fix = "127.0.0.1:9880"
#listen
[[venue]]
name = "exch"
address = "127.0.0.1:9878"
begin_string = "FIX.4.4"
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [{ max = 50, per = "1s" }]
#venue
[[strategy]]
name = "ALPHA"
venue = "exch"
password_env = "ALPHA_PASSWORD"
#strategy
`

const (
	baseLimit   = `{ max = 50, per = "1s" }`
	secondVenue = `[[venue]]
name = "other"
address = "127.0.0.1:9879"
begin_string = "FIX.4.4"
sender_comp_id = "FIRM2"
target_comp_id = "EXCH"
`
)

// edit returns base after replacements, given as old and new in turn.
func edit(t testing.TB, pairs ...string) string {
	t.Helper()
	text := base
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("nothing to replace: %s", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, text string) *config.Config {
	t.Helper()
	c, err := config.Load(write(t, "sluice.toml", text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v\nwant one with %s", err, want)
	} else if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error shows a secret: %v", err)
	}
}

func TestDefaults(t *testing.T) {
	got := load(t, edit(t, `data_dir = "data"`, "", `venue = "exch"`, ""))
	second := config.Duration(time.Second)
	want := &config.Config{
		Path: got.Path, DataDir: filepath.Join(filepath.Dir(got.Path), "data"),
		Sync: config.SyncInterval, Lease: 5 * second, Drain: 5 * second, BusyPoll: new(second / 20),
		MessageLog: config.MessageLog{MaxMB: 100, Keep: 10},
		Listen:     config.Listen{FIX: "127.0.0.1:9880", CompID: "SLUICE"},
		Venues: []config.Venue{{
			Name: "exch", Address: "127.0.0.1:9878", BeginString: "FIX.4.4", SenderCompID: "FIRM", TargetCompID: "EXCH",
			Limits: []config.Limit{{Max: 50, Per: second}}, Anchor: config.AnchorReply,
		}},
		Strategies: []config.Strategy{{
			Name: "ALPHA", Venue: "exch", PasswordEnv: "ALPHA_PASSWORD", OnLimit: config.Queue, MaxWait: 2 * second, MaxQueue: 10000,
			StaleReplace: config.KeepStale,
		}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if err := got.Validate(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("a second Validate gave %v and %+v", err, got)
	}
}

func TestBuiltInCode(t *testing.T) {
	c := &config.Config{
		Venues: []config.Venue{{
			Name: "exch", Address: "127.0.0.1:9878", BeginString: "FIXT.1.1", SenderCompID: "FIRM", TargetCompID: "EXCH",
			Limits: []config.Limit{{Max: 50, Per: config.Duration(time.Second)}},
		}},
		Strategies: []config.Strategy{{Name: "ALPHA", Embedded: true}},
	}
	if err := c.Validate(); err != nil {
		t.Fatal(err)
	}
	if v, s := c.Venues[0], c.Strategies[0]; v.DefaultApplVerID != "9" || s.MaxQueue != 10000 || s.Venue != "exch" {
		t.Errorf("defaults are missing: %+v", c)
	}
	c.Strategies[0].MaxWait = -1
	if err := c.Validate(); err == nil || !strings.HasPrefix(err.Error(), `strategy "ALPHA": max_wait: `) {
		t.Errorf("a negative max_wait gave %v", err)
	}
}

func TestValuesAreRespelled(t *testing.T) {
	c := load(t, edit(t, "FIX.4.4", "FIXT.1.1", "#strategy", "max_order_qty = 1_000\nmax_order_notional = 12345678901234567.89",
		"#venue", `default_appl_ver_id = "FIX.5.0SP2"
margin = "0s"
[venue.tls]
[venue.quickfix]
ResetOnLogon = true
CheckLatency = "n"
HeartBtInt = 20
LogonTimeout = "1500ms"
StartTime = "08:00:00"
EndTime = "17:00:00"
TimeZone = "Europe/Zurich"
Weekdays = "monday, Tue"`))
	v, s := &c.Venues[0], &c.Strategies[0]
	const settings = "map[CheckLatency:N EndTime:17:00:00 HeartBtInt:20 LogonTimeout:1500ms ResetOnLogon:Y " +
		"StartTime:08:00:00 TimeZone:Europe/Zurich Weekdays:Mon,Tue]"
	for _, check := range [][2]string{
		{fmt.Sprint(v.QuickFIX), settings},
		{v.DefaultApplVerID, "9"},
		{v.Span(v.Limits[0]).String(), "1s"},
		{fmt.Sprint(v.TLS != nil), "true"},
		{s.MaxOrderQty.String(), "1000"},
		{s.MaxOrderNotional.String(), "12345678901234567.89"}, // a float64 would end in 568
	} {
		if check[0] != check[1] {
			t.Errorf("got %s, want %s", check[0], check[1])
		}
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	path := write(t, "sluice.toml", edit(t, `password_env = "ALPHA_PASSWORD"`, `password_file = "keys/alpha"`,
		"#venue", `tls = { ca_file = "/etc/ca.pem" }`, "#listen", `tls = { cert_file = "a.crt", key_file = "../a.key" }`))
	dir := filepath.Dir(path)
	t.Chdir(filepath.Dir(dir))
	c, err := config.Load(filepath.Join(filepath.Base(dir), "sluice.toml"))
	if err != nil {
		t.Fatal(err)
	}
	got := []string{c.Path, c.Strategies[0].PasswordFile, c.Listen.TLS.KeyFile, c.Venues[0].TLS.CAFile, c.Venues[0].TLS.KeyFile}
	want := []string{path, filepath.Join(dir, "keys/alpha"), filepath.Join(dir, "../a.key"), "/etc/ca.pem", ""}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOtherWaysToWriteTheSameFile(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(base)
	if err != nil {
		t.Fatal(err)
	}
	want := load(t, base)
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + base,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(base, "\n", "\r\n"),
		"capitals":        edit(t, "[listen]", "[Listen]", "max =", "MAX ="),
		"limits as table": edit(t, "limits = ["+baseLimit+"]", "[[venue.limits]]\nmax = 50\nper = '1000ms'"),
	} {
		got := load(t, text)
		got.Path = want.Path
		got.DataDir = want.DataDir
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	limit := func(keys string) []string { return []string{baseLimit, `{ max = 50, per = "1s", ` + keys + ` }`} }
	setting := func(lines string) []string { return []string{"#venue", "[venue.quickfix]\n" + lines} }
	for want, pairs := range map[string][]string{
		// Syntax and types.
		`:2: unknown key "colour"`:                    {"#top", `colour = "red"`},
		`:12: unknown key "venue.`:                    limit("burst = 2"),
		`:18: unknown key "strategy.password": secre`: {"#strategy", `password = "hunter2"`},
		`:18: basic strings cannot have new lines`:    {"#strategy", `password = "hunter2`},
		`:2: U+201C '“' is not TOML`:                  {"#top", `sync = “always”`},
		`:2: U+00A0 is not TOML`:                      {"#top", "sync\u00a0= 'always'"},
		`:12: "MAX" is spelled "max" on line 12`:      limit("MAX = 500"),
		`:18: "Venue" is spelled "venue" on line 6`:   {"#strategy", "[[Venue]]"},
		`max_queue: must be a whole number, without`:  {"#strategy", `max_queue = "5"`},
		`notify: must be true or false`:               {"#strategy", `notify = "yes"`},
		`sender_comp_id: must be text in quotes`:      {`"FIRM"`, "1234"},
		`StartTime: must be text in quotes`:           setting("StartTime = 08:00:00"),
		`limits: must be a list such as`:              {"[" + baseLimit + "]", `"50/1s"`},
		`failover: must be a list in [ ]`:             {"#venue", `failover = "127.0.0.1:1"`},
		`tls: must be a table`:                        {"#venue", "tls = true"},

		// Durations and numbers.
		`:12: venue "exch": limit 1: per: must be a duration with its unit`: {`"1s"`, "1"},
		`:18: max_wait: "1.5" is not a duration`:                            {"#strategy", "max_wait = 1.5"},
		`"2 seconds" is not a duration`:                                     {"#strategy", `max_wait = "2 seconds"`},
		`:18: strategy "ALPHA": max_wait: must be a duration above zero`:    {"#strategy", `max_wait = "0s"`},
		`:18: strategy "ALPHA": max_queue: must be a whole number from 1`:   {"#strategy", "max_queue = 0"},
		`:13: venue "exch": margin: must not be negative`:                   {"#venue", `margin = "-1ms"`},
		`per: must not be negative or above 744h`:                           {`"1s"`, `"745h"`},
		`:2: message_log.keep_days: must be`:                                {"#top", "message_log.keep_days = -1"},
		`:2: message_log.keep: must be`:                                     {"#top", "message_log.keep = 0"},
		`:18: max_order_qty: "1e9" is not a plain decimal`:                  {"#strategy", "max_order_qty = 1e9"},
		`"1,000" is not a plain decimal`:                                    {"#strategy", `max_order_qty = "1,000"`},
		`"5" is not a percentage with its sign`:                             {"#strategy", `price_band = "5"`},
		`"0.05" is not a percentage with its sign`:                          {"#strategy", "price_band = 0.05"},
		`price_band: must be above zero`:                                    {"#strategy", `price_band = "0%"`},
		`"10" is not a number of rejects and a time`:                        {"#strategy", "halt_after = 10"},
		`max_open_orders: must be above zero`:                               {"#strategy", "max_open_orders = 0"},
		`max_position: must be above zero`:                                  {"#strategy", "max_position = -5"},
		`max_order_notional: must be above zero`:                            {"#strategy", "max_order_notional = 0"},
		`:2: sync: "never" is not one of ["interval" "always"]`:             {"#top", `sync = "never"`},

		// Limits.
		`:6: venue "exch": limits: a venue needs at least one`: {"limits = [" + baseLimit + "]", ""},
		`:13: venue "exch": limit 2: max: must be`:             {baseLimit, baseLimit + ",\n{ per = '1m' }"},
		`max: must be above reserve + admin`:                   limit("reserve = 45, admin = 5"),
		`types: "NewOrderSingle" is not a value of MsgType`:    limit(`types = ["NewOrderSingle"]`),
		`types: "0" is a session message`:                      limit(`types = ["0"]`),
		`did you mean "D"?`:                                    limit(`types = ["d"]`),
		`weights.F: must be from 1`:                            limit("weights = { F = 0 }"),
		`weights.G: this limit does not count that type`:       limit(`types = ["D"], weights = { G = 2 }`),
		`by: "side" is not one of`:                             limit(`by = "side"`),
		`admin: cannot go with by or shared`:                   limit(`admin = 2, shared = "firm"`),
		`strategy "ALPHA": limit 1: admin: is only`:            {"#strategy", `limits = [{ max = 5, per = "1s", admin = 1 }]`},
		`strategy "ALPHA": limit 1: shared: is only`:           {"#strategy", `limits = [{ max = 5, per = "1s", shared = "a" }]`},
		`shared: this venue gives "a" twice`:                   {baseLimit, `{ max = 5, per = "1s", shared = "a" }, { max = 5, per = "1s", shared = "a" }`},
		`:19: venue "other": limit 1: shared: max, per or refill, and by must equal those of 50/1s [shared a] at venue "exch"`: append(
			limit(`shared = "a"`), "#venue", secondVenue+`limits = [{ max = 51, per = "1s", shared = "a" }]`),

		// Names, addresses and sessions.
		`:15: strategy "../x": name: must be 1 to 64 letters`:       {`"ALPHA"`, `"../x"`},
		`:14: strategy 1: name: must be`:                            {`name = "ALPHA"`, ""},
		`:19: strategy "alpha": name: "ALPHA" is already in use`:    {"#strategy", "[[strategy]]\nname = 'alpha'\nembedded = true"},
		`:16: strategy "ALPHA": venue: "nyse" is not one of`:        {`venue = "exch"`, `venue = "nyse"`},
		`venue "exch" is the same FIX session`:                      {"#venue", secondVenue + "limits = [" + baseLimit + "]", "FIRM2", "FIRM"},
		`:10: venue "exch": sender_comp_id: must be at most 256`:    {`"FIRM"`, `"FI\u000158=RM"`},
		`:6: venue "exch": target_comp_id: is missing`:              {`target_comp_id = "EXCH"`, ""},
		`:8: venue "exch": address: must be a host and a port`:      {"127.0.0.1:9878", "tcp://127.0.0.1:9878"},
		`:9: venue "exch": begin_string: must be`:                   {"FIX.4.4", "FIX.5.0"},
		`default_appl_ver_id: is only for FIXT.1.1`:                 {"#venue", `default_appl_ver_id = "9"`},
		`:3: listen.fix: is missing`:                                {`fix = "127.0.0.1:9880"`, ""},
		`:4: listen.fix: :9880 is beyond loopback`:                  {"127.0.0.1:9880", ":9880"},
		`:5: listen.http: 0.0.0.0:9881 is beyond loopback`:          {"#listen", `http = "0.0.0.0:9881"`},
		`listen.http: must differ`:                                  {"#listen", `http = "127.0.0.1:9880"`},
		`:5: listen.tls.cert_file: is missing`:                      {"#listen", "[listen.tls]"},
		`venue "exch": tls.key_file: is missing`:                    {"#venue", `tls.cert_file = "a.crt"`},
		`sluice.toml: venue: is missing`:                            {base, ""},
		`:14: strategy "ALPHA": password_env: is missing`:           {`password_env = "ALPHA_PASSWORD"`, ""},
		`password_env: must be the name of an environment variable`: {"ALPHA_PASSWORD", "hunter2!"},
		`give password_env or password_file, not both`:              {"#strategy", `password_file = "a"`},
		`:2: redis: must be a URL`:                                  {"#top", `redis = "redis://:hunter2%@127.0.0.1"`},
		`redis: is missing, but redis_auth`:                         {"#top", `redis_auth.username = "a"`},

		// The Logon and the engine.
		`logon.scheme: needs secret_env`:                    {"#venue", `logon.scheme = "kraken"`},
		`logon.fields.554: credentials come from`:           {"#venue", `logon.fields = { 554 = "hunter2" }`},
		`logon.fields.34: must be the number of a field`:    {"#venue", `logon.fields = { 34 = "1" }`},
		`logon.fields.141: use quickfix.ResetOnLogon`:       {"#venue", `logon.fields = { 141 = "Y" }`},
		`logon.fields.Account: the key must be a tag`:       {"#venue", `logon.fields = { Account = "A" }`},
		`logon.password_tag: must be the number of a field`: {"#venue", "logon.password_tag = 52"},
		`:14: venue "exch": quickfix.HeartBtInt: "0" is no`: setting("HeartBtInt = 0"),
		`quickfix.heartbtint: is not accepted: it is spell`: setting("heartbtint = 30"),
		`SocketUseSSL: is not accepted: use [venue.tls]`:    setting("SocketUseSSL = true"),
		`FileStorePath: is not accepted: the journal`:       setting(`FileStorePath = "a"`),
		`Password: is not accepted: use [venue.logon]`:      setting(`Password = "hunter2"`),
		`the venue's own keys go above`:                     setting(`anchor = "send"`),
		`Colour: is not accepted: the settings are`:         setting("Colour = 1"),
		`TimeZone: "Mars/Olympus" is not a zone`:            setting(`TimeZone = "Mars/Olympus"`),
		`StartTime: needs EndTime too`:                      setting(`StartTime = "08:00:00"`),
		`Weekdays: is for daily sessions`:                   setting("Weekdays = 'Mon'\nStartDay = 'Mon'"),

		`has more than 20000 keys`: {"#strategy", strings.Repeat("[[strategy]]\n", 20_000)},
		`is larger than 1 MiB`:     {"#top", strings.Repeat("#", 1<<20)},
	} {
		_, err := config.Load(write(t, "sluice.toml", edit(t, pairs...)))
		wantError(t, err, want)
	}
}

func TestEveryFaultIsListed(t *testing.T) {
	path := write(t, "sluice.toml", edit(t, "#top", `drain = "-1s"`, "#strategy", `on_limit = "drop"`))
	_, err := config.Load(path)
	want := path + ":2: drain: must not be negative or above 744h (31 days)\n" +
		path + `:18: strategy "ALPHA": on_limit: "drop" is not one of ["queue" "reject"]`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestListeningBeyondLoopbackCanBeAllowed(t *testing.T) {
	for _, permit := range []string{"allow_plaintext = true", `tls = { cert_file = "a.crt", key_file = "a.key" }`} {
		if c := load(t, edit(t, "127.0.0.1:9880", ":9880", "#listen", permit)); c.Listen.FIX != ":9880" {
			t.Errorf("with %s the address is %q", permit, c.Listen.FIX)
		}
	}
}

func TestPasswordInRedisURLIsAWarning(t *testing.T) {
	if warnings := load(t, edit(t, "#top", `redis = "redis://sluice@127.0.0.1"`)).Warnings(); warnings != nil {
		t.Errorf("with no password: %q", warnings)
	}
	warnings := fmt.Sprint(load(t, edit(t, "#top", `redis = "redis://:hunter2@127.0.0.1"`)).Warnings())
	if !strings.Contains(warnings, "password_env") || strings.Contains(warnings, "hunter2") {
		t.Errorf("with a password: %s", warnings)
	}
}

func TestTooFewSlotsForTheHeartbeatsOfALongLimitAreAWarning(t *testing.T) {
	for admin, want := range map[int]int{0: 0, 6: 1, 243: 1, 244: 0} {
		cfg := load(t, base)
		cfg.Venues[0].Limits = []config.Limit{{Max: 9000, Per: config.Duration(time.Hour), Admin: admin}}
		if warnings := cfg.Warnings(); len(warnings) != want {
			t.Errorf("with admin = %d: %q", admin, warnings)
		}
	}
}

// FuzzLoad checks that a file either gives an error that names it, or a configuration that stays valid.
func FuzzLoad(f *testing.F) {
	f.Add(base)
	f.Add(edit(f, "#venue", "[venue.logon]\nfields = { 1 = 'A' }\n[venue.quickfix]\nResetOnLogon = true", "#strategy", "max_order_qty = 1.5"))
	f.Add("[venue]\n[[venue.limits]]\n[venue.limits.per]\n[[strategy]]\n'a.b'.c = [[{ d = 1 }]]\nmax_wait =")
	path := filepath.Join(f.TempDir(), "sluice.toml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := config.Load(path); err != nil {
			if !strings.HasPrefix(err.Error(), path) {
				t.Errorf("the error does not name the file: %v", err)
			}
		} else if err := c.Validate(); err != nil {
			t.Errorf("loaded, but invalid: %v", err)
		}
	})
}
