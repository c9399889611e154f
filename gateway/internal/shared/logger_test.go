package shared_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	_ "github.com/sluice/sluice/gateway" // what a user's program imports
	"github.com/sluice/sluice/internal/redistest"
	"github.com/sluice/sluice/ratelimit/redis"
)

// go-redis does not tell which logger it has, so a child process shows what a failed dial prints.
func TestImportingTheGatewayLeavesTheLoggerOfGoRedisAlone(t *testing.T) {
	t.Parallel()
	if url := os.Getenv("DEAD_REDIS"); url != "" {
		client, err := redis.NewClient(url, redis.Access{})
		if err != nil || client.Ping(t.Context()).Err() == nil {
			t.Fatal("want a failed dial: ", err)
		}
		return
	}
	server := redistest.Start(t)
	server.Kill()
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "DEAD_REDIS="+server.URL())
	if out, err := child.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "redis: ") {
		t.Errorf("want the line of go-redis's own logger, got %v: %s", err, out)
	}
}
