package session

import (
	"net"
	"reflect"
	"sync"
	_ "unsafe" // for go:linkname

	"github.com/quickfixgo/quickfix"
)

// This file alone reaches past the engine's exported API. Check it when the engine's version changes.

// handleConnection runs one connection on an acceptor, as its own listener would. That listener would
// open a port on which any local user could feed the engine without bound, it gives up for good on
// its first error, and each order would pay for a second trip through the kernel.
//
//go:linkname handleConnection github.com/quickfixgo/quickfix.(*Acceptor).handleConnection
func handleConnection(*quickfix.Acceptor, net.Conn)

// drainInbox frees the engine's reader when the engine drops a connection. The reader hands over
// frames on a channel that the session then forgets, so with a frame in hand it would wait for ever,
// and a peer could strand another, with its buffers, on each reconnection.
//
// runner is the engine's Acceptor or Initiator. The caller is the session's goroutine, which alone
// writes the field.
func drainInbox(runner reflect.Value, id quickfix.SessionID) {
	field := sessionField(runner, id, "messageIn")
	if field.Kind() != reflect.Chan || field.IsNil() {
		return
	}
	inbox := reflect.New(field.Type()).Elem()
	inbox.Set(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem())
	go func() {
		for open := true; open; {
			_, open = inbox.Recv()
		}
	}()
}

// sendLock returns the lock under which the engine numbers a session's messages, or nil.
func sendLock(runner reflect.Value, id quickfix.SessionID) *sync.Mutex {
	field := sessionField(runner, id, "sendMutex")
	if !field.IsValid() || field.Type() != reflect.TypeFor[sync.Mutex]() {
		return nil
	}
	return (*sync.Mutex)(field.Addr().UnsafePointer())
}

// sessionField returns a private field of one of the engine's sessions. That is the zero Value if there is
// none, since a program may allow an untested engine.
func sessionField(runner reflect.Value, id quickfix.SessionID, name string) reflect.Value {
	sessions := runner.Elem().FieldByName("sessions")
	if sessions.Kind() != reflect.Map {
		return reflect.Value{}
	}
	session := sessions.MapIndex(reflect.ValueOf(id))
	if !session.IsValid() {
		id.Qualifier = "" // as an Acceptor knows it
		session = sessions.MapIndex(reflect.ValueOf(id))
	}
	if session.Kind() != reflect.Pointer {
		return reflect.Value{}
	}
	return session.Elem().FieldByName(name)
}
