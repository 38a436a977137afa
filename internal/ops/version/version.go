// Package version says which build of Hubward this is.
package version

import "runtime/debug"

// release is set by the linker.
var release string

// String returns the release, else the module version that Go recorded, else "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
