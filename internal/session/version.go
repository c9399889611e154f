package session

import (
	"fmt"
	"runtime/debug"
)

// The release of the engine that this package was tested with.
const (
	engineModule  = "github.com/quickfixgo/quickfix"
	engineVersion = "v0.9.10"
)

// CheckEngine returns an error if the program links a quickfixgo that this package was not tested
// with. The package relies on how that release works inside, and a program that embeds the gateway
// may require another. A program without build information passes.
func CheckEngine() error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	return checkEngine(info.Deps)
}

func checkEngine(deps []*debug.Module) error {
	for _, linked := range deps {
		if linked.Path != engineModule {
			continue
		}
		if linked.Replace != nil {
			linked = linked.Replace
		}
		if linked.Path != engineModule || linked.Version != engineVersion {
			return fmt.Errorf("this program links the FIX engine %s %s, but Sluice was tested only with %s %s",
				linked.Path, linked.Version, engineModule, engineVersion)
		}
	}
	return nil
}
