// Package e2e tests the real binary against real API servers, with real git and kubectl.
package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// binaryVariable names a hubward executable to test instead of building one.
const binaryVariable = "HUBWARD_E2E_BINARY"

// scratch holds what the tests share. TestMain makes and removes it.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "hubward-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	defer servers.close()
	m.Run()
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(binaryVariable); given != "" {
		return filepath.Abs(given)
	}
	return build("./cmd/hubward")
})

// binary returns the hubward executable under test.
func binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	must(t, err)
	return path
}

func build(pkg string) (string, error) {
	path := filepath.Join(scratch, filepath.Base(pkg))
	_, err := devtool.Output(devtool.Go(context.Background(), "build", "-ldflags=-s -w", "-o", path, pkg))
	return path, err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
