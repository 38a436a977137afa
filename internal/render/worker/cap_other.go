//go:build !linux || cgo

package worker

// capAddressSpace leaves memory to the watch. Only Linux enforces such a cap, and with cgo each thread reserves
// far more address space than it uses.
func capAddressSpace(int64) error { return nil }
