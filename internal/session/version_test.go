package session

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestCheckEngine(t *testing.T) {
	if err := CheckEngine(); err != nil {
		t.Errorf("go.mod and engineVersion differ: %v", err)
	}
	tested := debug.Module{Path: engineModule, Version: engineVersion}
	for _, c := range []struct {
		linked debug.Module
		want   string // in the error
	}{
		{tested, ""},
		{debug.Module{Path: engineModule + "x", Version: "v9.0.0"}, ""},
		{debug.Module{Path: engineModule, Version: "v0.9.11", Replace: &tested}, ""},
		{debug.Module{Path: engineModule, Version: "v0.9.11"}, "quickfix v0.9.11, but"},
		{debug.Module{Path: engineModule, Version: engineVersion, Replace: &debug.Module{Path: "example.com/fork", Version: engineVersion}}, "example.com/fork"},
	} {
		err := checkEngine([]*debug.Module{&c.linked})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.linked, err, c.want)
		}
	}
}
