package ops

import "runtime/debug"

// release is set by the linker.
var release string

// Version returns the release, else the module version that Go recorded, else "dev".
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
