// Package logon makes what a venue wants on a Logon message: credentials, extra fields and
// signatures.
package logon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/framing"
)

// Signer gets a finished Logon, with its MsgSeqNum(34), SendingTime(52), CompIDs and configured
// fields, and returns fields to append. It must not keep the message. An error ends that connection.
type Signer func(logon *fix.Message) (fix.Builder, error)

// New reads a validated venue's secrets, and returns the Signer that adds its credentials, its
// extra fields, and then the signature of its scheme or of custom, which may be nil.
func New(v *config.Venue, custom Signer) (Signer, error) {
	fields, sign, err := prepare(v, custom)
	if err != nil {
		return nil, fmt.Errorf("venue %q: logon.%w", v.Name, err)
	}
	version := v.BeginString
	return func(logon *fix.Message) (fix.Builder, error) {
		if sign == nil {
			return slices.Clone(fields), nil
		}
		_, bare := framing.Cut(logon.Bytes())
		var whole fix.Message
		if err := whole.Parse(fix.Builder(nil).Frame(version, slices.Concat(bare, fields))); err != nil {
			return nil, err
		}
		signature, err := sign(&whole)
		if err != nil {
			return nil, err
		}
		return slices.Concat(fields, signature), nil
	}, nil
}

// credentials is what a scheme works from.
type credentials struct{ username, password, secret string }

// prepare returns the fields that are the same on every Logon, and what signs it, if anything does.
// Its errors start with a key of the logon table.
func prepare(v *config.Venue, custom Signer) (fields fix.Builder, sign Signer, err error) {
	c := credentials{username: v.Logon.Username}
	if c.password, err = v.Logon.Password(); err != nil {
		return nil, nil, err
	}
	if c.secret, err = v.Logon.Secret(); err != nil {
		return nil, nil, err
	}
	name := v.Logon.Scheme
	if name == "" && custom == nil {
		name = v.Dialect().Session.Scheme
	}
	switch scheme, known := schemes[name]; {
	case name == "" && c.secret != "" && custom == nil:
		err = errors.New("scheme: is missing, so nothing would use the secret")
	case name == "":
		fields = plain(v, c)
		sign = custom
	case !known:
		err = fmt.Errorf("scheme: %q is not one of %q", name, slices.Sorted(maps.Keys(schemes)))
	case custom != nil:
		err = errors.New("scheme: must be left out when the program supplies its own signer")
	default:
		fields, sign, err = scheme.prepare(name, v, c)
	}
	if err != nil {
		return nil, nil, err
	}
	return appendExtra(fields, v.Logon.Fields), sign, nil
}

func plain(v *config.Venue, c credentials) fix.Builder {
	fields := fix.Builder(nil).String(fix.Username, c.username)
	usual := fix.Password
	if v.BeginString == fix.FIX42 {
		usual = fix.RawData // FIX 4.2 has no Password field
	}
	if tag := cmp.Or(v.Logon.PasswordTag, usual); tag != fix.RawData || c.password == "" {
		return fields.String(tag, c.password)
	}
	return appendRawData(fields, c.password)
}

func appendRawData(b fix.Builder, value string) fix.Builder {
	return b.Int(fix.RawDataLength, len(value)).String(fix.RawData, value)
}

// appendExtra adds the configured fields in order of their tags.
func appendExtra(b fix.Builder, extra map[string]string) fix.Builder {
	byTag := map[fix.Tag]string{}
	for key, value := range extra {
		n, _ := strconv.Atoi(key) // validated
		byTag[fix.Tag(n)] = value
	}
	for _, tag := range slices.Sorted(maps.Keys(byTag)) {
		b = b.String(tag, byTag[tag])
	}
	return b
}
