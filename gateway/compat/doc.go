// Package compat holds only tests: data directories that earlier releases wrote, which every later
// release must open and understand. A directory under testdata is never changed once released; a
// new format gets a new one.
//
//	go test ./gateway/compat -run Generate -generate testdata/vN
package compat
