//go:build !cgo

package worker

import (
	"testing"

	"github.com/hubward/hubward/internal/testkit/bundletest"
)

// The watch sees only Go's own memory, so what refuses this is the kernel.
func TestTheKernelRefusesMoreThanTheAllowance(t *testing.T) {
	_, err := acts.Run(t.Context(), newPool(t, Config{Memory: 384 << 20}), "map")
	bundletest.WantError(t, err, "cannot allocate memory")
}
