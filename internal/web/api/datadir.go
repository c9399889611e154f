package api

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The files by which a client finds the server and proves that it may control it.
const (
	TokenFile    = "token"
	endpointFile = "http.json"
)

var tokenShape = regexp.MustCompile(`^[!-~]{16,256}$`)

// ReadToken returns the token, or "" if its file is empty.
func ReadToken(dir string) (string, error) {
	path := filepath.Join(dir, TokenFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.Trim(string(data), "\ufeff \t\r\n")
	if token != "" && !tokenShape.MatchString(token) {
		return "", fmt.Errorf("%s: a token is 16 to 256 ASCII characters without spaces; delete the file to have one made", path)
	}
	return token, nil
}

// EnsureToken makes a token if there is none. That of an earlier run stays, since a scraper may hold a copy.
func EnsureToken(dir string) (string, error) {
	token, err := ReadToken(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if token != "" {
		return token, os.Chmod(filepath.Join(dir, TokenFile), 0o600)
	}
	token = rand.Text()
	return token, writePrivate(dir, TokenFile, []byte(token+"\n"))
}

// Endpoint is how a program on the same machine reaches the server.
type Endpoint struct {
	URL string `json:"url"`
	// Certificate is the one being served, in DER. Clients pin it, because it need not name the
	// address in URL, and because its file may have been renewed since the server read it.
	Certificate []byte `json:"certificate,omitempty"`
}

// WriteEndpoint records where the server listens. secure is nil for plain HTTP.
func WriteEndpoint(dir string, addr net.TCPAddr, secure *tls.Config) error {
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	var e Endpoint
	location := url.URL{Scheme: "http", Host: addr.String()}
	if secure != nil {
		location.Scheme = "https"
		if len(secure.Certificates) > 0 {
			e.Certificate = secure.Certificates[0].Certificate[0]
		}
	}
	e.URL = location.String()
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return writePrivate(dir, endpointFile, append(data, '\n'))
}

// RemoveEndpoint records that the server has stopped.
func RemoveEndpoint(dir string) {
	_ = os.Remove(filepath.Join(dir, endpointFile)) // a file that stays names an address that does not answer
}

// ReadEndpoint returns what WriteEndpoint recorded.
func ReadEndpoint(dir string) (Endpoint, error) {
	var e Endpoint
	path := filepath.Join(dir, endpointFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return e, fmt.Errorf("no gateway with an http address is running in %s", dir)
	}
	if err != nil {
		return e, err
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return e, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

// writePrivate replaces a file in one step with one that only its owner can read.
func writePrivate(dir, name string, data []byte) error {
	f, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, name))
}
