package mailbox_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/gateway/internal/journal"
	"github.com/sluice/sluice/gateway/internal/mailbox"
	"github.com/sluice/sluice/gateway/internal/record"
)

// post is a mailbox on a real journal, beside what it should hold.
type post struct {
	dir     string
	journal *journal.Journal
	box     *mailbox.Mailbox

	all                      [][]byte
	proved, sent, seenBefore int
	epoch                    int64
	seq                      int
	numbered                 map[int]mailbox.Stored // what was sent in this epoch, by its place in all
}

func check(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *post) open(t *rapid.T) {
	var in record.Decoder
	j, err := journal.Open(p.dir)
	check(t, err)
	p.journal = j
	p.box = mailbox.Open(j, &in, "A", 0, false)
	check(t, in.Err)
	p.commit(t)
}

func (p *post) commit(t *rapid.T) {
	p.box.Save()
	check(t, p.journal.Append(0))
	p.box.Committed()
}

func (p *post) add(t *rapid.T) {
	text := strings.Repeat("x", rapid.SampledFrom([]int{1, 30_000, 100_000}).Draw(t, "size"))
	for range rapid.IntRange(1, 12).Draw(t, "reports") {
		p.all = append(p.all, fix.Pipes(fmt.Sprintf("35=8|17=%d|58=%s|", len(p.all), text)))
		p.box.Post(p.all[len(p.all)-1])
	}
}

func (p *post) send(t *rapid.T, count int) {
	p.seq++ // a Heartbeat
	at := time.Unix(int64(p.seq), 0)
	for range count {
		want := p.all[p.sent]
		if p.sent < p.seenBefore {
			want = fix.MarkResent(bytes.Clone(want))
		}
		got, err := p.box.Next()
		check(t, err)
		if !bytes.Equal(got, want) {
			t.Fatalf("got %.30q, want %.30q", got, want)
		}
		p.seq++
		p.box.MarkSent(p.seq, at)
		p.numbered[p.sent] = mailbox.Stored{Seq: p.seq, At: at, Bare: want}
		p.sent++
	}
}

func (p *post) compare(t *rapid.T) {
	kept := p.box.Between(1, p.seq)
	if p.box.Waiting() != len(p.all)-p.sent || len(kept) != p.sent-p.proved {
		t.Fatalf("%d wait and %d can be resent, want %d and %d", p.box.Waiting(), len(kept), len(p.all)-p.sent, p.sent-p.proved)
	}
	for i, got := range kept {
		if want := p.numbered[p.proved+i]; got.Seq != want.Seq || !got.At.Equal(want.At) || !bytes.Equal(got.Bare, want.Bare) {
			t.Fatalf("%.30q would be resent as %d, want %.30q as %d", got.Bare, got.Seq, want.Bare, want.Seq)
		}
	}
}

func TestReportsComeInOrderFromMemoryAndDisk(t *testing.T) {
	parent, err := os.MkdirTemp("/dev/shm", "mailbox") // in memory if possible, for the many flushes
	if err != nil {
		parent = t.TempDir()
	}
	defer os.RemoveAll(parent)
	rapid.Check(t, func(t *rapid.T) {
		check(t, os.RemoveAll(parent+"/journal"))
		p := &post{dir: parent + "/journal", numbered: map[int]mailbox.Stored{}}
		p.open(t)
		defer func() { p.journal.Abandon() }()
		t.Repeat(map[string]func(*rapid.T){
			"":     p.compare,
			"post": p.add,
			"post and commit": func(t *rapid.T) {
				p.add(t)
				p.commit(t)
			},
			"save":    func(*rapid.T) { p.box.Save() },
			"compact": func(t *rapid.T) { check(t, p.journal.Compact()) },
			"send":    func(t *rapid.T) { p.send(t, rapid.IntRange(0, len(p.all)-p.sent).Draw(t, "count")) },
			"prove": func(t *rapid.T) {
				p.proved = rapid.IntRange(p.proved, p.sent).Draw(t, "proved")
				p.box.Prove(uint64(p.proved))
			},
			"reset": func(*rapid.T) {
				p.epoch++
				p.box.Renumber(p.epoch)
				p.seenBefore = max(p.seenBefore, p.sent)
				p.sent = p.proved
				p.seq = 0
			},
			"restart": func(t *rapid.T) {
				p.commit(t)
				p.journal.Abandon()
				p.open(t)
			},
		})
		p.send(t, len(p.all)-p.sent)
		if left := p.box.WaitingBytes(); left != 0 {
			t.Fatalf("%d bytes are said to wait in an empty mailbox", left)
		}
	})
}
