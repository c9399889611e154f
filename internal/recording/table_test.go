package recording_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/recording"
	"github.com/sluice/sluice/internal/recording/timestamp"
)

const cleanCSV = `time,type,id,orig_id,strategy,symbol,side,quantity,price
2024-03-15 09:30:00.125,new,A1,,Béta,AAPL,sell,1500,1185.25
2024-03-15 09:30:01,replace,A2,A1,Béta,,,,1185.75
2024-03-15 09:30:02,new,A1,,Alpha,<b>,buy,5,
2024-03-15 14:30:03,cancel,A3,A2,Béta,,,,
`

const cleanCSVEvents = `
2024-03-15 09:30:00.125 Béta>VENUE 35=D|11=A1~1|55=AAPL|54=2|38=1500|40=2|44=1185.25|
2024-03-15 09:30:01.000 Béta>VENUE 35=G|41=A1~1|11=A2~2|55=AAPL|54=2|38=1500|40=2|44=1185.75|
2024-03-15 09:30:02.000 Alpha>VENUE 35=D|11=A1~3|55=<b>|54=1|38=5|40=1|
2024-03-15 14:30:03.000 Béta>VENUE 35=F|41=A2~2|11=A3~4|55=AAPL|54=2|38=1500|
`

func edited(text string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(text)
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edited(cleanCSV, ",", "\t"))
	lines := strings.SplitAfter(cleanCSV, "\n")
	for name, text := range map[string]string{
		"clean":            cleanCSV,
		"BOM and CRLF":     "\ufeff" + edited(cleanCSV, "\n", "\r\n"),
		"CR":               edited(cleanCSV, "\n", "\r"),
		"UTF-16":           utf16,
		"decimal comma":    edited(cleanCSV, ",", ";", "1185.", "1.185,", ".", ","),
		"thousands":        edited(cleanCSV, "1500", `"1,500"`, "1185.25", `"$1,185.25"`),
		"thousands points": edited(cleanCSV, ",", ";", "1500", "1.500", "1185.", "1.185,", ".", ","),
		"NA for nothing":   edited(cleanCSV, "Béta,,,,\n", "Béta,,NA,NA,NA\n", "Béta,,,,", "Béta,,NULL,NaN,"),
		"exponent":         edited(cleanCSV, "1185.25", "1.18525E+03"),
		"quotes":           around(edited(cleanCSV, ",", `", "`), `"$0"`),
		"title":            "sep=,\nOrders, March\n\n" + cleanCSV + ",,,\n# end\n",
		"other words":      edited(cleanCSV, "orig_id", "Original ID", ",id", ",ClOrdID", "quantity", " Qty", "new", "D", "cancel", "CANCEL", "sell", "2"),
		"other column":     "note," + lines[0] + around(strings.Join(lines[1:], ""), "\"a \"\"b\"\",\nc\",$0"),
		"newest first":     lines[0] + lines[4] + lines[3] + lines[2] + lines[1],
		"joined":           lines[0] + lines[1] + lines[0] + strings.Join(lines[2:], ""),
		"date column":      edited(cleanCSV, "time,", "date,time,", "-15 ", "-15,"),
		"US dates":         edited(cleanCSV, "2024-03-15 14:30:03", "3/15/2024 2:30:03 PM", "2024-03-15 0", "3/15/2024 "),
		"accent apart":     strings.Replace(cleanCSV, "é", "e\u0301", 1),
		"no final break":   strings.TrimSpace(cleanCSV),
	} {
		t.Run(name, func(t *testing.T) { wantTranscript(t, load(t, text, recording.Options{}), cleanCSVEvents) })
	}
}

func TestCSVTimes(t *testing.T) {
	for _, c := range []struct {
		heading, cell, want string
		order               timestamp.DateOrder
	}{
		{heading: "time", cell: "1.5", want: "00:00:01.500"},
		{heading: "time_s", cell: "45366.3958347801", want: "12:36:06.395834780"},
		{heading: "time", cell: "90000", want: "day 2 01:00:00.000"},
		{heading: "Time (ms)", cell: "34200000.25", want: "09:30:00.000250"},
		{heading: "time", cell: "1710495000.5", want: "2024-03-15 09:30:00.500"},
		{heading: "time", cell: "1710495000500", want: "2024-03-15 09:30:00.500"},
		{heading: "time", cell: "1710495000000000001", want: "2024-03-15 09:30:00.000000001"},
		{heading: "time", cell: "2024-03-15T05:30:00-04:00", want: "2024-03-15 09:30:00.000"},
		{heading: "time", cell: "20240315-09:30:00.5", want: "2024-03-15 09:30:00.500"},
		{heading: "time", cell: "1.2.2024 12:30:00 am", want: "2024-02-01 00:30:00.000"},
		{heading: "time", cell: "15 Mar 2024 09:30:00 UTC", want: "2024-03-15 09:30:00.000"},
		{heading: "time", cell: "01/02/2024 09:30:00", order: timestamp.DayFirst, want: "2024-02-01 09:30:00.000"},
		{heading: "time", cell: "01/02/2024 09:30:00", order: timestamp.MonthFirst, want: "2024-01-02 09:30:00.000"},
	} {
		rec := load(t, c.heading+",type,id\n"+c.cell+",new,1", recording.Options{DateOrder: c.order})
		if got := rec.First.String(); got != c.want {
			t.Errorf("%s under %q is %s, want %s", c.cell, c.heading, got, c.want)
		}
	}
}

func TestTableFaultsNameThePlaceAndTheCause(t *testing.T) {
	const header = "time,type,id,quantity,price\n"
	for _, c := range []struct{ text, want string }{
		{"time,id,price\n1,1,1", "line 1: the header has no column named type"},
		{"time,type,id,id\n", "two columns named id"},
		{header + "\r\n1,buy,1", `line 3: type "buy" is not new, replace or cancel`},
		{header + "1,new,", "line 2: id is empty"},
		{header + "1,new,a\x0158=x", "holds SOH"},
		{header + "01/02/2024 09:30:00,new,1", "--date-order"},
		{header + "2024-02-30 09:30:00,new,1", "no valid date"},
		{header + "3/15/2024 9:30,new,1", "is not a time with seconds"},
		{header + "09:30:00 EST,new,1", "an offset such as"},
		{header + "45366.3958347801,new,1\n45366.5,new,2", "serial date"},
		{header + "1,new,1,1,NaN", `price "NaN" is not a number`},
		{header + "34200000,new,1", "time_ms"},
		{header + "1.71E+12,new,1", "lost digits"},
		{header + "2024-03-15 09:30:00,new,1\n09:30:01,new,2", "line 3: time \"09:30:01\" differs"},
		{header + "1,new,1,1,500,2.5", "6 values under a header of 5"},
		{header + "1,new,1,-5", "is negative"},
		{header + "1,new,1,1,1e999999999", "is not a number"},
		{edited(header, ",", ";") + "1;new;1;1.5;2,25", "decimal mark"},
		{header + "1,new,\"1\n2,new,2\n", "line 2: a quoted value does not end"},
		{header + "1,new,\"1\n" + strings.Repeat("2,new,2\n", 200_000), "line 2: the row is longer than 1 MiB"},
		{"time,type,id,note\n1,new,1,\"big\n2,new,2,x\n3,new,3,x\"\n", "line 2: a quote opens here and closes on line 4"},
		{"note,time,type,id\r\"big,1,new,1\rx\",2,new,2\r", "line 2: a quote opens here and closes on line 3"},
		{"time,type,id\n# \"a\n\"# b\n1,new,1\n2,new,2\n# c\"\n", "line 3: a quote opens here"},
		{"0,1,9,1,10000,1\r\n1,1,1,1,10000,1,\"a\r\n2,1,2,1,10000,1,b\"\r\n", "line 2: a quote opens here and closes on line 3"},
		{"n/a,1,1,1,10000,1\n2,1,2,1,10000,1", `line 1: time "n/a"`},
		{"1,1,1,1,585.33,1", "is not a whole number"},
		{"1,1,1,1,10000,1\n2,1,2", "line 2: quantity is empty"},
		{"5859400,200,5853300,18,5859800,200", "not an event type of a LOBSTER message file"},
	} {
		_, err := tryLoad(t, c.text, recording.Options{})
		wantError(t, err, c.want)
	}
}

const cleanLobster = `34200.004241176123,1,11,100,5853300,1
34200.5,3,7,50,250,-1
34201,4,11,20,5853300,1
34201,5,0,10,5853300,1
34201,2,11,30,5853300,1
34202,7,0,0,-1,-1
34203,2,8,10,1000000,-1
34204,3,8,90,1000000,-1
34205,3,11,50,5853300,1
`

const cleanLobsterEvents = `
09:30:00.004241176 STRATEGY>VENUE 35=D|11=11~1|55=SYMBOL|54=1|38=100|40=2|44=585.33|
09:30:00.500 STRATEGY>VENUE 35=F|41=7~0|11=7~2|55=SYMBOL|54=2|38=50|
09:30:01.000 STRATEGY>VENUE 35=G|41=11~1|11=11~3|55=SYMBOL|54=1|38=70|40=2|44=585.33|
09:30:03.000 STRATEGY>VENUE 35=G|41=8~0|11=8~4|55=SYMBOL|54=2|38=10|40=2|44=100|
09:30:04.000 STRATEGY>VENUE 35=F|41=8~4|11=8~5|55=SYMBOL|54=2|38=90|
09:30:05.000 STRATEGY>VENUE 35=F|41=11~3|11=11~6|55=SYMBOL|54=1|38=50|
`

func TestLobster(t *testing.T) {
	for name, text := range map[string]string{
		"clean":           cleanLobster,
		"gzip":            zipped(cleanLobster),
		"header and CRLF": edited("Time,Event Type,Order ID,Size,Price,Direction\n"+cleanLobster, "\n", "\r\n"),
		"unknown header":  "t,what,ref,shares,px,dir\n" + cleanLobster,
		"partly known":    "time,type,id,shares,price,dir\n" + cleanLobster,
		"index column":    ",time,type,order_id,size,price,direction\n" + around(cleanLobster, "0,$0"),
		"seventh column":  around(cleanLobster, "$0,null"),
		"decimal comma":   edited(cleanLobster, ",", ";", ".", ","),
	} {
		t.Run(name, func(t *testing.T) {
			rec := load(t, text, recording.Options{})
			wantTranscript(t, rec, cleanLobsterEvents)
			if rec.Stats.Others != 3 {
				t.Errorf("counted %+v", rec.Stats)
			}
		})
	}
}

func TestLobsterNameGivesSymbolAndDate(t *testing.T) {
	path := write(t, "AAPL_2012-06-21_34200000_37800000_message_10.csv", "34200,1,1,5,250,-1")
	wantTranscript(t, load(t, "", recording.Options{}, path), "2012-06-21 09:30:00.000 STRATEGY>VENUE 35=D|11=1~1|55=AAPL|54=2|38=5|40=2|44=0.025|\n")
}
