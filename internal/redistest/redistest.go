// Package redistest starts real Redis servers on loopback for a test, and stops them after it.
// REDIS_SERVER names another program to run, such as valkey-server.
package redistest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/internal/porttest"
)

// Server is one process, which keeps its port and directory across restarts.
type Server struct {
	Addr   string
	Client *goredis.Client // for the test's own commands

	t    testing.TB
	dir  string
	args []string
	cmd  *exec.Cmd
}

// Start runs a server that saves nothing by itself, with extra lines of configuration.
func Start(t testing.TB, config ...string) *Server {
	t.Helper()
	return start(t, append([]string{`save ""`, "repl-diskless-sync-delay 0"}, config...))
}

func start(t testing.TB, config []string, args ...string) *Server {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip("install redis-server to run this test: ", err)
	}
	port := porttest.Reserve(t)
	s := &Server{Addr: fmt.Sprint("127.0.0.1:", port), t: t, dir: t.TempDir()}
	config = append([]string{"bind 127.0.0.1", fmt.Sprint("port ", port), "logfile log"}, config...)
	file := filepath.Join(s.dir, "redis.conf")
	if err := os.WriteFile(file, []byte(strings.Join(config, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.args = append([]string{program, file}, args...)
	s.Client = goredis.NewClient(&goredis.Options{Addr: s.Addr})
	t.Cleanup(func() {
		s.Client.Close()
		s.Kill()
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			t.Logf("the log of %s ends:\n%s", s.Addr, log[max(0, len(log)-1000):])
		}
	})
	s.Restart()
	return s
}

// URL names the server for a client.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Kill ends the process, if it runs, as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// Restart kills the process and starts another, which holds only what a SAVE left.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	cmd := exec.Command(s.args[0], s.args[1:]...)
	cmd.Dir = s.dir
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	Eventually(s.t, "Redis listens", func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	})
}

// Freeze makes the server hang, with its connections open, until thaw is called.
func (s *Server) Freeze() (thaw func()) {
	_ = s.cmd.Process.Signal(syscall.SIGSTOP)
	return func() { _ = s.cmd.Process.Signal(syscall.SIGCONT) }
}

// Do runs a command that must succeed, and returns its reply as text.
func (s *Server) Do(args ...any) string {
	s.t.Helper()
	reply, err := s.Client.Do(context.Background(), args...).Result()
	if err != nil {
		s.t.Fatalf("%v: %v", args, err)
	}
	return fmt.Sprint(reply)
}

func (s *Server) hostPort() (host, port string) {
	host, port, _ = net.SplitHostPort(s.Addr)
	return host, port
}

// StartSentinel runs a master, a replica and a sentinel, which promotes the replica once the master
// is killed. It returns their URL and the master.
func StartSentinel(t testing.TB) (string, *Server) {
	t.Helper()
	master := Start(t)
	host, port := master.hostPort()
	replica := Start(t, fmt.Sprint("replicaof ", host, " ", port))
	Eventually(t, "the replica is in step", func() bool {
		return strings.Contains(replica.Do("INFO", "replication"), "master_link_status:up")
	})
	sentinel := start(t, []string{
		fmt.Sprint("sentinel monitor main ", host, " ", port, " 1"),
		"sentinel down-after-milliseconds main 1500",
		"sentinel failover-timeout main 3000",
	}, "--sentinel")
	Eventually(t, "the sentinel knows the replica", func() bool {
		return strings.Contains(sentinel.Do("SENTINEL", "REPLICAS", "main"), "master-link-status:ok")
	})
	return "redis+sentinel://" + sentinel.Addr + "?master_name=main", master
}

// StartCluster runs three masters that share the hash slots, and returns their URL and them.
func StartCluster(t testing.TB) (string, []*Server) {
	t.Helper()
	const nodes, slots = 3, 16384
	var servers []*Server
	for i := range nodes {
		bus := porttest.Reserve(t)
		s := Start(t, "cluster-enabled yes", fmt.Sprint("cluster-port ", bus))
		s.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/nodes, (i+1)*slots/nodes-1)
		host, port := s.hostPort()
		for _, earlier := range servers {
			earlier.Do("CLUSTER", "MEET", host, port, bus)
		}
		servers = append(servers, s)
	}
	for _, s := range servers {
		Eventually(t, "the cluster forms", func() bool { return strings.Contains(s.Do("CLUSTER", "INFO"), "cluster_state:ok") })
	}
	return "redis+cluster://" + servers[0].Addr + "?addr=" + servers[1].Addr, servers
}

// Eventually waits until done reports true, and fails the test if that takes 40 s.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(40 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}
