package session

import (
	"reflect"
	"sync"
)

// ResendLock returns the lock that the engine holds across a resend. Later releases of the engine
// take it in SendToTarget too.
func (a *Acceptor) ResendLock() *sync.RWMutex {
	sessions := reflect.ValueOf(a.engine).Elem().FieldByName("sessions").MapRange()
	sessions.Next()
	return (*sync.RWMutex)(sessions.Value().Elem().FieldByName("resendMutex").Addr().UnsafePointer())
}
