//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// epoch keeps times short enough for a FIX integer.
const epoch = 56 * 365 * 24 * time.Hour

// now reads the clock that the kernel stamps packets with, and that processes share.
func now() time.Duration { return time.Duration(time.Now().UnixNano()) - epoch }

// socket is a connection that knows when what it last read had arrived.
type socket interface {
	io.ReadWriteCloser
	arrivedAt() time.Duration
}

// polledSocket is an ordinary connection, for loads of many of them.
type polledSocket struct{ net.Conn }

func (polledSocket) arrivedAt() time.Duration { return now() }

// stampedSocket blocks a thread, and has the kernel stamp each arrival. So neither Go's scheduler nor
// the waking of the reader is in a measurement.
type stampedSocket struct {
	*os.File
	fd      int
	control []byte
	stamp   unix.Timespec
}

// newSocket takes over conn.
func newSocket(conn net.Conn, stamped bool) (socket, error) {
	if !stamped {
		return polledSocket{conn}, conn.SetDeadline(time.Now().Add(10 * patience))
	}
	defer conn.Close()
	file, err := conn.(*net.TCPConn).File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0) // this copy is unknown to Go's poller
	if err != nil {
		return nil, err
	}
	timeout := unix.NsecToTimeval(int64(patience))
	err = errors.Join(
		unix.SetNonblock(fd, false),
		unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
	)
	s := &stampedSocket{File: os.NewFile(uintptr(fd), "socket"), fd: fd}
	s.control = make([]byte, unix.CmsgSpace(binary.Size(s.stamp)))
	return s, err
}

func (s *stampedSocket) Read(p []byte) (int, error) {
	n, controlSize, _, _, err := unix.Recvmsg(s.fd, p, s.control, 0)
	switch {
	case errors.Is(err, unix.EINTR):
		return s.Read(p)
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	case controlSize == 0: // it came before stamping was switched on
		s.stamp = unix.NsecToTimespec(time.Now().UnixNano())
		return n, nil
	}
	_, err = binary.Decode(s.control[unix.CmsgLen(0):], binary.NativeEndian, &s.stamp)
	return n, err
}

func (s *stampedSocket) arrivedAt() time.Duration { return time.Duration(s.stamp.Nano()) - epoch }
