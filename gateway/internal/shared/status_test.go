package shared_test

import (
	"regexp"
	"testing"
	"time"
)

func TestALimitThatOtherGatewaysHaveFilledShowsAsFull(t *testing.T) {
	onRedisAndModel(t, func(d *desk) {
		a, b := d.openTwo(`{ max = 100, per = "1m", reserve = 0, shared = "minute" }`)
		b.order(100)
		b.expect(20*second, 100, 0)
		a.order(1)
		var opensAt time.Duration
		for _, pause := range []time.Duration{10 * ms, 5 * second, 30 * second} {
			a.expect(pause, 0, 0)
			st := a.rig.At(d.now).Status()
			if limit := st.Venues[0].Limits[0]; !limit.Full {
				d.Errorf("the limit is %+v", limit)
			}
			why := st.Strategies[0].WaitingFor
			found := regexp.MustCompile(`is full; a slot opens in (\d+ms); other gateways`).FindStringSubmatch(why)
			if found == nil {
				d.Fatalf("the order waits for %q", why)
			}
			wait, _ := time.ParseDuration(found[1])
			if opensAt > 0 && (d.now+wait-opensAt).Abs() > 10*ms {
				d.Errorf("a slot was to open at %v, and now at %v", opensAt, d.now+wait)
			}
			opensAt = d.now + wait
		}
		a.expect(opensAt-d.now-10*ms, 0, 0)
		a.expect(20*ms, 1, 0)
		if limit := a.rig.At(d.now).Status().Venues[0].Limits[0]; limit.Full {
			d.Errorf("after the window the limit is %+v", limit)
		}
	})
}
