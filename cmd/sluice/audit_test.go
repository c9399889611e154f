package main

import (
	"errors"
	"strings"
	"testing"
)

func TestAuditCommand(t *testing.T) {
	const flow = "time,type,id\n1,new,1\n1.5,cancel,1\n"
	for _, c := range []struct {
		args, stdin string
		status      int
		want        string // in the output or, for status 2, in the error
	}{
		{"- --limit 2/1s", flow, 0, "limit 2/1s: peak 2, 0 breaches"},
		{"- --limit 2/1s --limit 1/1m --json", flow, 1, `{"sessions":[{"sender":"STRATEGY","target":"VENUE","messages":2,"peak":2,"breaches":1,`},
		{"- --limit 2/1s --json", "time,type,id\n", 0, `{"sessions":[],`},
		{"gen:opening-burst gen:mass-exit --limit 50/1s --combine --seed 3", "", 1, "* -> VENUE"},
		{"- --limit 2/1s --date-order dmy", "time,type,id\n01/02/2024 09:30:00,new,1", 0, "2024-02-01 09:30:00"},
		{"- --limit 2/1s --log-time", "20240315-09:30:00 8=FIX.4.4|35=D|11=1", 0, "2024-03-15 09:30:00"},
		{"- --limit 2/1s --date-order ymd", flow, 2, "is not dmy or mdy"},
		{"-", flow, 2, "needs a limit"},
		{"- --limit 2/1s --worst -1", flow, 2, "must not be negative"},
		{"- --limit 50", flow, 2, "MAX/PER"},
		{"- --limit 2/1s", flow + "soon,new,2", 2, "standard input: line 4"},
	} {
		var out strings.Builder
		cmd := auditCommand()
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs(strings.Fields(c.args))
		cmd.SetIn(strings.NewReader(c.stdin))
		cmd.SetOut(&out)
		status := 0
		if err := cmd.ExecuteContext(t.Context()); errors.As(err, new(failure)) {
			status = 1
		} else if err != nil {
			status = 2
			out.WriteString(err.Error())
		}
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("audit %s: status %d and %q, want %d and %q", c.args, status, out.String(), c.status, c.want)
		}
	}
}
