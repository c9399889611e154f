package config

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed sample.toml
var sample string

// WriteSample writes a commented configuration, and beside it a random password for its strategy,
// whose path it returns. It overwrites neither: a password that is already there stays in use.
func WriteSample(path string) (passwordFile string, err error) {
	if err := create(path, sample); err != nil {
		return "", err
	}
	passwordFile = filepath.Join(filepath.Dir(path), "alpha.password")
	if err := create(passwordFile, rand.Text()+"\n"); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return passwordFile, nil
}

func create(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
