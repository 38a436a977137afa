//go:build !unix

package child

import (
	"errors"
	"os/exec"
)

func startTethered(*exec.Cmd, uint32) (release func(), err error) {
	return nil, errors.New("local clusters need Linux or macOS")
}
