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

	"golang.org/x/sys/unix"
)

// The files by which a client finds the server and proves that it may control it.
const (
	TokenFile    = "token"
	endpointFile = "http.json"
	// idleFile is the endpoint's file while no server runs. It keeps its disk block, so that a gateway
	// can start on a full disk.
	idleFile = "http.idle"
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
	// File is the device and inode that the server wrote this to. A copy of the file has others.
	File string `json:"file,omitempty"`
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

	RemoveEndpoint(dir) // a killed gateway has left its own
	f, err := os.OpenFile(filepath.Join(dir, idleFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	e.File = identity(f)
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	n, err := f.Write(append(data, '\n'))
	if err := errors.Join(err, f.Truncate(int64(n)), f.Chmod(0o600), f.Sync()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, endpointFile))
}

func identity(f *os.File) string {
	var stat unix.Stat_t
	_ = unix.Fstat(int(f.Fd()), &stat) // the file is open
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

// RemoveEndpoint records that the server has stopped.
func RemoveEndpoint(dir string) {
	// A file that stays names an address that does not answer.
	_ = os.Rename(filepath.Join(dir, endpointFile), filepath.Join(dir, idleFile))
}

// ReadEndpoint returns what WriteEndpoint recorded. It refuses a copy of the directory, whose address
// and token would reach the original.
func ReadEndpoint(dir string) (Endpoint, error) {
	var e Endpoint
	f, err := os.Open(filepath.Join(dir, endpointFile))
	if errors.Is(err, fs.ErrNotExist) {
		return e, fmt.Errorf("no gateway with an http address is running in %s", dir)
	}
	if err != nil {
		return e, err
	}
	defer f.Close()
	if err := json.NewDecoder(f).Decode(&e); err != nil {
		return e, fmt.Errorf("%s: %w", f.Name(), err)
	}
	if e.File != "" && e.File != identity(f) {
		return Endpoint{}, fmt.Errorf("no gateway is running in %s, which is a copy of another gateway's data_dir", dir)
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
