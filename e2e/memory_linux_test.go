package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/fixtest"
)

// peakMiB returns the most memory that the process has had resident.
func (p *process) peakMiB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	fixtest.Check(p.t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	fixtest.Check(p.t, err)
	return kib >> 10
}

// addresses returns all that the process listens on.
func (p *process) addresses() (found []string) {
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", p.Process.Pid))
	fixtest.Check(p.t, err)
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Process.Pid))
	for _, file := range files {
		target, _ := os.Readlink(file)
		inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:[")
		if !isSocket {
			continue
		}
		if row := regexp.MustCompile(`0100007F:(\w+) 00000000:0000 0A(?: +\S+){5} +` + inode + ` `).FindSubmatch(table); row != nil {
			port, _ := strconv.ParseUint(string(row[1]), 16, 16)
			found = append(found, fmt.Sprint("127.0.0.1:", port))
		}
	}
	return found
}

// pour writes 300 MB with no delimiter, over as many connections as that takes.
func pour(connect func() net.Conn) {
	chunk := bytes.Repeat([]byte("8"), 1<<20)
	for left := 300_000_000; left > 0; {
		conn := connect()
		_ = conn.SetWriteDeadline(time.Now().Add(fixtest.Patience))
		for err := error(nil); err == nil && left > 0; left -= len(chunk) {
			_, err = conn.Write(chunk)
		}
		_ = conn.Close()
	}
}

func TestMemoryStaysBounded(t *testing.T) {
	t.Parallel()
	const reports, capMiB = 100_000, 256
	venue, others := fixtest.NewVenue(t, fix.FIX44).Serve(), "max_wait = \"1m\"\nmax_queue = 100000"
	for _, name := range []string{"BETA", "NOISY"} {
		others += fmt.Sprintf("\n[[strategy]]\nname = %q\npassword_env = \"ALPHA_PASSWORD\"\nmax_wait = \"1m\"", name)
	}
	gateway := newSite(t, venue.Addr(), append(strategyKey(others), usualLimit, `{ max = 1000000, per = "1s" }`)...).start()
	beta := gateway.client("BETA")
	trade := func(id string) {
		t.Helper()
		beta.Send(fixtest.Order(id))
		beta.Expect("39=0|11=" + id)
	}

	var reads fixtest.Gate
	alpha := fixtest.NewClient(t, fix.FIX44, "ALPHA")
	alpha.BeforeRead = reads.Pass
	alpha.LogOn(gateway.fix, password)
	reads.Shut(t)
	for round := range reports / 5000 {
		alpha.Send(fixtest.Orders(fmt.Sprint("a", round, "-"), 5000)...)
		trade(fmt.Sprint("beside the flood ", round))
	}
	venue.ExpectCount(reports, "35=D")

	addresses := gateway.addresses()
	if !slices.Contains(addresses, gateway.fix) {
		t.Fatalf("%s is not among %v", gateway.fix, addresses)
	}
	for _, address := range addresses { // the ports that it opens for its engine too
		if address != gateway.http { // which takes half a second to turn away each connection
			pour(func() net.Conn { return fixtest.Dial(t, address) })
		}
	}
	trade("after a stranger's bytes")
	noisy := fixtest.NewClient(t, fix.FIX44, "NOISY")
	pour(func() net.Conn {
		noisy.Cut()
		noisy.Reset()
		conn := fixtest.Dial(t, gateway.fix)
		noisy.Start(conn, "141=Y|"+password)
		noisy.Expect("35=A")
		return conn
	})
	trade("after a strategy's bytes")
	for range 1000 {
		fixtest.Dial(t, gateway.fix)
	}
	beta.Cut()
	beta.LogOn(gateway.fix, password)
	trade("among idle connections")

	alpha.Deafen()
	reads.Open()
	alpha.Cut()
	alpha.LogOn(gateway.fix, password)
	if got := countBy(fix.ClOrdID, alpha.ExpectCount(reports, "39=0")); len(got) != reports {
		t.Errorf("%d orders were acknowledged in the end", len(got))
	}
	peak := gateway.peakMiB()
	if t.Logf("peak resident memory: %d MiB", peak); peak >= capMiB {
		t.Errorf("that is over %d MiB", capMiB)
	}
}
