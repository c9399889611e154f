package movein

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// Where the gateway listens.
const (
	listenHost = "127.0.0.1"
	listenPort = "9880"
)

// Plan is how the sessions of one settings file move behind a gateway.
type Plan struct {
	CompID   string // the gateway's, towards the strategy
	Sessions []Session
	Notes    []string // what the user must know, or do by hand
}

// Session is one of them.
type Session struct {
	Name     string // as QuickFIX spells it
	Strategy string
	Venue    config.Venue
	Password string   // the venue's, if the file has it
	Store    string   // the files that the sequence numbers are from
	Set      []string // the lines to put in the strategy's [SESSION]
	Remove   []string // the keys to take out of it, or of [DEFAULT]
}

// Convert reads a QuickFIX settings file, and the sequence numbers in its FileStorePath or else in storeDir.
func Convert(path, storeDir string) (*Plan, error) {
	all, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	c := converter{dir: filepath.Dir(path), storeDir: storeDir, taken: map[string]bool{}}
	initiators := slices.DeleteFunc(all, func(s settings) bool {
		isAcceptor := strings.EqualFold(s.get("ConnectionType"), "acceptor")
		if isAcceptor {
			c.note(s, "it is an acceptor, and is left out")
		}
		return isAcceptor
	})
	if len(initiators) == 0 {
		return nil, fmt.Errorf("%s has only acceptors: give the file of the side that connects to the venue", path)
	}
	// A strategy's code may name its session, so the CompIDs stay as they are where they can.
	c.plan.CompID = initiators[0].get("TargetCompID")
	if c.plan.CompID != asName(c.plan.CompID) || slices.ContainsFunc(initiators, func(s settings) bool { return s.get("TargetCompID") != c.plan.CompID }) {
		c.plan.CompID = "SLUICE"
	}
	for _, s := range initiators {
		session, err := c.convert(s)
		if err != nil {
			return nil, fmt.Errorf("%s: session %s: %w", path, s, err)
		}
		c.plan.Sessions = append(c.plan.Sessions, session)
	}
	return &c.plan, nil
}

type converter struct {
	dir      string // of the settings file
	storeDir string
	taken    map[string]bool // names, in lower case and after their kind
	plan     Plan
}

func (c *converter) note(s settings, text string) {
	c.plan.Notes = append(c.plan.Notes, s.String()+": "+text)
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func asName(id string) string {
	const room = 60 // for a number after it
	name := strings.Trim(notInNames.ReplaceAllString(id, "-"), "_.-")
	return cmp.Or(name[:min(len(name), room)], "X")
}

// freeName returns a name for a venue or a strategy, as like the wanted one as can be.
func (c *converter) freeName(kind, wanted string) string {
	name := asName(wanted)
	for n := 2; c.taken[kind+strings.ToLower(name)]; n++ {
		name = asName(wanted) + "-" + strconv.Itoa(n)
	}
	c.taken[kind+strings.ToLower(name)] = true
	return name
}

func (c *converter) convert(s settings) (session Session, err error) {
	for _, key := range []string{"BeginString", "SenderCompID", "TargetCompID", "SocketConnectHost", "SocketConnectPort"} {
		if s.get(key) == "" {
			return session, fmt.Errorf("%s is missing", key)
		}
		if strings.Contains(s.get(key), "${") {
			return session, fmt.Errorf("%s holds a variable: put its value in a copy of the file", key)
		}
	}
	session = Session{Name: s.String(), Strategy: c.freeName("strategy", s.get("SenderCompID")), Password: s.get("Password")}
	session.Venue = config.Venue{
		Name:        c.freeName("venue", strings.ToLower(s.get("TargetCompID"))),
		BeginString: fix.Version(s.get("BeginString")), Address: address(s, ""), TLS: c.tls(s), QuickFIX: engineSettings(s),
		SenderCompID: s.get("SenderCompID"), SenderSubID: s.get("SenderSubID"), SenderLocationID: s.get("SenderLocationID"),
		TargetCompID: s.get("TargetCompID"), TargetSubID: s.get("TargetSubID"), TargetLocationID: s.get("TargetLocationID"),
	}
	v := &session.Venue
	v.Logon.Username = s.get("Username")
	if v.BeginString == fix.FIXT11 {
		v.DefaultApplVerID = s.get("DefaultApplVerID")
	}
	for n := 1; s.get("SocketConnectHost"+strconv.Itoa(n)) != ""; n++ {
		v.Failover = append(v.Failover, address(s, strconv.Itoa(n)))
	}
	if s.get("ProxyHost", "LogonTag") != "" {
		c.note(s, "its proxy or LogonTag is not carried over")
	}
	c.listChanges(s, &session)
	return session, c.takeNumbers(s, &session)
}

func address(s settings, suffix string) string {
	return net.JoinHostPort(s.get("SocketConnectHost"+suffix), s.get("SocketConnectPort"+suffix, "SocketConnectPort"))
}

// engineSettings returns those that the gateway's own session with the venue takes over.
func engineSettings(s settings) map[string]config.Setting {
	kept := map[string]config.Setting{}
	for _, key := range config.EngineSettings() {
		if value := s.get(key); value != "" {
			kept[key] = config.Setting(value)
		}
	}
	for _, key := range []string{"StartTime", "EndTime"} {
		if clock, zone, hasZone := strings.Cut(string(kept[key]), " "); hasZone { // as QuickFIX/J allows
			kept[key] = config.Setting(clock)
			kept["TimeZone"] = config.Setting(strings.TrimSpace(zone))
		}
	}
	if s.isOn("UseLocalTime") {
		kept["TimeZone"] = "Local"
	}
	if unit, inDigits := map[config.Setting]config.Setting{"0": "SECONDS", "3": "MILLIS", "6": "MICROS", "9": "NANOS"}[kept["TimeStampPrecision"]]; inDigits {
		kept["TimeStampPrecision"] = unit
	}
	if s.isOn("NonStopSession") {
		for _, key := range []string{"StartTime", "EndTime", "StartDay", "EndDay", "Weekdays"} {
			delete(kept, key)
		}
	}
	return kept
}

var tlsSwitches = []string{"SocketUseSSL", "SSLEnable"}

// tls returns nil for plain text. QuickFIX C++ has no switch: the program chooses, and only the files show it.
func (c *converter) tls(s settings) *config.TLS {
	t := config.TLS{
		CertFile:   c.locate(s.get("SocketCertificateFile", "ClientCertificateFile")),
		KeyFile:    c.locate(s.get("SocketPrivateKeyFile", "ClientCertificateKeyFile", "ClientCertificateFile")),
		CAFile:     c.locate(s.get("SocketCAFile", "CertificationAuthoritiesFile", "SSLCACertificate")),
		ServerName: s.get("SocketServerName", "SSLServerName"),
	}
	if s.get("SocketKeyStore", "SocketTrustStore", "SSLCertificate") != "" {
		c.note(s, "its key stores are not carried over: export them as PEM files, and name those under [venue.tls]")
	}
	if t == (config.TLS{}) && !s.isOn(tlsSwitches...) && s.get("SSLProtocol") == "" {
		return nil
	}
	return &t
}

// locate makes a path absolute. The engine reads it from its working directory, which is taken to be this
// one, or else that of the settings file.
func (c *converter) locate(path string) string {
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) && !exists(path) {
		path = filepath.Join(c.dir, path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	return absolute
}

func (c *converter) listChanges(s settings, session *Session) {
	set := func(key, value string) {
		if s.get(key) != value {
			session.Set = append(session.Set, key+"="+value)
		}
	}
	set("SocketConnectHost", listenHost)
	set("SocketConnectPort", listenPort)
	set("SenderCompID", session.Strategy)
	set("TargetCompID", c.plan.CompID)
	set("ResetOnLogon", "Y") // the old numbers go on at the venue, and the gateway has no schedule towards strategies
	for _, key := range tlsSwitches {
		if s.isOn(key) {
			set(key, "N")
		}
	}
	for n := range session.Venue.Failover { // or the strategy would go round the gateway
		session.Remove = append(session.Remove, fmt.Sprint("SocketConnectHost", n+1), fmt.Sprint("SocketConnectPort", n+1))
	}
}

func (c *converter) takeNumbers(s settings, session *Session) (err error) {
	if s.isOn("ResetOnLogon") {
		return nil
	}
	dir := cmp.Or(c.storeDir, c.locate(s.get("FileStorePath")))
	session.Store = findStore(s, dir)
	switch {
	case session.Store == "" && c.storeDir != "":
		return fmt.Errorf("%s holds no sequence numbers of it", dir)
	case session.Store == "" || dir == "":
		c.note(s, "no file store was found, so the gateway will begin with sequence numbers 1 and 1. If the venue expects others, name the "+
			"store's directory with --store, or set first_numbers")
		return nil
	}
	session.Venue.FirstNumbers, err = readStore(session.Store)
	return err
}
