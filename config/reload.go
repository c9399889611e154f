package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Reloadable returns nil if a running gateway can go from c to next, and otherwise names the first
// key whose change needs a restart. Both must be valid.
func (c *Config) Reloadable(next *Config) error {
	if change := c.fixedChange(next); change != "" {
		return fmt.Errorf("%s: this change needs a restart", change)
	}
	return nil
}

func (c *Config) fixedChange(next *Config) string {
	if key := firstChange(*c, *next, "drain", "busy_poll", "forget", "venue", "strategy", "-"); key != "" {
		return key
	}
	if !slices.EqualFunc(c.Venues, next.Venues, func(a, b Venue) bool { return a.Name == b.Name }) {
		return "a venue was added, removed, renamed or moved"
	}
	if !slices.EqualFunc(c.Strategies, next.Strategies, func(a, b Strategy) bool { return a.Name == b.Name }) {
		return "a strategy was added, removed, renamed or moved"
	}
	for i, v := range c.Venues {
		if key := firstChange(v, next.Venues[i], "limits", "margin", "throttle_text", "no_status_request", "-"); key != "" {
			return fmt.Sprintf("venue %q: %s", v.Name, key)
		}
		if !reflect.DeepEqual(v.Dialect(), next.Venues[i].Dialect()) {
			return fmt.Sprintf("venue %q: the file of its profile", v.Name)
		}
		if c.Redis != "" && !slices.Equal(v.sharedWindows(), next.Venues[i].sharedWindows()) {
			return fmt.Sprintf("venue %q: limits: shared, or the by of a shared limit", v.Name)
		}
	}
	for i, s := range c.Strategies {
		if key := firstChange(s, next.Strategies[i], "limits", "on_limit", "max_wait", "max_queue",
			"max_order_qty", "max_order_notional", "max_open_orders", "max_position", "max_exposure", "price_band", "halt_after",
			"cancel_on_disconnect", "notify"); key != "" {
			return fmt.Sprintf("strategy %q: %s", s.Name, key)
		}
	}
	return ""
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

// firstChange returns the first key, other than the free ones, in which two tables differ. A key
// needs a restart unless it is listed, so a new one is safe by default.
func firstChange[T any](before, after T, free ...string) string {
	return changedKey(reflect.ValueOf(before), reflect.ValueOf(after), free)
}

func changedKey(before, after reflect.Value, free []string) string {
	for i := range before.NumField() {
		key, a, b := before.Type().Field(i).Tag.Get("toml"), before.Field(i), after.Field(i)
		bothEmpty := (a.Kind() == reflect.Map || a.Kind() == reflect.Slice) && a.Len()+b.Len() == 0
		if slices.Contains(free, key) || bothEmpty || reflect.DeepEqual(a.Interface(), b.Interface()) {
			continue
		}
		if a.Kind() != reflect.Struct {
			return key
		}
		if inner := changedKey(a, b, nil); inner != "" {
			return strings.TrimPrefix(key+"."+inner, ".") // an embedded struct has no key
		}
	}
	return ""
}
