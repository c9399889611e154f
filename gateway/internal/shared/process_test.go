package shared_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/status"
	"github.com/sluice/sluice/internal/fixtest"
	"github.com/sluice/sluice/internal/porttest"
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

var binary string

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binary, "github.com/sluice/sluice/cmd/sluice").CombinedOutput()
})

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "sluice")
	m.Run()
}

// QUEUE waits for the limits, and REJECT does not.
const configuration = `
data_dir = "data"
redis = %q
lease = "3s"

[listen]
fix = %q
http = %q

[[venue]]
name = "exch"
address = %q
begin_string = "FIX.4.4"
sender_comp_id = "FIRM"
target_comp_id = "EXCH"
limits = [%s]

[[strategy]]
name = "QUEUE"
venue = "exch"
password_env = "PASSWORD"
max_wait = "5m"

[[strategy]]
name = "REJECT"
venue = "exch"
password_env = "PASSWORD"
on_limit = "reject"
`

// process is one `sluice run`, with a venue session of its own.
type process struct {
	t         *testing.T
	file      string
	cmd       *exec.Cmd
	log       *fixtest.Log
	fix, http string
	venue     *fixtest.Venue
}

func newVenue(t *testing.T) *fixtest.Venue { return fixtest.NewVenue(t, fix.FIX44) }

// run starts a gateway whose limit counts only new orders, and waits until it can trade.
func run(t *testing.T, url string, limit redis.Limit, venue *fixtest.Venue) *process {
	t.Helper()
	limits := fmt.Sprintf(`{ max = %d, per = %q, types = ["D"], shared = "account" }`, limit.Max, limit.Window)
	return configure(t, url, limits, venue).start().awaitReady()
}

// runTwo starts two gateways with a daily limit, on a Redis that has never been used.
func runTwo(t *testing.T, url string) (a, b *process) {
	a = configure(t, url, daily, newVenue(t)).start()
	b = configure(t, url, daily, newVenue(t)).start()
	return a.awaitReady(), b.awaitReady()
}

func configure(t *testing.T, url, limits string, venue *fixtest.Venue) *process {
	t.Helper()
	free := func() string { return fmt.Sprint("127.0.0.1:", porttest.Reserve(t)) }
	p := &process{t: t, file: filepath.Join(t.TempDir(), "sluice.toml"), log: fixtest.NewLog(t), fix: free(), http: free(), venue: venue.Serve()}
	text := fmt.Sprintf(configuration, url, p.fix, p.http, venue.Addr(), limits)
	fixtest.Check(t, os.WriteFile(p.file, []byte(text), 0o600))
	return p
}

func (p *process) start() *process {
	if out, err := build(); err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	return p.startAs(binary)
}

func (p *process) startAs(program string) *process {
	p.cmd = exec.Command(program, "run", "--config", p.file)
	p.cmd.Env = append(os.Environ(), "PASSWORD=secret")
	p.cmd.Stderr = p.log
	fixtest.Check(p.t, p.cmd.Start())
	p.t.Cleanup(p.kill)
	return p
}

func (p *process) awaitReady() *process {
	p.t.Helper()
	p.await("the gateway is ready", func(s status.Gateway) bool { return s.Venues[0].State == status.Up && s.Redis == "" })
	return p
}

func (p *process) shutDown() {
	fixtest.Check(p.t, p.cmd.Process.Signal(os.Interrupt))
	fixtest.Check(p.t, p.cmd.Wait())
}

// runThree starts three gateways on a Redis that has never been used.
func runThree(t *testing.T, url string, limit redis.Limit) []*process {
	trust(t, url)
	return []*process{run(t, url, limit, newVenue(t)), run(t, url, limit, newVenue(t)), run(t, url, limit, newVenue(t))}
}

// trust spares a test the first lease of waiting.
func trust(t *testing.T, url string) {
	client, err := redis.NewClient(url, redis.Access{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	limiter, err := redis.New(client, redis.Options{})
	if err == nil {
		err = limiter.Trust(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (p *process) await(what string, holds func(status.Gateway) bool) {
	p.t.Helper()
	redistest.Eventually(p.t, what, func() bool {
		response, err := http.Get("http://" + p.http + "/status")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		var s status.Gateway
		return json.NewDecoder(response.Body).Decode(&s) == nil && holds(s)
	})
}

func (p *process) awaitTrouble(text string) {
	p.t.Helper()
	p.await("the status says "+text, func(s status.Gateway) bool { return strings.Contains(s.Redis, text) })
}

func (p *process) logOn(strategy string) fixtest.Client {
	return fixtest.NewClient(p.t, fix.FIX44, strategy).LogOn(p.fix, "554=secret|141=Y")
}
