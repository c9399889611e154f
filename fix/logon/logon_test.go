package logon_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/config"
	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/fix/logon"
)

// The example key of Binance's FIX manual, which opens no account.
const binanceKey = `-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEIIJEYWtGBrhACmb9Dvy+qa8WEf0lQOl1s4CLIAB9m89u
-----END PRIVATE KEY-----`

const (
	krakenSecret = "aHVudGVyMg==" // base64 of hunter2
	bareLogon    = "35=A|34=1|49=EXAMPLE|52=20240627-11:17:25.223|56=SPOT|98=0|108=30"
)

// venue returns a venue whose secrets are in the environment. An empty one is not configured.
func venue(t *testing.T, version fix.Version, scheme, username, password, secret string) *config.Venue {
	v := &config.Venue{Name: "exch", BeginString: version, QuickFIX: map[string]config.Setting{"ResetOnLogon": "Y"}}
	v.Logon.Scheme = scheme
	v.Logon.Username = username
	if password != "" {
		v.Logon.PasswordEnv = "SLUICE_TEST_PASSWORD"
		t.Setenv(v.Logon.PasswordEnv, password)
	}
	if secret != "" {
		v.Logon.SecretEnv = "SLUICE_TEST_SECRET"
		t.Setenv(v.Logon.SecretEnv, secret)
	}
	return v
}

func sign(t *testing.T, v *config.Venue, custom logon.Signer) (string, error) {
	t.Helper()
	signer, err := logon.New(v, custom)
	if err != nil {
		return "", err
	}
	var m fix.Message
	if err := m.Parse(fix.Builder(nil).Frame(v.BeginString, fix.Pipes(bareLogon))); err != nil {
		t.Fatal(err)
	}
	fields, err := signer(&m)
	return strings.ReplaceAll(string(fields), "\x01", "|"), err
}

func wantFields(t *testing.T, v *config.Venue, custom logon.Signer, want string) {
	t.Helper()
	if got, err := sign(t, v, custom); got != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestCredentials(t *testing.T) {
	wantFields(t, venue(t, fix.FIX44, "", "", "", ""), nil, "")
	wantFields(t, venue(t, fix.FIX42, "", "", "", ""), nil, "")
	wantFields(t, venue(t, fix.FIXT11, "", "firm", "hunter2", ""), nil, "553=firm|554=hunter2|")

	v := venue(t, fix.FIX42, "", "", "hunter2", "")
	wantFields(t, v, nil, "95=7|96=hunter2|")
	v.Logon.PasswordTag = fix.Password
	v.Logon.Fields = map[string]string{"10001": "Y", "9406": "N", "1": "ACCT"}
	wantFields(t, v, nil, "554=hunter2|1=ACCT|9406=N|10001=Y|")
}

// The signature is the one that Binance's manual gives for this key and these fields.
func TestBinance(t *testing.T) {
	wantFields(t, venue(t, fix.FIX44, "binance", "key", "", binanceKey), nil,
		"553=key|25035=2|95=88|96=4MHXelVVcpkdwuLbl6n73HQUXUf1dse2PCgT1DYqW9w8AVZ1RACFGM+5UdlGPrQHrgtS3CvsRURC1oj73j8gCA==|")
}

// The signature comes from OpenSSL:
//
//	printf '35=A|34=1|49=EXAMPLE|56=SPOT|553=key|1719487045223' | tr '|' '\001' |
//		openssl dgst -sha256 -binary | openssl dgst -sha512 -hmac hunter2 -binary | base64
func TestKraken(t *testing.T) {
	wantFields(t, venue(t, fix.FIX44, "kraken", "key", "", krakenSecret), nil,
		"553=key|554=9onSsCisa+I0yxZ7gTaidRknMKv8RZhxxVP+XLs4xUp7+uj8QztYb4feS4PX+2sfDm08T/WwWq0Vu91KJrt8YQ==|5025=1719487045223|")
}

// The signature comes from OpenSSL:
//
//	printf '20240627-11:17:25.223A1keySPOTphrase' | openssl dgst -sha256 -hmac hunter2 -binary | base64
func TestCoinbasePrime(t *testing.T) {
	wantFields(t, venue(t, fix.FIX42, "coinbase-prime", "key", "phrase", "hunter2"), nil,
		"554=phrase|9407=key|95=44|96=LC0sYuDUzDqSCmyYPARz4WK5ttWmbeCJ+aaOwEJ0NXY=|")
}

func TestCustomSignerSeesTheWholeLogon(t *testing.T) {
	v := venue(t, fix.FIX44, "", "firm", "", "hunter2")
	v.Logon.Fields = map[string]string{"9001": "x"}
	wantFields(t, v, func(m *fix.Message) (fix.Builder, error) {
		if want := fix.Builder(nil).Frame(fix.FIX44, fix.Pipes(bareLogon+"|553=firm|9001=x")); string(m.Bytes()) != string(want) {
			t.Errorf("it saw %q", m.Bytes())
		}
		return fix.Builder(nil).String(9002, "signed"), nil
	}, "553=firm|9001=x|9002=signed|")

	locked := errors.New("the key store is locked")
	if _, err := sign(t, v, func(*fix.Message) (fix.Builder, error) { return nil, locked }); !errors.Is(err, locked) {
		t.Errorf("a failing signer gave %v", err)
	}
}

func TestMistakesAreFoundAtTheStart(t *testing.T) {
	refused := func(v *config.Venue, custom logon.Signer, want string) {
		t.Helper()
		_, err := logon.New(v, custom)
		if err == nil || !strings.HasPrefix(err.Error(), `venue "exch": logon.`) ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	refused(venue(t, fix.FIX44, "nasdaq", "key", "", "hunter2"), nil, `not one of ["binance" "coinbase-exchange" "coinbase-prime" "deribit" "kraken"]`)
	refused(venue(t, fix.FIX44, "", "key", "", "hunter2"), nil, "nothing would use the secret")
	refused(venue(t, fix.FIX44, "kraken", "", "", krakenSecret), nil, "needs the API key")
	refused(venue(t, fix.FIX44, "kraken", "key", "pw", krakenSecret), nil, "takes no password")
	refused(venue(t, fix.FIX44, "kraken", "key", "", "hunter2!"), nil, "in base64")
	refused(venue(t, fix.FIX44, "coinbase-prime", "key", "pw", "hunter2"), nil, `needs begin_string = "FIX.4.2"`)
	refused(venue(t, fix.FIX42, "coinbase-prime", "key", "", "hunter2"), nil, "needs the passphrase")
	refused(venue(t, fix.FIX44, "binance", "key", "", "hunter2"), nil, "Ed25519 private key")

	v := venue(t, fix.FIX44, "binance", "key", "", binanceKey)
	refused(v, func(*fix.Message) (fix.Builder, error) { return nil, nil }, "supplies its own signer")
	v.QuickFIX = nil
	refused(v, nil, "needs ResetOnLogon")
	v.Logon.Fields = map[string]string{"25035": "1"}
	refused(v, nil, "writes tag 25035 itself")
	v.Logon.SecretEnv = "SLUICE_TEST_UNSET"
	refused(v, nil, "secret_env: the environment variable SLUICE_TEST_UNSET is not set")
}
