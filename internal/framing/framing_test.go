package framing_test

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"testing/iotest"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

func framed(message string) []byte { return fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(message)) }

func readAll(src io.Reader, limit int) (frames []string, err error) {
	r := framing.NewReader(src)
	r.Limit = limit
	for {
		frame, err := r.Next()
		if err != nil {
			return frames, err
		}
		frames = append(frames, string(frame))
	}
}

func TestReaderSkipsWhatIsNotAFrame(t *testing.T) {
	small := framed("35=0")
	large := framed("35=B|58=" + string(bytes.Repeat([]byte("8=FIX"), 30_000)))
	damaged := bytes.Replace(framed("35=D|38=1"), []byte("38=1"), []byte("38=9"), 1)
	stream := slices.Concat(small, []byte("\r\n88=8"), large, damaged, small[:20], small, small, small[:9])
	want := []string{string(small), string(large), string(small), string(small)}
	for name, src := range map[string]io.Reader{
		"whole": bytes.NewReader(stream), "bytewise": iotest.OneByteReader(bytes.NewReader(stream)),
		"with the error": iotest.DataErrReader(bytes.NewReader(stream)),
	} {
		if got, _ := readAll(src, framing.MaxSize); !slices.Equal(got, want) {
			t.Errorf("%s: got %.60q", name, got)
		}
	}
}

var frameShape = regexp.MustCompile(`^8=FIX[^\x01]*\x019=(\d+)\x01`)

// FuzzReader holds the reader to an independent check of its frames, however the stream is cut.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"35=D|34=2|49=A|56=B|52=20270102-10:00:00|11=a", "35=A|34=1|108=0|95=3|96=a|b", "35=8|34=3|212=99|213=x||=|10=000",
		"35=2|34=4|7=1|16=99999999999999999999", "34=5|35=|999999998=AA",
	} {
		f.Add(fix.Pipes(seed))
		f.Add(slices.Concat([]byte("8=FIX.4.4\x019=12\x01"), framed(seed), framed(seed)))
	}
	const limit = 4 << 10
	f.Fuzz(func(t *testing.T, stream []byte) {
		frames, _ := readAll(bytes.NewReader(stream), limit)
		if bytewise, _ := readAll(iotest.OneByteReader(bytes.NewReader(stream)), limit); !slices.Equal(frames, bytewise) {
			t.Fatalf("read whole it gives %q, and byte by byte %q", frames, bytewise)
		}
		for _, frame := range frames {
			head := frameShape.FindStringSubmatch(frame)
			if head == nil || len(frame) > limit || !bytes.Contains(stream, []byte(frame)) {
				t.Fatalf("not a frame of the stream: %q", frame)
			}
			length, _ := strconv.Atoi(head[1])
			end := len(head[0]) + length
			sum := 0
			for i := range end {
				sum += int(frame[i])
			}
			if frame[end-1:] != fmt.Sprintf("\x0110=%03d\x01", sum%256) {
				t.Fatalf("wrong BodyLength or CheckSum: %q", frame)
			}
		}
	})
}
