package recording_test

import (
	"testing"

	"github.com/sluice/sluice/internal/recording"
)

func TestActionsAndOrderTypes(t *testing.T) {
	const want = `
00:00:01.000 STRATEGY>VENUE 35=D|11=7~1|55=SYMBOL|54=2|38=1|40=2|44=101|
00:00:02.000 STRATEGY>VENUE 35=G|41=7~1|11=7~2|55=SYMBOL|54=2|38=1|40=2|44=101|
00:00:04.000 STRATEGY>VENUE 35=F|41=7~2|11=7~3|55=SYMBOL|54=2|38=1|
`
	for name, text := range map[string]string{
		"type is the order's":  "time,action,id,type,side\n1,new,7,limit,sell\n2,replace,7,limit\n4,cancel,7,limit",
		"type is the record's": "time,type,action,id,side\n1,order,add,7,sell\n2,order,amend,7\n3,trade,fill,7\n4,order,cancel,7",
		"type is a number":     "time,id,type,event,side\n1,7,1,order_created,ask\n2,7,1,order_changed\n4,7,1,order_deleted",
		"action is the side":   "time,action,id,type\n1,SELL,7,new\n2,,7,replace\n4,,7,cancel",
		"past tense":           "timestamp,action,id,direction\n1,created,7,ask\n2,changed,7\n3,trade\n4,deleted,7",
		"letters":              "time,action,order_id,side\n1,A,7,A\n2,M,7\n3,T,0,B\n3,F,7\n4,C,7,N",
		"IDs as floats":        "time,type,id,orig_id,side\n1,new,7,,sell\n2,replace,7,7.0\n4,cancel,7,7.0",
		"FIX types":            "ts_event,action,order_id,side\n1,D,7,2\n2,G,7\n4,F,7",
	} {
		t.Run(name, func(t *testing.T) { wantTranscript(t, load(t, text, recording.Options{}), want) })
	}
	wantTranscript(t, load(t, "time,action,id,type,price\n1,new,7,Market,0", recording.Options{}),
		"00:00:01.000 STRATEGY>VENUE 35=D|11=7~1|55=SYMBOL|54=1|38=1|40=1|\n")
}

func TestLettersThatCouldMisleadAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"time,action,id\n1,N,1\n2,R,1\n3,C,1": `line 2: action "N" is not new`,
		"time,action,id\n1,A,1\n2,D,1":        `line 2: action "A" is not new`, // in Nasdaq's ITCH, D deletes
	} {
		_, err := tryLoad(t, text, recording.Options{})
		wantError(t, err, want)
	}
}

const cleanMBO = `ts_recv,ts_event,rtype,publisher_id,instrument_id,action,side,price,size,channel_id,order_id,flags,ts_in_delta,sequence,symbol
2024-03-15T00:00:00.000000000Z,,160,1,17,R,N,,0,0,0,40,0,0,ESH4
2024-03-15T00:00:00.000000000Z,2024-03-14T08:00:00.000000000Z,160,1,17,A,B,5000.250000000,3,0,9,168,0,1,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:01.000000000Z,160,1,17,A,A,5100.750000000,10,0,11,128,9,2,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:02.000000000Z,160,1,17,C,A,5100.750000000,4,0,11,128,9,3,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:03.000000000Z,160,1,17,T,B,5100.750000000,1,0,0,0,9,4,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:03.000000000Z,160,1,17,F,A,5100.750000000,1,0,11,0,9,4,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:03.000000000Z,160,1,17,C,A,5100.750000000,1,0,11,128,9,4,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:04.000000000Z,160,1,17,C,A,5100.750000000,5,0,11,128,9,5,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:05.000000000Z,160,1,17,M,B,5000.250000000,2,0,9,128,9,6,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:06.000000000Z,160,1,17,F,B,5000.250000000,1,0,9,0,9,7,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:06.000000000Z,160,1,17,M,B,5000.250000000,1,0,9,0,9,7,ESH4
2024-03-15T09:30:09.000000000Z,2024-03-15T09:30:06.000000000Z,160,1,17,N,N,,0,0,0,128,9,7,ESH4
`

const cleanMBOEvents = `
2024-03-15 09:30:01.000 STRATEGY>VENUE 35=D|11=11~1|55=ESH4|54=2|38=10|40=2|44=5100.75|
2024-03-15 09:30:02.000 STRATEGY>VENUE 35=G|41=11~1|11=11~2|55=ESH4|54=2|38=6|40=2|44=5100.75|
2024-03-15 09:30:04.000 STRATEGY>VENUE 35=F|41=11~2|11=11~3|55=ESH4|54=2|38=5|
2024-03-15 09:30:05.000 STRATEGY>VENUE 35=G|41=9~0|11=9~4|55=ESH4|54=1|38=2|40=2|44=5000.25|
`

func TestMarketByOrder(t *testing.T) {
	raw := edited(cleanMBO, "2024-03-15T09:30:0", "171049500", ".000000000Z", "000000000", "5100.75", "510075", "5000.25", "500025",
		"2024-03-15T00:00:00", "1710460800", "2024-03-14T08:00:00", "1710403200", "N,,", "N,9223372036854775807,")
	for name, text := range map[string]string{"pretty": cleanMBO, "raw": raw, "zstd": zstdPacked(t, raw), "floats": edited(cleanMBO, ",40,", ",40.0,", ",168,", ",168.0,", ",4,0,11,", ",4.0,0,11.0,")} {
		t.Run(name, func(t *testing.T) {
			rec := load(t, text, recording.Options{})
			wantTranscript(t, rec, cleanMBOEvents)
			const leftOut = "book update after a fill (2), clear (1), fill (2), no action (1), snapshot (1), trade (1)"
			if got := recording.ListCounts(rec.LeftOut); got != leftOut || rec.Zone != "UTC" {
				t.Errorf("left out %s, in the zone %s", got, rec.Zone)
			}
		})
	}
}

func TestZone(t *testing.T) {
	for text, want := range map[string]string{
		"time,type,id\n2024-03-15 09:30:00,new,1":                  "as written",
		"time,type,id\n34200,new,1":                                "as written",
		"time_utc,type,id\n2024-03-15 09:30:00,new,1":              "UTC",
		"time,type,id\n2024-03-15 09:30:00 +0100,new,1":            "UTC",
		"time,type,id\n1710495000,new,1":                           "UTC",
		"time,type,id\n09:30:00Z,new,1\n09:30:01,new,2":            "UTC and as written",
		"09:30:00 " + framed("D", "A", "20240315-09:30:00", "1=a"): "UTC",
	} {
		if got := load(t, text, recording.Options{}).Zone; got != want {
			t.Errorf("%q is in the zone %q, want %q", text, got, want)
		}
	}
	if got := load(t, around(cleanLog, "09:30:00 $0"), recording.Options{LogTime: true}).Zone; got != "as written" {
		t.Errorf("a log's own times are in the zone %q", got)
	}
}
