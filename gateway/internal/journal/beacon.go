package journal

import (
	"crypto/sha256"
	"fmt"
	"net"
)

// A running journal binds a local socket, its beacon, that is named after its origin. A copy holds that
// origin, so it can find its original wherever the directory has been moved. Nothing is ever sent.

func (o origin) beacon() *net.UnixAddr {
	sum := sha256.Sum256([]byte(o.journal + o.stamp))
	return &net.UnixAddr{Net: "unixgram", Name: fmt.Sprintf("%ssluice-%x", beaconPrefix, sum[:16])}
}

// lightBeacon returns what puts it out. A failure must not keep a gateway from starting: copies then look
// for it at its path alone.
func (o origin) lightBeacon() (putOut func()) {
	address := o.beacon()
	unlinkSocket(address.Name) // a kill may have left it
	socket, err := net.ListenUnixgram(address.Net, address)
	if err != nil {
		return func() {}
	}
	return func() {
		if socket.Close() == nil {
			unlinkSocket(address.Name)
		}
	}
}

// isLit reports whether the journal is running on this machine, even if its process is frozen.
func (o origin) isLit() bool {
	address := o.beacon()
	socket, err := net.DialUnix(address.Net, nil, address)
	if err == nil {
		_ = socket.Close()
	}
	return err == nil
}
