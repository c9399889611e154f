package profile

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// Standard names the profile of a venue that follows the FIX specification.
const Standard = "standard"

//go:embed venues/*.toml
var files embed.FS

// Names returns the names of the built-in profiles.
func Names() (names []string) {
	entries, _ := files.ReadDir("venues") // it is embedded
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".toml"))
	}
	return names
}

var builtIn = sync.OnceValue(func() map[string]*Profile {
	all := map[string]*Profile{}
	for _, name := range Names() {
		all[name] = fresh(name)
	}
	return all
})

// BuiltIn returns the built-in profile with a name, or nil.
func BuiltIn(name string) *Profile { return builtIn()[name] }

// OfScheme returns the profile that a logon scheme implies, which is the standard one if it implies no other.
func OfScheme(scheme string) *Profile {
	for _, p := range builtIn() {
		if scheme != "" && p.Session.Scheme == scheme {
			return p
		}
	}
	return BuiltIn(Standard)
}

// IsPath reports whether the key profile names a file rather than a built-in profile.
func IsPath(name string) bool { return strings.ContainsAny(name, `./\`) }

// fresh returns a built-in profile that shares nothing with another.
func fresh(name string) *Profile {
	p := new(Profile)
	for _, layer := range []string{Standard, name} {
		text, _ := files.ReadFile("venues/" + layer + ".toml")
		if err := p.decode(text); err != nil {
			panic("profile " + layer + ":" + err.Error())
		}
	}
	p.Name = name
	return p
}

// Parse reads the text of a user's own profile, and the dictionary that it names, with read.
func Parse(path string, read func(path string) ([]byte, error)) (*Profile, error) {
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	own := new(Profile)
	if err := own.decode(text); err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	base := cmp.Or(own.BasedOn, Standard)
	if !slices.Contains(Names(), base) {
		return nil, fmt.Errorf("%s: based_on: %.40q is not one of %q", path, base, Names())
	}
	p := fresh(base)
	p.Name = path
	var derived error
	if name := own.Dictionary; name != "" {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		derived = p.takeDictionary(name, own)
	}
	if err := cmp.Or(derived, p.decode(text), p.check()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// decode lays a file's keys over p. Its errors start with the number of the line.
func (p *Profile) decode(text []byte) error {
	var (
		unknown *toml.StrictMissingError
		decode  *toml.DecodeError
	)
	switch err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(p); {
	case errors.As(err, &unknown):
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%d: unknown key %.100q", line, strings.Join(unknown.Errors[0].Key(), "."))
	case errors.As(err, &decode):
		line, _ := decode.Position()
		return fmt.Errorf("%d: %s", line, strings.TrimPrefix(decode.Error(), "toml: "))
	default:
		return err
	}
}
