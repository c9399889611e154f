package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// specEnv names the directory of the stock dictionaries. It is set only inside the namespace.
const specEnv = "SLUICE_E2E_SPEC"

// TestQuickFIX trades between a client and a venue on QuickFIX C++. That engine's acceptor binds
// every interface, so the test runs itself again in a network namespace that has only loopback.
func TestQuickFIX(t *testing.T) {
	t.Parallel()
	if os.Getenv(specEnv) == "" {
		runInNamespace(t)
		return
	}
	raiseLoopback(t)
	t.Run("moving in", moveInQuickFIX)
	for i, version := range []fix.Version{fix.FIX42, fix.FIX44, fix.FIXT11} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			tradeWithQuickFIX(t, version, 9000+i)
		})
	}
}

func runInNamespace(t *testing.T) {
	need := func(what string, err error) {
		t.Helper()
		if err == nil {
			return
		}
		if t.Logf("this test needs %s: %v", what, err); os.Getenv("CI") == "true" {
			t.FailNow()
		}
		t.SkipNow()
	}
	need("g++ and libquickfix-dev", exec.Command("g++", "-E", "-x", "c++", "-include", "quickfix/Values.h", os.DevNull).Run())
	out, err := exec.Command("g++", "-std=c++14", "-w", "-o", built("peer"), "testdata/peer.cpp", "-lquickfix", "-pthread").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/quickfixgo/quickfix").Output()
	fixtest.Check(t, err)

	log := new(fixtest.Log)
	inner := exec.Command(os.Args[0], "-test.v", "-test.run=^TestQuickFIX$")
	inner.Env = append(os.Environ(), specEnv+"="+filepath.Join(strings.TrimSpace(string(module)), "spec"))
	inner.Stdout, inner.Stderr = log, log
	inner.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	need("a network namespace", inner.Start())
	if err := inner.Wait(); err != nil || !strings.Contains(log.String(), "--- PASS: TestQuickFIX/") {
		t.Errorf("%v\n%s", err, log)
	}
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	fixtest.Check(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	fixtest.Check(t, err)
	request.SetUint16(unix.IFF_UP)
	fixtest.Check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func tradeWithQuickFIX(t *testing.T, version fix.Version, port int) {
	const allocations, brokers = "78=2|79=Z|80=4|79=A|80=6", "382=2|375=Z|375=A"
	order := func(id string) string { return fixtest.Order(id) + "|" + allocations }
	report := func(id, state string) string {
		if version == fix.FIX42 {
			state = strings.Replace(state, "150=F", "150=1", 1) + "|20=0"
		}
		return "35=8|11=" + id + "|37=V" + id + "|55=ABC|54=1|151=9|14=1|6=1.50|" + state + "|" + brokers
	}
	venue := startQuickFIX(t, version, fmt.Sprint("ConnectionType=acceptor\nSenderCompID=EXCH\nTargetCompID=FIRM\nSocketAcceptPort=", port))
	venueCable := newCable(t, fmt.Sprint("127.0.0.1:", port))
	changes := append(strategyKey("max_order_qty = 10\nmax_wait = \"1m\"\nnotify = true"), "FIX.4.4", string(version))
	clientCable := newCable(t, newSite(t, venueCable.Addr().String(), changes...).start().fix)
	client := startQuickFIX(t, version, fmt.Sprint("ConnectionType=initiator\nSenderCompID=ALPHA\nTargetCompID=SLUICE\nPassword=", secret,
		"\nSocketConnectHost=127.0.0.1\nSocketConnectPort=", clientCable.Addr().(*net.TCPAddr).Port))
	client.await("logon\n")

	client.send(order("a"))
	venue.expect("35=D", "11=a", allocations)
	venue.send(report("a", "17=ack|150=0|39=0"))
	client.expect("17=ack", brokers)

	// Each kind of reject that the gateway makes.
	client.send(strings.Replace(order("big"), "38=10", "38=11", 1))
	client.expect("35=8", "11=big", "39=8")
	client.send(fixtest.Cancel("futile", "big"))
	client.expect("35=9", "11=futile")
	client.send(order("a"))
	client.expect("35=j", "379=a")

	// The client's connection swallows an order and a fill, and breaks.
	clientCable.swallow()
	client.send(order("b"))
	venue.send(report("a", "17=first|150=F|39=1"))
	clientCable.cutAfter("11=b", "17=first")
	client.expect("43=Y", "17=first", brokers)
	venue.expect("35=D", "11=b", allocations)
	venue.send(report("b", "17=ack b|150=0|39=0"))
	client.expect("17=ack b")

	// So does the venue's.
	venueCable.swallow()
	client.send(order("lost"))
	venue.send(report("a", "17=second|150=F|39=1"))
	venueCable.cutAfter("11=lost", "17=second")
	client.expect("35=B", "148=venue down")
	client.expect("17=second", brokers)
	client.expect("11=lost", "39=8")

	client.send(fixtest.Cancel("c", "a"))
	venue.expect("35=F", "41=a")
	venue.send(report("c", "17=gone|41=a|150=4|39=4"))
	client.expect("17=gone")
	if log := client.log.String() + venue.log.String(); strings.Contains(log, "|35=3|") || strings.Count(log, "|35=D|") != 2 || strings.Count(log, "|39=1|") != 2 {
		t.Error("want no Reject, two orders at the venue and two fills at the client")
	}
}

// quickFIX is a running testdata/peer.cpp.
type quickFIX struct {
	*process
	input io.Writer
}

func startQuickFIX(t *testing.T, version fix.Version, settings string) quickFIX {
	path := filepath.Join(t.TempDir(), "settings")
	writeSettings(t, path, version, settings)
	return runQuickFIX(t, path)
}

func writeSettings(t *testing.T, path string, version fix.Version, settings string) {
	dictionary := func(name string) string {
		return filepath.Join(os.Getenv(specEnv), strings.ReplaceAll(name, ".", "")+".xml")
	}
	app := string(version)
	if version == fix.FIXT11 {
		app = "FIX.5.0SP2"
	}
	fixtest.Check(t, os.WriteFile(path, fmt.Appendf(nil, `[DEFAULT]
BeginString=%s
DefaultApplVerID=FIX.5.0SP2
StartTime=00:00:00
EndTime=00:00:00
HeartBtInt=30
ReconnectInterval=1
UseDataDictionary=Y
DataDictionary=%s
TransportDataDictionary=%[2]s
AppDataDictionary=%s
%s
[SESSION]
`, version, dictionary(string(version)), dictionary(app), settings), 0o600))
}

func runQuickFIX(t *testing.T, path string) quickFIX {
	cmd := exec.Command(built("peer"), path)
	cmd.Dir = filepath.Dir(path)
	input, err := cmd.StdinPipe()
	fixtest.Check(t, err)
	q := quickFIX{launch(t, cmd), input}
	q.await("started\n")
	return q
}

func (q quickFIX) send(message string) {
	_, err := fmt.Fprintln(q.input, message)
	fixtest.Check(q.t, err)
}

// expect waits for a message that passed validation and holds the given runs of fields, in order.
func (q quickFIX) expect(runs ...string) {
	q.t.Helper()
	pattern := `(?m)^in `
	for _, run := range runs {
		pattern += `.*\b` + regexp.QuoteMeta(run+"|")
	}
	q.await(pattern)
}

// cable relays connections to an address. It can lose what is in flight, and break.
type cable struct {
	net.Listener
	t *testing.T

	mu        sync.Mutex
	ends      []net.Conn
	swallowed *fixtest.Log // nil while it works
}

func newCable(t *testing.T, address string) *cable {
	c := &cable{Listener: fixtest.Listen(t), t: t}
	go func() {
		for {
			near, err := c.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", address)
			if err != nil {
				_ = near.Close()
				continue
			}
			c.mu.Lock()
			c.ends = []net.Conn{near, far}
			c.mu.Unlock()
			go c.relay(near, far)
			go c.relay(far, near)
		}
	}()
	return c
}

func (c *cable) relay(from, to net.Conn) {
	defer to.Close()
	buf := make([]byte, 64<<10)
	for n, err := from.Read(buf); err == nil; n, err = from.Read(buf) {
		var sink io.Writer = to
		if c.mu.Lock(); c.swallowed != nil {
			sink = c.swallowed
		}
		c.mu.Unlock()
		_, _ = sink.Write(buf[:n]) // the other direction sees the end
	}
}

func (c *cable) swallow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.swallowed = new(fixtest.Log)
}

// cutAfter breaks the connection once it has swallowed the given fields. The next one works.
func (c *cable) cutAfter(fields ...string) {
	c.t.Helper()
	for _, field := range fields {
		fixtest.Await(c.t, field+" is lost", func() bool { return strings.Contains(c.swallowed.String(), field) })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, end := range c.ends {
		_ = end.Close()
	}
	c.swallowed = nil
}
