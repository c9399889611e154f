package config_test

import "testing"

func TestReloadable(t *testing.T) {
	const (
		dataDir = `data_dir = "/var/lib/sluice"`
		shared  = `{ max = 50, per = "1s", shared = "firm" }`
	)
	redis := []string{"#top", `redis = "redis://127.0.0.1"`, baseLimit, shared}
	for _, c := range []struct {
		before, change []string
		want           string // "" if a reload can do it
	}{
		{change: []string{"#top", `drain = "1s"`}},
		{change: []string{baseLimit, shared + `, { max = 5, per = "1m", by = "symbol" }`}},
		{change: []string{"#venue", "margin = '5ms'\nthrottle_text = 'slow down'\nno_status_request = true\nfailover = []\n[venue.quickfix]"}},
		{change: []string{"#strategy", `limits = [{ max = 1, per = "1s" }]
on_limit = "reject"
max_wait = "1s"
max_queue = 1
max_order_qty = 1
max_order_notional = 1
max_open_orders = 1
max_position = 1
max_exposure = 1
price_band = "1%"
halt_after = "1/1s"
stale_replace = "cancel"
cancel_on_disconnect = true
notify = true`}},
		{change: []string{"#top", `sync = "interval"`}},
		{before: redis, change: []string{"max = 50", "max = 40"}},
		{before: redis, change: []string{`"firm"`, `"desk"`}, want: `venue "exch": limits: shared`},
		{before: redis, change: []string{shared, baseLimit}, want: `venue "exch": limits: shared`},
		{change: []string{"#top", `sync = "always"`}, want: "sync: this change needs a restart"},
		{change: []string{"9880", "9990"}, want: "listen.fix: "},
		{change: []string{"#venue", `anchor = "send"`}, want: `venue "exch": anchor: `},
		{change: []string{"#venue", `logon.username = "a"`}},
		{change: []string{"#venue", `logon.password_tag = 9000`}, want: `venue "exch": logon.password_tag: `},
		{change: []string{"#venue", "tls = {}"}, want: `venue "exch": tls: `},
		{change: []string{"#venue", "quickfix.HeartBtInt = 5"}, want: `venue "exch": quickfix: `},
		{change: []string{"#strategy", `id_prefix = "A-"`}, want: `strategy "ALPHA": id_prefix: `},
		{change: []string{"#venue", secondVenue + "limits = [" + baseLimit + "]"}, want: "a venue was added"},
		{change: []string{`"ALPHA"`, `"BETA"`}},
	} {
		before := append([]string{`data_dir = "data"`, dataDir}, c.before...)
		_, err := load(t, edit(t, before...)).Changes(load(t, edit(t, append(before, c.change...)...)))
		if c.want != "" {
			wantError(t, err, c.want)
		} else if err != nil {
			t.Errorf("%q: %v", c.change, err)
		}
	}
}
