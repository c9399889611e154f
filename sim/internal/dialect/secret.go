package dialect

import (
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"hash"
)

// Sample are credentials for venues that sign with a shared secret. They protect nothing: the
// secret is "sim-secret" in base64.
var Sample = Credentials{Key: "sim-key", Secret: "c2ltLXNlY3JldA==", Passphrase: "sim-passphrase"}

// CheckBase64 is the CheckSecret of venues that issue their secrets in base64.
func CheckBase64(secret string) error {
	if _, err := base64.StdEncoding.DecodeString(secret); err != nil {
		return errors.New("the secret is not in base64")
	}
	return nil
}

// Decoded returns the bytes of a secret that has passed CheckBase64.
func Decoded(secret string) []byte {
	raw, _ := base64.StdEncoding.DecodeString(secret)
	return raw
}

// Signed reports whether signature is the HMAC of text, in base64.
func Signed(signature []byte, algorithm func() hash.Hash, key, text []byte) bool {
	mac := hmac.New(algorithm, key)
	mac.Write(text)
	return hmac.Equal(signature, base64.StdEncoding.AppendEncode(nil, mac.Sum(nil)))
}
