package web_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/web"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/webtest"
)

type panicking struct{ *webtest.Fake }

func (panicking) Halt(status.Scope, bool) error { panic("half way through a halt") }

func TestAPanicInTheGatewayEndsTheProcess(t *testing.T) {
	const dirEnv = "SLUICE_PANIC_DIR"
	if dir := os.Getenv(dirEnv); dir != "" {
		webtest.Serve(t, panicking{webtest.NewFake()}, web.Options{DataDir: dir})
		_ = webtest.Connect(t, dir).Do(t.Context(), api.Halt{}) // it gets no answer either way
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), dirEnv+"="+t.TempDir())
	out, err := child.CombinedOutput()
	if err == nil {
		t.Error("the process went on")
	}
	webtest.Contains(t, string(out), "panic: half way through a halt")
}
