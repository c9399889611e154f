package recording

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/sluice/sluice/fix"
)

const generatorPrefix = "gen:"

// Generators names the built-in flows.
func Generators() []string { return nil }

type table struct{}

func findTable([]byte) *table { return &table{} }

func (l *loader) generate(string) error   { return errors.ErrUnsupported }
func (l *loader) readLog(io.Reader) error { return errors.ErrUnsupported }

func (l *loader) readTable(_ *table, text io.Reader, _ string) error {
	session, err := l.session(nil, nil, fix.FIX44)
	lines := bufio.NewScanner(text)
	for err == nil && lines.Scan() {
		c := bytes.Split(lines.Bytes(), []byte(","))
		if len(c) < 6 {
			return errors.New("not a LOBSTER row")
		}
		s, f, _ := bytes.Cut(c[0], []byte("."))
		sec, _ := whole(s)
		ns, _ := whole([]byte(string(f) + "000000000")[:9])
		rec := record{time: Time(sec)*second + Time(ns), session: session, kind: listed}
		switch string(c[1]) {
		case "1":
		case "2":
			rec.kind, rec.msgType = reduced, replace
		case "3":
			rec.msgType = cancel
		case "4":
			rec.kind = executed
		default:
			continue
		}
		p, _ := whole(c[4])
		r := row{id: c[2], quantity: c[3], side: buy, price: []byte(strconv.FormatInt(p/10000, 10) + "." + strconv.FormatInt(10000+p%10000, 10)[1:])}
		if c[5][0] == '-' {
			r.side = sell
		}
		err = l.addRow(rec, &r)
	}
	return errors.Join(err, lines.Err())
}
