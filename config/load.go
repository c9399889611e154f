package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/sluice/sluice/internal/textfile"
)

const maxKeys = 20_000 // the decoder's time grows with the square of the unknown ones

// Load reads and validates a configuration file, and makes its paths absolute. It reads no secret.
// Each line of an error names the file, the line, the key and the cause.
func Load(path string) (*Config, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	file := indexSource(path, text)
	if len(file.entries) > maxKeys {
		return nil, fmt.Errorf("%s has more than %d keys", path, maxKeys)
	}
	c := new(Config)
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(c); err != nil {
		return nil, file.explain(err)
	}
	if err := c.validate(file); err != nil {
		return nil, err
	}
	if c.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	c.DataDir = cmp.Or(c.DataDir, "data")
	for _, name := range c.paths() {
		if *name != "" && !filepath.IsAbs(*name) {
			*name = filepath.Join(filepath.Dir(c.Path), *name)
		}
	}
	return c, nil
}

// paths returns every key that names a file or a directory.
func (c *Config) paths() []*string {
	paths := []*string{&c.DataDir, &c.RedisAuth.PasswordFile}
	tables := []*TLS{c.RedisTLS, c.Listen.TLS}
	for i := range c.Venues {
		v := &c.Venues[i]
		paths = append(paths, &v.Logon.PasswordFile, &v.Logon.SecretFile)
		tables = append(tables, v.TLS)
	}
	for i := range c.Strategies {
		paths = append(paths, &c.Strategies[i].PasswordFile)
	}
	for _, t := range tables {
		if t != nil {
			paths = append(paths, &t.CertFile, &t.KeyFile, &t.CAFile)
		}
	}
	return paths
}

// explain restates the decoder's error in the file's terms. It never quotes a line, which might
// hold a password.
func (s *source) explain(err error) error {
	var (
		unknown *toml.StrictMissingError
		decode  *toml.DecodeError
		value   *valueError
	)
	switch {
	case errors.As(err, &unknown):
		var errs []error
		for _, e := range unknown.Errors[:min(len(unknown.Errors), maxErrors)] {
			line, _ := e.Position()
			errs = append(errs, s.errorAt(line, unknownKey(e.Key())))
		}
		return errors.Join(errs...)
	case errors.As(err, &decode):
		line, column := decode.Position()
		cause := wrongType(strings.TrimPrefix(decode.Error(), "toml: "))
		if r := s.runeAt(line, column); r >= utf8.RuneSelf { // pasted from a page or a word processor
			cause = fmt.Sprintf("%#U is not TOML: use UTF-8, with plain spaces and quotes", r)
		}
		if key := decode.Key(); len(key) > 0 {
			cause = strings.Join(key, ".") + ": " + cause
		}
		return s.errorAt(line, cause)
	case errors.As(err, &value): // the decoder gives no position for an unquoted value
		e := s.firstUnquoted(value.text)
		return s.errorAt(e.line, e.spelling+": "+value.Error())
	default:
		return s.errorAt(0, err.Error())
	}
}

func unknownKey(key toml.Key) string {
	text := fmt.Sprintf("unknown key %.100q", strings.Join(key, "."))
	if last := strings.ToLower(key[len(key)-1]); last == "password" || last == "secret" {
		return fmt.Sprintf("%s: secrets stay out of this file; use %s_env or %[2]s_file", text, last)
	}
	return text
}

// wrongType replaces the Go type that ends a decoder's message with what to write. Other messages
// pass unchanged.
func wrongType(message string) string {
	if !strings.HasPrefix(message, "cannot decode TOML") {
		return message
	}
	switch goType := strings.TrimPrefix(message[strings.LastIndexByte(message, ' ')+1:], "*"); goType {
	case "int", "fix.Tag":
		return "must be a whole number, without quotes"
	case "bool":
		return "must be true or false, without quotes"
	case "string", "fix.Type", "fix.Version", "config.Sync", "config.Anchor", "config.By", "config.OnLimit", "config.StaleReplace", "config.Setting":
		return "must be text in quotes"
	case "config.Percent":
		return "must be " + wantPercent
	case "config.Rejects":
		return "must be " + wantRejects
	case "config.Duration":
		return "must be " + wantDuration
	case "config.Rate":
		return "must be " + wantRate
	case "config.Decimal":
		return "must be a number"
	case "config.Limit", "[]config.Limit":
		return `must be a list such as [{ max = 50, per = "1s" }]`
	default:
		if strings.HasPrefix(goType, "[]") {
			return "must be a list in [ ]"
		}
		return "must be a table"
	}
}
