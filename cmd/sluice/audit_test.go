package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// burst is a log of 60 messages in 60 ms: an order, and 59 of the given type.
func burst(msgType, separator string) string {
	var log strings.Builder
	for i := range 60 {
		fmt.Fprintf(&log, "Mar 15 09:30:00 host fix: 8=FIX.4.4|9=50|35=%s|49=A|56=X|52=20240315-09:30:00.%03d|11=%[2]d|10=000|\n", msgType, i)
	}
	return strings.ReplaceAll(strings.Replace(log.String(), "35="+msgType, "35=D", 1), "|", separator)
}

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
		{"- --limit 2/1s", "8=FIX.4.4|35=8|49=X|56=A|10=000|", 2, "no order messages; give the log of what the client sent"},
		{"- --limit 2/1s", "8=FIX.4.4|35=0|49=A|56=X|10=000|", 0, "left out, being no order messages: 35=0 (1)"},
		{"gen:opening-burst gen:mass-exit --limit 50/1s --combine --seed 3", "", 1, "* -> VENUE"},
		{"- --limit 2/1s --date-order dmy", "time,type,id\n01/02/2024 09:30:00,new,1", 0, "2024-02-01 09:30:00"},
		{"- --limit 2/1s --log-time", "20240315-09:30:00 8=FIX.4.4|35=D|11=1", 0, "2024-03-15 09:30:00"},
		{"- --limit 50/1s", burst("D", "#001"), 1, "10 breaches in 60 messages"},
		{"- --limit 50/1s", burst("XCN", "|"), 1, "A -> X: 60 order messages"},
		{"- --limit 50/1s", burst("0", "|"), 0, "left out, being no order messages: 35=0 (59)"},
		{"- --limit 50/1s --json", burst("0", "|"), 0, `"time_zone":"UTC","left_out":{"35=0":59}`},
		{"- --limit 50/1s", burst("D", ""), 2, "not a FIX log"},
		{"- --limit 50/1s", burst("0", "|") + "8=FIX.4.4|9=50|3", 0, "0 breaches in 1 message; 1 more could not be read"},
		{"gen:mass-exit --limit 500/1s --seed 3", "", 0, "Input:    gen:mass-exit\nSettings: --limit 500/1s --seed 3\nTimes:    as written"},
		{"- --limit 2/1s --combine --json", flow, 0, `"inputs":["standard input"],"settings":{"limits":["2/1s"],"worst":5,"combine":true,`},
		{"- --limit 1/1s", "time,type,id\n23:59:59.5,new,1\n00:00:00.1,new,2", 1, "peak 2, 1 breach"},
		{"- --limit 2/1s", "time,type,id\n1,new,1\n1,new,2", 0, "too coarse for so short a window: save the times with their fractions"},
		{"- --limit 1/1s --combine", "time,type,id,strategy\n1,new,1,A\n1,new,2,B", 1, "too coarse for so short a window"},
		{"- --limit 1/1s", "time_s,type,id\n0.1,new,1\n84000.5,new,2\n90000,new,3", 0, "0 breaches in 3 messages"},
		{"- --limit 1/1s", "time,type,id\n23:50:00.1,new,1\n00:10:00.2,new,2\n23:50:00.3,new,3", 1, "line 4: the times go back over midnight"},
		{"- absent.log --limit 2/1s", "unreadable", 2, "absent.log: no such file"},
		{"- --limit 2/1s --date-order ymd", flow, 2, "is not dmy or mdy"},
		{"-", flow, 2, "needs a limit"},
		{"- --limit 2/1s --worst -1", flow, 2, "must not be negative"},
		{"- --limit 50", flow, 2, "MAX/PER"},
		{"- --limit 2/1s", flow + "soon,new,2", 2, "standard input: line 4"},
	} {
		var out strings.Builder
		cmd := auditCommand()
		cmd.SilenceErrors = true
		cmd.SilenceUsage = true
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
