//go:build linux

package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/sluice/sluice/fix"
)

// event is a row of a LOBSTER message file.
type event struct {
	at                          float64
	kind, id, size, price, side int
}

const flowSize = 1_000_000

// generatedFlow is bursty, at about 25 messages a second, and cancels most of its orders soon.
func generatedFlow() (flow []event) {
	random, at := rand.New(rand.NewPCG(1, 2)), 34200.0
	var open []event
	for id := 1; len(flow) < flowSize; id++ {
		if at += random.ExpFloat64() / 2000; random.IntN(10) == 0 {
			at += random.ExpFloat64() * 0.4
		}
		if len(open) > random.IntN(200) {
			i := random.IntN(len(open))
			cancel := open[i]
			cancel.at, cancel.kind, open[i] = at, 3, open[len(open)-1]
			flow, open = append(flow, cancel), open[:len(open)-1]
			continue
		}
		side := 1 - 2*random.IntN(2)
		order := event{at, 1, id, 100 * (1 + random.IntN(5)), 5_850_000 - side*100*(random.IntN(40)-1), side}
		flow, open = append(flow, order), append(open, order)
	}
	return flow
}

// repeatedFlow repeats a real file, an hour and more apart, with fresh order IDs.
func repeatedFlow(path string) (flow []event, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	for round, shift := 0, 0.0; err == nil && len(rows) > 0 && len(flow) < flowSize; round++ {
		for _, row := range rows {
			var e event
			if _, err := fmt.Sscan(fmt.Sprintln(row[0], row[1], row[2], row[3], row[4], row[5]), &e.at, &e.kind, &e.id, &e.size, &e.price, &e.side); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			e.at, e.id = e.at+shift, e.id+round*1_000_000_000
			flow = append(flow, e)
		}
		shift = flow[len(flow)-1].at - flow[0].at + 1
	}
	return flow, err
}

func writeLobster(w *bufio.Writer, e event, _ int) {
	fmt.Fprintf(w, "%.9f,%d,%d,%d,%d,%d\n", e.at, e.kind, e.id, e.size, e.price, e.side)
}

// writeFIX writes orders and cancels as an engine's log holds them.
func writeFIX(w *bufio.Writer, e event, n int) {
	at, id := time.Unix(1_800_000_000, int64(e.at*1e9)), strconv.Itoa(e.id)
	header := func(t fix.Type) fix.Builder {
		return fix.Builder(nil).Start(t).Int(fix.MsgSeqNum, n+1).String(fix.SenderCompID, "FIRM").Time(fix.SendingTime, at).String(fix.TargetCompID, "EXCH")
	}
	var bare fix.Builder
	switch e.kind {
	case 1:
		bare = header(fix.NewOrderSingle).String(fix.ClOrdID, id).Char(fix.OrdType, '2').String(fix.Price, fmt.Sprintf("%d.%04d", e.price/10000, e.price%10000))
	case 3:
		bare = header(fix.OrderCancelRequest).String(fix.ClOrdID, "c"+id).String(fix.OrigClOrdID, id)
	default:
		return
	}
	bare = bare.Int(fix.OrderQty, e.size).Int(fix.Side, (3-e.side)/2).String(fix.Symbol, "AAPL").Time(fix.TransactTime, at)
	fmt.Fprintf(w, "%s : %s\n", at.UTC().Format("20060102-15:04:05.000000"), fix.Builder(nil).Frame(fix.FIX44, bare))
}

func (b *bench) replay() (err error) {
	flow := generatedFlow()
	if b.lobster != "" {
		if flow, err = repeatedFlow(b.lobster); err != nil {
			return err
		}
	}
	for _, format := range []struct {
		name  string
		write func(*bufio.Writer, event, int)
	}{{"LOBSTER", writeLobster}, {"FIX log", writeFIX}} {
		file, err := os.Create(b.program("flow"))
		if err != nil {
			return err
		}
		w := bufio.NewWriter(file)
		for n, e := range flow {
			format.write(w, e, n)
		}
		if err := errors.Join(w.Flush(), file.Close()); err != nil {
			return err
		}
		for _, command := range []string{"replay", "audit"} {
			if err := b.compareCommand(command, format.name, file.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

// compareCommand times a command beside that of release 0.1.0.
func (b *bench) compareCommand(command, format, path string) error {
	var ours, first series
	for range b.rounds {
		rate, err := timeCommand(b.program("sluice"), command, path)
		firstRate, firstErr := timeCommand(b.program(firstReleaseProgram), command, path)
		if err := errors.Join(err, firstErr); err != nil {
			return err
		}
		ours = append(ours, rate/1e6)
		first = append(first, firstRate/1e6)
	}
	show(command+", "+format, ours.median(), "million/s", "")
	if command == "replay" {
		showRatio("  over release 0.1.0", ours.over(first), atLeast(2))
	} else {
		show("  over release 0.1.0", ours.over(first), "times", "")
	}
	return nil
}

// timeCommand returns the messages a second of a whole process.
func timeCommand(program, command, path string) (float64, error) {
	start := time.Now()
	out, runErr := exec.Command(program, command, path, "--limit", "50/1s", "--json").Output()
	elapsed := time.Since(start)
	var result struct {
		Messages int
		Sessions []struct{ Messages int }
	}
	if err := json.Unmarshal(out, &result); err != nil { // audit exits with 1 on the breaches that it finds
		return 0, errors.Join(runErr, err)
	}
	if command == "audit" {
		result.Messages = result.Sessions[0].Messages
	}
	return float64(result.Messages) / elapsed.Seconds(), nil
}
