package config

import (
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed sample.toml
var sample string

// samples holds the [[venue]] table for each built-in profile of a real venue.
//
//go:embed samples/*.toml
var samples embed.FS

// WriteSample writes a commented configuration, and beside it a random password for its strategy,
// whose path it returns. It overwrites neither: a password that is already there stays in use.
func WriteSample(path string) (passwordFile string, err error) { return writeSample(path, sample, nil) }

// WriteProfileSample is WriteSample for the venue of a built-in profile, with that venue's limits. It also
// writes the API secret and, if there is one, the passphrase, unless their files are there already.
func WriteProfileSample(path, name, secret, passphrase string) (passwordFile string, err error) {
	venue, err := samples.ReadFile("samples/" + name + ".toml")
	if err != nil {
		return "", fmt.Errorf("there is no sample for profile %q", name)
	}
	head, rest, _ := strings.Cut(sample, "\n[[venue]]\n")
	_, tail, _ := strings.Cut(rest, "\n# One [[strategy]]")
	head = strings.Replace(head, "`sluice sim`", "`sluice sim --profile "+name+"`", 1)
	tail = strings.Replace(tail, `"exch"`, string(regexp.MustCompile(`".*"`).Find(venue)), 1)
	text := head + "\n" + string(venue) + "\n# One [[strategy]]" + tail
	return writeSample(path, text, map[string]string{"venue.secret": secret, "venue.passphrase": passphrase})
}

func writeSample(path, text string, secrets map[string]string) (passwordFile string, err error) {
	if err := create(path, text); err != nil {
		return "", err
	}
	for name, secret := range secrets {
		if err := keepOrCreate(filepath.Join(filepath.Dir(path), name), secret); err != nil {
			return "", err
		}
	}
	passwordFile = filepath.Join(filepath.Dir(path), "alpha.password")
	return passwordFile, keepOrCreate(passwordFile, rand.Text())
}

func keepOrCreate(path, secret string) error {
	if secret == "" {
		return nil
	}
	if err := create(path, strings.TrimSpace(secret)+"\n"); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func create(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
