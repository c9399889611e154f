package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/disktest"
	"github.com/sluice/sluice/internal/fixtest"
)

const (
	diskMB   = 64
	withBeta = "[[strategy]]\nname = \"BETA\"\npassword_env = \"ALPHA_PASSWORD\""
)

// topKey is a change that adds a line before the tables.
func topKey(line string) []string { return []string{"[listen]", line + "\n[listen]"} }

// onSmallDisk returns a site for ALPHA and BETA whose data_dir is on a file system of its own.
func onSmallDisk(t *testing.T, alphaKeys string) (site, disktest.Disk, *fixtest.Venue) {
	disk := disktest.New(t, diskMB)
	venue := fixtest.NewVenue(t, fix.FIX44).Serve()
	s := site{t, disk.Dir, venue.Addr()}
	s.configure(append(strategyKey(alphaKeys+"\n"+withBeta), topKey("message_log.keep = 1000")...)...)
	return s, disk, venue
}

func place(c fixtest.Client, ids ...string) {
	for _, id := range ids {
		c.Send(fixtest.Order(id))
		c.Expect("39=0|11=" + id)
	}
}

func cancel(c fixtest.Client, id string) {
	c.Send(fixtest.Cancel(id+"-c", id))
	c.Expect("39=4|41=" + id)
}

func TestMessageLogsGiveWayToTheJournal(t *testing.T) {
	t.Parallel()
	const perRound, size = 250, 8000
	site, _, _ := onSmallDisk(t, "max_order_qty = 5")
	gateway := site.start()
	alpha, beta := gateway.client("ALPHA"), gateway.client("BETA")
	for round := range 2 * diskMB << 20 / (perRound * size) {
		orders := fixtest.Orders(fmt.Sprint("r", round, "-"), perRound)
		for i := range orders {
			orders[i] += "|58=" + strings.Repeat("x", size)
		}
		alpha.Send(orders...)
		alpha.Expect(fmt.Sprint("39=8|11=r", round, "-", perRound))
		alpha.Forget()
	}
	gateway.await("a message log was deleted")
	place(beta, "after")
	if strings.Contains(gateway.log.String(), "the disk is full") {
		t.Error("orders were halted for the sake of message logs")
	}
	gateway.kill()
	log, err := os.ReadFile(filepath.Join(site.dir, "data/messages/venue-exch.log"))
	if err != nil || !strings.Contains(string(log), "\x0111=after\x01") {
		t.Errorf("the newest lines were not kept: %v", err)
	}
}

func TestOnAFullDiskOrdersAreHaltedAndCancelsGoOn(t *testing.T) {
	t.Parallel()
	site, disk, venue := onSmallDisk(t, "")
	gateway := site.start()
	alpha := gateway.client("ALPHA")
	place(alpha, "full", "killed", "stopped", "operator")
	carryOn := func(id string) {
		t.Helper()
		gateway.awaitMetric("sluice_disk_full 1")
		disk.Fill() // with what the message logs have given up
		alpha.Send(fixtest.Order("new-" + id))
		if reject := alpha.Expect("39=8|11=new-" + id); !strings.Contains(reject.Field(fix.Text), "disk is full") {
			t.Errorf("the reject is %s", reject)
		}
		venue.Send(fixtest.Fill(id, "fill-"+id))
		alpha.Expect("17=fill-" + id)
		cancel(alpha, id)
	}
	restart := func() {
		disk.Fill()
		gateway = site.start()
		alpha.LogOn(gateway.fix, password)
	}

	disk.Fill()
	carryOn("full")
	gateway.await("messages are no longer logged")
	gateway.await("the disk is full")
	gateway.awaitMetric("sluice_message_logs_stopped 1")
	gateway.kill()
	restart()
	carryOn("killed")
	gateway.signal(syscall.SIGTERM)
	gateway.wantExit(0)
	restart()
	carryOn("stopped")

	if out, err := site.command("status"); err != nil || !strings.Contains(out, "The disk is full") {
		t.Errorf("status: %v: %s", err, out)
	}
	if out, err := site.command("halt", "--cancel", "--strategy", "ALPHA"); err != nil {
		t.Errorf("halt: %v: %s", err, out)
	}
	venue.Expect("35=F|41=operator")

	disk.Free()
	gateway.awaitMetric("sluice_disk_full 0")
	gateway.awaitMetric("sluice_message_logs_stopped 0")
	place(gateway.client("BETA"), "resumed")
	alpha.Send(fixtest.Order("still-halted"))
	alpha.Expect("39=8|11=still-halted")
}

func TestRejectedOrdersDoNotUseUpTheRoomForCancels(t *testing.T) {
	t.Parallel()
	site, disk, venue := onSmallDisk(t, "")
	gateway := site.start()
	alpha, beta := gateway.client("ALPHA"), gateway.client("BETA")
	place(alpha, "of-alpha")
	place(beta, "of-beta")
	disk.Fill()
	gateway.awaitMetric("sluice_disk_full 1")

	isShutOut := func() bool { return len(venue.Received("35=F|41=of-alpha")) > 0 }
	for round := 0; !isShutOut(); round++ {
		disk.Fill()
		const perRound = 500
		alpha.Send(fixtest.Orders(fmt.Sprint("r", round, "-"), perRound)...)
		fixtest.Await(t, "the orders are rejected", func() bool {
			return isShutOut() || len(alpha.Received(fmt.Sprint("39=8|11=r", round, "-", perRound))) > 0
		})
		alpha.Forget()
	}
	gateway.await("is not read.*strategy=ALPHA")
	cancel(beta, "of-beta")

	disk.Free()
	gateway.awaitMetric("sluice_disk_full 0")
	place(alpha, "read-again")
}
