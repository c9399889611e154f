package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Changes lists by key what differs in next. If a running gateway cannot go from c to next, it names the
// first key whose change needs a restart. Both must be valid.
func (c *Config) Changes(next *Config) (keys []string, err error) {
	for _, change := range slices.Concat(c.topChanges(next), c.venueChanges(next), c.strategyChanges(next)) {
		if change.needsRestart {
			return nil, fmt.Errorf("%s: this change needs a restart", change.what)
		}
		keys = append(keys, change.what)
	}
	return keys, nil
}

// The keys that a reload can change. Any other needs a restart, so a new one is safe by default.
var (
	reloadableTop = []string{
		"drain", "busy_poll", "forget", "listen.tls.cert_file", "listen.tls.key_file", "listen.tls.ca_file",
		"redis_auth.password_env", "redis_auth.password_file",
		"redis_tls.cert_file", "redis_tls.key_file", "redis_tls.ca_file", "redis_tls.server_name",
	}
	reloadableOfVenue = []string{
		"limits", "margin", "throttle_text", "no_status_request", "first_numbers",
		"logon.username", "logon.password_env", "logon.password_file", "logon.secret_env", "logon.secret_file",
		"tls.cert_file", "tls.key_file", "tls.ca_file", "tls.server_name",
	}
	reloadableOfStrategy = []string{
		"password_env", "password_file", "no_password", "limits", "on_limit", "max_wait", "max_queue",
		"stale_replace", "cancel_on_disconnect", "notify",
		"max_order_qty", "max_order_notional", "max_open_orders", "max_position", "max_exposure", "price_band", "halt_after",
	}
)

type change struct {
	what         string
	needsRestart bool
}

func (c *Config) topChanges(next *Config) []change {
	before := *c
	before.Venues = next.Venues // they are compared by name
	before.Strategies = next.Strategies
	return changesOf("", before, *next, reloadableTop)
}

func (c *Config) venueChanges(next *Config) (list []change) {
	if !slices.EqualFunc(c.Venues, next.Venues, func(a, b Venue) bool { return a.Name == b.Name }) {
		return []change{{"a venue was added, removed, renamed or moved", true}}
	}
	for i, v := range c.Venues {
		where := fmt.Sprintf("venue %q: ", v.Name)
		list = append(list, changesOf(where, v, next.Venues[i], reloadableOfVenue)...)
		if !reflect.DeepEqual(v.Dialect(), next.Venues[i].Dialect()) {
			list = append(list, change{where + "the file of its profile", true})
		}
		if c.Redis != "" && !slices.Equal(v.sharedWindows(), next.Venues[i].sharedWindows()) {
			list = append(list, change{where + "limits: shared, or the by of a shared limit", true})
		}
	}
	return list
}

func (c *Config) strategyChanges(next *Config) (list []change) {
	for _, s := range next.Strategies {
		where := fmt.Sprintf("strategy %q: ", s.Name)
		if old := c.Strategy(s.Name); old != nil {
			list = append(list, changesOf(where, *old, s, reloadableOfStrategy)...)
		} else {
			list = append(list, change{what: where + "added"})
		}
	}
	for _, s := range c.Strategies {
		if next.Strategy(s.Name) == nil {
			list = append(list, change{what: fmt.Sprintf("strategy %q: removed", s.Name)})
		}
	}
	return list
}

// sharedWindows names the windows that the venue draws on in Redis.
func (v *Venue) sharedWindows() (names []string) {
	for _, l := range v.Limits {
		if l.Shared != "" {
			names = append(names, l.Shared+" "+string(l.By))
		}
	}
	return names
}

func changesOf[T Config | Venue | Strategy](where string, before, after T, reloadable []string) (list []change) {
	for _, key := range changedKeys(reflect.ValueOf(before), reflect.ValueOf(after)) {
		list = append(list, change{where + key, !slices.Contains(reloadable, key)})
	}
	return list
}

// changedKeys returns the keys in which two tables differ, with dots for those of inner tables.
func changedKeys(before, after reflect.Value) (keys []string) {
	for i := range before.NumField() {
		key := before.Type().Field(i).Tag.Get("toml")
		a, b := before.Field(i), after.Field(i)
		bothEmpty := (a.Kind() == reflect.Map || a.Kind() == reflect.Slice) && a.Len()+b.Len() == 0
		if key == "-" || bothEmpty || reflect.DeepEqual(a.Interface(), b.Interface()) {
			continue
		}
		if a.Type() == reflect.TypeFor[*TLS]() && !a.IsNil() && !b.IsNil() {
			a, b = a.Elem(), b.Elem()
		}
		if a.Kind() != reflect.Struct {
			keys = append(keys, key)
			continue
		}
		for _, inner := range changedKeys(a, b) {
			keys = append(keys, strings.TrimPrefix(key+"."+inner, ".")) // an embedded struct has no key
		}
	}
	return keys
}
