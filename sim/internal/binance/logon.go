package binance

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"time"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/sim/internal/dialect"
)

// sampleKey is the Ed25519 private key whose seed is all zeros, in PEM. It protects nothing.
var sampleKey = string(pem.EncodeToMemory(&pem.Block{
	Type:  "PRIVATE KEY",
	Bytes: append([]byte(pkcs8Prefix), make([]byte, ed25519.SeedSize)...),
}))

// pkcs8Prefix comes before the seed in every Ed25519 private key (RFC 8410). Deriving the key
// instead would slow down the start of every command.
const pkcs8Prefix = "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20"

// publicKey reads either half of an Ed25519 key pair in PEM, or returns nil.
func publicKey(secret string) ed25519.PublicKey {
	block, _ := pem.Decode([]byte(secret))
	if block == nil {
		return nil
	}
	key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	if private, ok := key.(ed25519.PrivateKey); ok {
		return private.Public().(ed25519.PublicKey)
	}
	key, _ = x509.ParsePKIXPublicKey(block.Bytes)
	public, _ := key.(ed25519.PublicKey)
	return public
}

func checkSecret(secret string) error {
	if publicKey(secret) == nil {
		return errors.New("the secret is not an Ed25519 public or private key in PEM")
	}
	return nil
}

func (s *session) Logon(m *fix.Message) dialect.Admission {
	reject := fix.Builder{}.Start(fix.Reject).Bytes(fix.RefSeqNum, m.Get(fix.MsgSeqNum)).String(fix.RefMsgType, string(fix.Logon))
	refuse := func(reason dialect.Reason, err *apiError) dialect.Admission {
		return dialect.Admission{Refusal: err.append(reject.Int(fix.SessionRejectReason, int(reason)))}
	}
	if !s.account.attempts.Admit(1, s.Now()) {
		s.Breaches++
		return refuse(otherReason, errAttempts)
	}
	if _, fault := grammar.Check(m); fault != nil {
		return dialect.Admission{Refusal: appendFault(reject, fault)}
	}
	if err := s.checkTime(m); err != nil {
		return refuse(dialect.BadSendingTime, err)
	}
	const signatureProblem, maxConnections = 8, 10
	heartbeat, _ := m.Int(fix.HeartBtInt)
	switch {
	case heartbeat < 5 || heartbeat > 60:
		return dialect.Admission{Refusal: appendFault(reject, &dialect.Fault{Tag: fix.HeartBtInt, Reason: dialect.BadValue})}
	case !m.Is(fix.ResetSeqNumFlag, "Y"):
		return refuse(dialect.BadValue, errNoReset)
	case !m.Is(fix.MsgSeqNum, "1"):
		return refuse(dialect.BadValue, errFirstSeqNum)
	case !m.Is(fix.Username, s.Credentials.Key):
		return refuse(otherReason, errAPIKey)
	case !s.signed(m):
		return refuse(signatureProblem, errSignature)
	case s.LoggedOn || s.Now() < s.heldUntil:
		return refuse(otherReason, errCompIDInUse)
	case s.account.connections() == maxConnections:
		return refuse(otherReason, errConnections)
	}
	s.heartbeat = time.Duration(heartbeat) * time.Second
	s.onlyAcks = m.Is(responseMode, "2")
	s.messages.Take(1, s.Now())
	return dialect.Admission{Reset: true, Fields: fix.Builder{}.String(serverUUID, dialect.UUID(1))}
}

func (s *session) signed(m *fix.Message) bool {
	var values [][]byte
	for _, tag := range []fix.Tag{fix.MsgType, fix.SenderCompID, fix.TargetCompID, fix.MsgSeqNum, fix.SendingTime} {
		values = append(values, m.Get(tag))
	}
	signature, err := base64.StdEncoding.DecodeString(string(m.Get(fix.RawData)))
	return err == nil && ed25519.Verify(publicKey(s.Credentials.Secret), bytes.Join(values, []byte{fix.SOH}), signature)
}

// checkTime holds SendingTime against RecvWindow. A bare message has no SendingTime, and passes.
func (s *session) checkTime(m *fix.Message) *apiError {
	sent, err := fix.ParseTime(m.Get(fix.SendingTime))
	if err != nil {
		return nil
	}
	allowed := 5 * time.Second
	if text := m.Get(recvWindow); text != nil {
		allowed, err = time.ParseDuration(string(text) + "ms")
	}
	switch age := s.Time().Sub(sent); {
	case err != nil || allowed > time.Minute:
		return &apiError{-1102, "'RecvWindow' contains unexpected value. Cannot be greater than 60000."}
	case age <= -time.Second:
		return errTooEarly
	case age > allowed:
		return errTooOld
	}
	return nil
}

func (a *account) connections() (n int) {
	for _, s := range a.sessions {
		if s.LoggedOn {
			n++
		}
	}
	return n
}
