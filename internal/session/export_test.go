package session

import (
	"maps"
	"reflect"
	"slices"
	"sync"
)

// ResendLock returns the lock that the engine holds across a resend. Later releases of the engine
// take it in SendToTarget too.
func (a *Acceptor) ResendLock() *sync.RWMutex {
	first := slices.Collect(maps.Values(a.sessions))[0][0]
	sessions := reflect.ValueOf(first.engine).Elem().FieldByName("sessions").MapRange()
	sessions.Next()
	return (*sync.RWMutex)(sessions.Value().Elem().FieldByName("resendMutex").Addr().UnsafePointer())
}
