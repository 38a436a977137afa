package e2e

import (
	"os"
)

// hideRepo makes the control repo unreachable, until the function that it returns is called.
func (f *fleet) hideRepo() (restore func()) {
	f.t.Helper()
	hidden := f.repo.Dir + ".hidden"
	must(f.t, os.Rename(f.repo.Dir, hidden))
	return func() { must(f.t, os.Rename(hidden, f.repo.Dir)) }
}

// removeCache loses what the first principal has on disk, as a new pod would.
func (f *fleet) removeCache() {
	f.t.Helper()
	must(f.t, os.RemoveAll(f.principal().CacheDir))
}
