package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sluice/sluice/fix"
	"github.com/sluice/sluice/internal/textfile"
)

// CheckSecrets reads the TLS files and the passwords of the strategies and of Redis, and lists
// every one that is unusable. Package logon reads those of the venues.
func (c *Config) CheckSecrets() error {
	var faults []error
	note := func(prefix string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("%s%w", prefix, err))
		}
	}
	_, err := c.RedisAuth.Password()
	note("redis_auth.", err)
	_, err = c.RedisTLS.Client()
	note("redis_tls.", err)
	_, err = c.Listen.TLS.Server()
	note("listen.tls.", err)
	for _, v := range c.Venues {
		_, err = v.TLS.Client()
		note(fmt.Sprintf("venue %q: tls.", v.Name), err)
	}
	for _, s := range c.Strategies {
		if !s.Embedded {
			_, err = s.Password()
			note("", err)
		}
	}
	return errors.Join(faults...)
}

// Password reads the password that the strategy must log on with, which is "" if it has no_password.
func (s *Strategy) Password() (string, error) {
	password, err := Login{PasswordEnv: s.PasswordEnv, PasswordFile: s.PasswordFile}.Password()
	switch {
	case err != nil:
		return "", fmt.Errorf("strategy %q: %w", s.Name, err)
	case password == "" && !s.NoPassword:
		return "", fmt.Errorf("strategy %q has no password_env or password_file", s.Name)
	default:
		return password, nil
	}
}

// Password reads the password, which is "" if none is configured.
func (l Login) Password() (string, error) {
	return readSecret("password", l.PasswordEnv, l.PasswordFile)
}

// Secret reads the key that signs the Logon, which is "" if none is configured.
func (l *Logon) Secret() (string, error) { return readSecret("secret", l.SecretEnv, l.SecretFile) }

func readSecret(kind, env, file string) (string, error) {
	var value, origin string
	switch {
	case env != "":
		origin = fmt.Sprintf("%s_env: the environment variable %s", kind, env)
		var set bool
		if value, set = os.LookupEnv(env); !set {
			return "", fmt.Errorf("%s is not set", origin)
		}
	case file != "":
		origin = fmt.Sprintf("%s_file: %s", kind, file)
		text, err := textfile.Read(file)
		if err != nil {
			return "", fmt.Errorf("%s_file: %w", kind, err)
		}
		value = strings.TrimRight(string(text), "\r\n")
	default:
		return "", nil
	}
	switch {
	case value == "":
		return "", fmt.Errorf("%s is empty", origin)
	case strings.ContainsRune(value, fix.SOH):
		return "", fmt.Errorf("%s holds the byte SOH, which ends a FIX field", origin)
	default:
		return value, nil
	}
}
