package logon

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"strconv"
	"sync/atomic"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
)

// The venues' own tags.
const (
	binanceMessageHandling fix.Tag = 25035
	coinbaseAccessKey      fix.Tag = 9407
	krakenNonce            fix.Tag = 5025
)

// scheme is one venue's way of signing. docs/venues.md names the source of each.
type scheme struct {
	version    fix.Version
	passphrase bool    // it takes a password besides the secret
	tag        fix.Tag // a field of its own that it fills in
	start      func(v *config.Venue, c credentials) (fields fix.Builder, sign Signer, err error)
}

var schemes = map[string]scheme{
	"binance":           {version: fix.FIX44, tag: binanceMessageHandling, start: binance},
	"coinbase-exchange": {version: fix.FIXT11, passphrase: true, start: coinbaseExchange},
	"deribit":           {version: fix.FIX44, start: deribit},
	"coinbase-prime":    {version: fix.FIX42, passphrase: true, tag: coinbaseAccessKey, start: coinbasePrime},
	"kraken":            {version: fix.FIX44, tag: krakenNonce, start: kraken},
}

func (s scheme) prepare(name string, v *config.Venue, c credentials) (fix.Builder, Signer, error) {
	var fault string
	switch {
	case v.BeginString != s.version:
		fault = fmt.Sprintf("needs begin_string = %q", s.version)
	case c.username == "":
		fault = "needs the API key in username"
	case c.secret == "":
		fault = "needs the API secret in secret_env or secret_file"
	case s.passphrase && c.password == "":
		fault = "needs the passphrase in password_env or password_file"
	case !s.passphrase && c.password != "":
		fault = "takes no password"
	case v.Logon.PasswordTag != 0:
		fault = "takes no password_tag"
	case v.Logon.Fields[strconv.Itoa(int(s.tag))] != "":
		fault = fmt.Sprintf("writes tag %d itself: take it out of fields", s.tag)
	default:
		return s.start(v, c)
	}
	return nil, nil, fmt.Errorf("scheme: %q %s", name, fault)
}

func binance(v *config.Venue, c credentials) (fix.Builder, Signer, error) {
	if v.QuickFIX["ResetOnLogon"] != "Y" {
		return nil, nil, errors.New(`scheme: "binance" needs ResetOnLogon = true in [venue.quickfix]`)
	}
	key, ok := parseEd25519(c.secret)
	if !ok {
		return nil, nil, errors.New(`scheme: "binance" needs an unencrypted Ed25519 private key, in PEM form, as its secret`)
	}
	// A reply proves the arrival of all earlier messages only if the venue keeps their order.
	const sequential = 2
	fields := fix.Builder(nil).String(fix.Username, c.username).Int(binanceMessageHandling, sequential)
	return fields, func(logon *fix.Message) (fix.Builder, error) {
		payload := join(logon, string(fix.SOH), fix.MsgType, fix.SenderCompID, fix.TargetCompID, fix.MsgSeqNum, fix.SendingTime)
		return appendRawData(nil, base64.StdEncoding.EncodeToString(ed25519.Sign(key, payload))), nil
	}, nil
}

func parseEd25519(text string) (key ed25519.PrivateKey, ok bool) {
	if block, _ := pem.Decode([]byte(text)); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		key, ok = parsed.(ed25519.PrivateKey)
	}
	return key, ok
}

func coinbaseExchange(v *config.Venue, c credentials) (fix.Builder, Signer, error) {
	key, err := base64.StdEncoding.DecodeString(c.secret)
	switch precision := v.QuickFIX["TimeStampPrecision"]; {
	case err != nil:
		return nil, nil, errors.New(`scheme: "coinbase-exchange" needs its secret in base64, as the venue issues it`)
	case c.username != v.SenderCompID:
		return nil, nil, errors.New(`scheme: "coinbase-exchange" needs the API key both in username and in the venue's sender_comp_id`)
	case precision != "" && precision != "MILLIS":
		return nil, nil, errors.New(`scheme: "coinbase-exchange" signs milliseconds: take TimeStampPrecision out of [venue.quickfix]`)
	}
	fields := fix.Builder(nil).String(fix.Username, c.username).String(fix.Password, c.password)
	return fields, func(logon *fix.Message) (fix.Builder, error) {
		payload := join(logon, string(fix.SOH), fix.SendingTime, fix.MsgType, fix.MsgSeqNum, fix.SenderCompID, fix.TargetCompID, fix.Password)
		return appendRawData(nil, mac(sha256.New, key, payload)), nil
	}, nil
}

func deribit(_ *config.Venue, c credentials) (fix.Builder, Signer, error) {
	var last atomic.Int64 // each timestamp must be above the one before
	return fix.Builder(nil).String(fix.Username, c.username), func(logon *fix.Message) (fix.Builder, error) {
		sent, err := fix.ParseTime(logon.Get(fix.SendingTime))
		if err != nil {
			return nil, fmt.Errorf("the timestamp comes from SendingTime(52): %w", err)
		}
		stamp := max(sent.UnixMilli(), last.Load()+1)
		last.Store(stamp)
		nonce := make([]byte, 32)
		_, _ = rand.Read(nonce) // it never fails
		raw := strconv.FormatInt(stamp, 10) + "." + base64.StdEncoding.EncodeToString(nonce)
		digest := sha256.Sum256([]byte(raw + c.secret))
		return appendRawData(nil, raw).String(fix.Password, base64.StdEncoding.EncodeToString(digest[:])), nil
	}, nil
}

func coinbasePrime(_ *config.Venue, c credentials) (fix.Builder, Signer, error) {
	fields := fix.Builder(nil).String(fix.Password, c.password).String(coinbaseAccessKey, c.username)
	return fields, func(logon *fix.Message) (fix.Builder, error) {
		payload := join(logon, "", fix.SendingTime, fix.MsgType, fix.MsgSeqNum, coinbaseAccessKey, fix.TargetCompID, fix.Password)
		return appendRawData(nil, mac(sha256.New, []byte(c.secret), payload)), nil
	}, nil
}

func kraken(_ *config.Venue, c credentials) (fix.Builder, Signer, error) {
	key, err := base64.StdEncoding.DecodeString(c.secret)
	if err != nil {
		return nil, nil, errors.New(`scheme: "kraken" needs its secret in base64, as the venue issues it`)
	}
	return fix.Builder(nil).String(fix.Username, c.username), func(logon *fix.Message) (fix.Builder, error) {
		sent, err := fix.ParseTime(logon.Get(fix.SendingTime))
		if err != nil {
			return nil, fmt.Errorf("the nonce comes from SendingTime(52): %w", err)
		}
		var input fix.Builder
		for _, tag := range []fix.Tag{fix.MsgType, fix.MsgSeqNum, fix.SenderCompID, fix.TargetCompID, fix.Username} {
			input = input.Bytes(tag, logon.Get(tag))
		}
		nonce := strconv.FormatInt(sent.UnixMilli(), 10)
		digest := sha256.Sum256(append(input, nonce...))
		return fix.Builder(nil).String(fix.Password, mac(sha512.New, key, digest[:])).String(krakenNonce, nonce), nil
	}, nil
}

// join returns the values of some fields with a separator between them.
func join(m *fix.Message, separator string, tags ...fix.Tag) []byte {
	values := make([][]byte, len(tags))
	for i, tag := range tags {
		values[i] = m.Get(tag)
	}
	return bytes.Join(values, []byte(separator))
}

// mac returns an HMAC in base64.
func mac(newHash func() hash.Hash, key, payload []byte) string {
	h := hmac.New(newHash, key)
	h.Write(payload)
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}
