package session

import (
	"encoding/base64"

	"github.com/sluice/sluice/fix"
)

// sealTag carries a stored message through the engine's resend in base64. The engine would corrupt
// its repeating groups, and give up on the whole resend at a data field that holds SOH.
const sealTag fix.Tag = 999_999_998

func seal(b fix.Builder, message []byte) fix.Builder {
	return b.String(sealTag, base64.RawStdEncoding.EncodeToString(message))
}

func unseal(value []byte) []byte {
	message, _ := base64.RawStdEncoding.AppendDecode(nil, value) // only seal writes this tag
	return message
}
