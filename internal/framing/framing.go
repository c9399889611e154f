// Package framing is the envelope of a FIX message: BeginString(8) and BodyLength(9) before it,
// and CheckSum(10) after it. A message in its envelope is a frame, and without it is bare.
package framing

import (
	"bytes"
	"encoding/binary"
	"strconv"
)

const soh = '\x01'

// MaxSize is the size in bytes of the largest frame that Sluice accepts.
const MaxSize = 1 << 20

// TrailerSize is the length of the CheckSum(10) field that ends a frame.
const TrailerSize = len("10=000\x01")

// Append appends the frame of a bare message to b.
func Append(b []byte, beginString string, bare []byte) []byte {
	start := len(b)
	b = append(b, "8="...)
	b = append(b, beginString...)
	b = append(b, "\x019="...)
	b = strconv.AppendInt(b, int64(len(bare)), 10)
	b = append(b, soh)
	b = append(b, bare...)
	trailer := trailerOf(b[start:])
	return append(b, trailer[:]...)
}

// Cut takes a whole frame apart. It undoes Append.
func Cut(frame []byte) (beginString, bare []byte) {
	first, rest, _ := bytes.Cut(frame[:len(frame)-TrailerSize], []byte{soh})
	_, bare, _ = bytes.Cut(rest, []byte{soh})
	return first[len("8="):], bare
}

// Size returns the size that BodyLength(9) announces for the frame at the start of b, or 0 if b
// ends too soon to tell. It is not ok if no frame starts there. The separator is SOH, or the
// byte that a log writes in its place.
func Size(b []byte, separator byte) (size int, ok bool) {
	const (
		longestBeginString = len("8=FIX.5.0SP2")
		mostDigits         = 18 // cannot overflow
	)
	if !mayStartWith(b, "8=FIX") {
		return 0, false
	}
	end := bytes.IndexByte(b[:min(len(b), longestBeginString+1)], separator)
	if end < 0 {
		return 0, len(b) <= longestBeginString
	}
	if !mayStartWith(b[end+1:], "9=") {
		return 0, false
	}
	firstDigit := end + len("|9=")
	length := 0
	for i := firstDigit; i < len(b); i++ {
		switch {
		case b[i] == separator && length > 0:
			return i + 1 + length + TrailerSize, true
		case b[i]-'0' > 9 || i-firstDigit == mostDigits:
			return 0, false
		}
		length = length*10 + int(b[i]-'0')
	}
	return 0, true
}

// mayStartWith reports whether b starts with prefix, or could once more bytes have come.
func mayStartWith(b []byte, prefix string) bool {
	n := min(len(b), len(prefix))
	return string(b[:n]) == prefix[:n]
}

// CheckSumHolds reports whether frame ends with the right CheckSum(10).
func CheckSumHolds(frame []byte) bool {
	end := len(frame) - TrailerSize
	return end > 0 && frame[end-1] == soh && [TrailerSize]byte(frame[end:]) == trailerOf(frame[:end])
}

// SetCheckSum rewrites the CheckSum(10) of a frame whose bytes were changed. It leaves alone what
// does not end with that field.
func SetCheckSum(frame []byte) {
	end := len(frame) - TrailerSize
	if end > 0 && bytes.HasPrefix(frame[end-1:], []byte("\x0110=")) {
		trailer := trailerOf(frame[:end])
		copy(frame[end:], trailer[:])
	}
}

// trailerOf returns the CheckSum(10) field that follows the given bytes.
func trailerOf(raw []byte) [TrailerSize]byte {
	sum := sumOf(raw)
	return [...]byte{'1', '0', '=', '0' + sum/100, '0' + sum/10%10, '0' + sum%10, soh}
}

// sumOf adds up bytes, modulo 256. It takes eight at a time, into four sums that lie side by side in a word.
func sumOf(raw []byte) (sum byte) {
	const everyOther = 0x00ff00ff00ff00ff
	var sums uint64
	for ; len(raw) >= 8; raw = raw[8:] {
		word := binary.LittleEndian.Uint64(raw)
		sums = (sums + word&everyOther + word>>8&everyOther) & everyOther
	}
	for _, c := range raw {
		sum += c
	}
	return sum + byte(sums+sums>>16+sums>>32+sums>>48)
}
