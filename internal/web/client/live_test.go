package client_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/webtest"
)

func TestReloadingUnderLoadBreachesNeitherLimit(t *testing.T) {
	l := webtest.StartLive(t, webtest.LiveOptions{})
	l.Trade("ALPHA", 300)
	reload := func(most int) error {
		l.SetLimit(fmt.Sprint("max = ", most))
		return l.Client.Do(t.Context(), api.Reload{})
	}
	l.AwaitMore(30)
	for range 10 { // each would let a new burst through if it forgot the window
		fixtest.Check(t, reload(50))
	}
	l.AwaitMore(60)

	fixtest.Check(t, reload(20))
	lowered := int(l.Gateway.Status().Venues[0].Sent)
	if err := reload(0); err == nil || !strings.Contains(err.Error(), "max") {
		t.Errorf("reloading a bad file: %v", err)
	}
	l.AwaitMore(90)
	arrivals := l.Arrived()
	for i := lowered; i < len(arrivals); i++ {
		if span := arrivals[i] - arrivals[i-20]; span < time.Second {
			t.Fatalf("under a limit of 20, order %d was the 21st in %s", i, span)
		}
	}
	if counted := l.Venue.Stats()[0]; counted.Breaches > 0 {
		t.Errorf("the venue counted %+v", counted)
	}
}
