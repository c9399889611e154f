package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/fix"
)

// Validate fills in the defaults and checks every key; a second call changes nothing. It reads no
// secret, and no file but a venue's own profile. Each line of an error names a key and what is wrong with it.
func (c *Config) Validate() error { return c.validate(new(source)) }

func (c *Config) validate(file *source) error {
	if file.clash != nil {
		return file.clash
	}
	t := table{file: file, faults: new([]error)}
	oneOf(t, "sync", &c.Sync, SyncInterval, SyncAlways)
	t.duration("lease", &c.Lease, 5*time.Second)
	t.duration("drain", &c.Drain, 5*time.Second)
	if c.BusyPoll == nil {
		c.BusyPoll = new(Duration(50 * time.Millisecond))
	}
	t.durationOrZero("busy_poll", *c.BusyPoll)
	c.MessageLog.check(t.sub("message_log"))
	c.checkRedis(t)
	c.Listen.check(t.sub("listen"))
	c.checkVenues(t)
	c.checkStrategies(t)
	return errors.Join(*t.faults...)
}

var redisScheme = regexp.MustCompile(`^rediss?(\+sentinel|\+cluster)?$`)

func (l *MessageLog) check(t table) {
	const century = 36_500
	t.count("max_mb", &l.MaxMB, 1, 100)
	if l.KeepDays < 0 || l.KeepDays > century {
		t.fail("keep_days", "must be a whole number from 0 to %d", century)
	}
	if l.KeepDays == 0 {
		t.count("keep", &l.Keep, 1, 10)
	} else {
		t.count("keep", &l.Keep, 0, 0) // or busy days would push out files that are to be kept
	}
}

func (c *Config) checkRedis(t table) {
	// The parser's error would quote the URL, password and all.
	if u, err := url.Parse(c.Redis); c.Redis != "" && (err != nil || !redisScheme.MatchString(u.Scheme) || u.Host == "") {
		t.fail("redis", `must be a URL such as "redis://127.0.0.1:6379"; a password belongs in redis_auth.password_env`)
	}
	if c.Redis == "" && (c.RedisAuth != Login{} || c.RedisTLS != nil) {
		t.fail("redis", "is missing, but redis_auth or redis_tls is set")
	}
	t.sub("redis_auth").secret("password", c.RedisAuth.PasswordEnv, c.RedisAuth.PasswordFile)
	c.RedisTLS.checkClient(t.sub("redis_tls"))
}

// Warnings lists what a valid configuration had better do otherwise.
func (c *Config) Warnings() (warnings []string) {
	if u, err := url.Parse(c.Redis); err == nil {
		if _, has := u.User.Password(); has {
			warnings = append(warnings, "redis: the URL holds a password; redis_auth.password_env keeps it out of the file")
		}
	}
	for i := range c.Venues {
		warnings = append(warnings, c.Venues[i].profileWarnings(c.Strategies)...)
		warnings = append(warnings, c.Venues[i].adminWarnings()...)
	}
	if len(c.Forget) > 0 {
		warnings = append(warnings, "forget: take it out once the gateway has started, or a later change could drop open orders unnoticed")
	}
	return warnings
}

func (l *Listen) check(t table) {
	orDefault(t, "comp_id", &l.CompID, "SLUICE")
	t.name("comp_id", l.CompID)
	l.TLS.checkServer(t.sub("tls"))
	check := func(key, address string) {
		if address == "" {
			return
		}
		if host, ok := t.address(key, address, 0); ok && !isLoopback(host) && l.TLS == nil && !l.AllowPlaintext {
			t.fail(key, "%s is beyond loopback: add [listen.tls], or set allow_plaintext = true", address)
		}
	}
	check("fix", l.FIX)
	check("http", l.HTTP)
	if l.FIX != "" && l.FIX == l.HTTP && !strings.HasSuffix(l.FIX, ":0") {
		t.fail("http", "must differ from listen.fix")
	}
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// identity is what FIX knows a session by.
type identity struct {
	version        fix.Version
	sender, target [3]string // CompID, SubID, LocationID
}

func (c *Config) checkVenues(top table) {
	if len(c.Venues) == 0 {
		top.fail("venue", "is missing: add a [[venue]] table")
	}
	names := nameSet{}
	sessions := map[identity]string{}
	shared := sharedLimits{}
	for i := range c.Venues {
		v := &c.Venues[i]
		t := top.named("venue", i, v.Name)
		names.add(t, v.Name)
		v.checkProfile(t)
		v.checkSession(t)
		v.checkLimits(t, shared)
		id := identity{
			v.BeginString,
			[3]string{v.SenderCompID, v.SenderSubID, v.SenderLocationID},
			[3]string{v.TargetCompID, v.TargetSubID, v.TargetLocationID},
		}
		if other, taken := sessions[id]; taken {
			t.fail("sender_comp_id", "venue %q is the same FIX session: its version and IDs are all equal", other)
		}
		sessions[id] = v.Name
	}
}

// nameSet ignores case, as some file systems do.
type nameSet map[string]string

func (set nameSet) add(t table, name string) {
	t.name("name", name)
	if other, taken := set[strings.ToLower(name)]; taken && name != "" {
		t.fail("name", "%q is already in use", other)
	}
	set[strings.ToLower(name)] = name
}

func (v *Venue) checkSession(t table) {
	t.address("address", v.Address, 1)
	for _, address := range v.Failover {
		t.address("failover", address, 1)
	}
	v.TLS.checkClient(t.sub("tls"))
	v.checkVersion(t)
	t.required("sender_comp_id", v.SenderCompID)
	t.required("target_comp_id", v.TargetCompID)
	t.field("sender_comp_id", v.SenderCompID)
	t.field("sender_sub_id", v.SenderSubID)
	t.field("sender_location_id", v.SenderLocationID)
	t.field("target_comp_id", v.TargetCompID)
	t.field("target_sub_id", v.TargetSubID)
	t.field("target_location_id", v.TargetLocationID)
	v.Logon.check(t.sub("logon"))
	if n := v.FirstNumbers; n != nil {
		t.sub("first_numbers").count("next_out", &n.NextOut, 1, 1)
		t.sub("first_numbers").count("next_in", &n.NextIn, 1, 1)
	}
	checkSettings(t.sub("quickfix"), v.QuickFIX)
}

func (v *Venue) checkVersion(t table) {
	const key = "default_appl_ver_id"
	switch v.BeginString {
	case fix.FIX42, fix.FIX44:
		if v.DefaultApplVerID != "" {
			t.fail(key, "is only for FIXT.1.1")
		}
	case fix.FIXT11:
		orDefault(t, key, &v.DefaultApplVerID, "9")
		if id, named := map[string]string{"FIX.5.0": "7", "FIX.5.0SP1": "8", "FIX.5.0SP2": "9"}[v.DefaultApplVerID]; named {
			v.DefaultApplVerID = id
		}
		oneOf(t, key, &v.DefaultApplVerID, "9", "8", "7", "10")
	default:
		t.fail("begin_string", `must be "FIX.4.2", "FIX.4.4" or, for FIX 5.0, "FIXT.1.1"`)
	}
}

func (l *Logon) check(t table) {
	t.field("username", l.Username)
	t.secret("password", l.PasswordEnv, l.PasswordFile)
	if !t.secret("secret", l.SecretEnv, l.SecretFile) && l.Scheme != "" {
		t.fail("scheme", "needs secret_env or secret_file")
	}
	if (l.PasswordTag != 0 || t.given("password_tag")) && !isFreeOnLogon(l.PasswordTag) {
		t.fail("password_tag", "must be the number of a field that the session does not write itself")
	}
	t = t.sub("fields")
	for _, key := range sortedKeys(l.Fields) {
		n, _ := strconv.Atoi(key)
		switch tag := fix.Tag(n); {
		case strconv.Itoa(n) != key:
			t.fail(key, "the key must be a tag number")
		case tag.IsSecret() || tag == fix.Username || tag == l.PasswordTag && n != 0:
			t.fail(key, "credentials come from logon.username and logon.password_env or logon.password_file")
		case tag == fix.ResetSeqNumFlag:
			t.fail(key, "use quickfix.ResetOnLogon")
		case !isFreeOnLogon(tag):
			t.fail(key, "must be the number of a field that the session does not write itself")
		default:
			t.required(key, l.Fields[key])
			t.field(key, l.Fields[key])
		}
	}
}

func isFreeOnLogon(tag fix.Tag) bool {
	switch tag {
	case fix.EncryptMethod, fix.HeartBtInt, fix.ResetSeqNumFlag, fix.DefaultApplVerID, fix.Username, fix.RawDataLength:
		return false
	default:
		return tag > 0 && tag < maxCount && !tag.IsHeader()
	}
}

func (c *Config) checkStrategies(top table) {
	if len(c.Strategies) == 0 {
		top.fail("strategy", "is missing: add a [[strategy]] table")
	}
	var venues []string
	for _, v := range c.Venues {
		venues = append(venues, v.Name)
	}
	names := nameSet{}
	connects := false
	for i := range c.Strategies {
		s := &c.Strategies[i]
		t := top.named("strategy", i, s.Name)
		names.add(t, s.Name)
		if len(c.Venues) == 1 {
			orDefault(t, "venue", &s.Venue, c.Venues[0].Name)
		}
		if !slices.Contains(venues, s.Venue) {
			t.fail("venue", "%q is not one of the venues %q", s.Venue, venues)
		}
		s.checkLogon(t, &c.Listen)
		s.check(t)
		for _, v := range c.Venues {
			if why := v.prefixFault(s); why != "" && v.Profile != "" { // a profile that is only implied stops no file
				t.fail("id_prefix", "%s", why)
			}
		}
		connects = connects || !s.Embedded
	}
	if connects && c.Listen.FIX == "" {
		top.sub("listen").fail("fix", "is missing: strategies need an address to connect to")
	}
}

func (s *Strategy) checkLogon(t table, listen *Listen) {
	hasPassword := t.secret("password", s.PasswordEnv, s.PasswordFile)
	switch {
	case s.Embedded:
	case !hasPassword && !s.NoPassword:
		t.fail("password_env", "is missing: a strategy logs on with a password, from password_env or password_file, or has no_password = true")
	case hasPassword && s.NoPassword:
		t.fail("no_password", "contradicts password_env or password_file")
	case s.NoPassword && !listen.keepsStrangersOut():
		t.fail("no_password", "needs listen.fix on loopback, or listen.tls.ca_file to demand client certificates")
	}
}

func (l *Listen) keepsStrangersOut() bool {
	host, _, _ := net.SplitHostPort(l.FIX) // a bad address is reported elsewhere
	return l.FIX == "" || isLoopback(host) || l.TLS != nil && l.TLS.CAFile != ""
}

func (s *Strategy) check(t table) {
	oneOf(t, "on_limit", &s.OnLimit, Queue, Reject)
	oneOf(t, "stale_replace", &s.StaleReplace, KeepStale, CancelStale)
	t.duration("max_wait", &s.MaxWait, 2*time.Second)
	t.count("max_queue", &s.MaxQueue, 1, 10_000)
	t.field("id_prefix", s.IDPrefix)
	s.checkRisk(t)
	for i := range s.Limits {
		l := &s.Limits[i]
		t := t.item("limits", i, fmt.Sprint("limit ", i+1))
		l.check(t)
		if l.Admin != 0 {
			t.fail("admin", "is only for a venue's limits")
		}
		if l.Shared != "" {
			t.fail("shared", "is only for a venue's limits")
		}
	}
}
