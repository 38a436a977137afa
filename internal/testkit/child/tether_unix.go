//go:build unix

package child

import (
	"os/exec"
	"strconv"
	"syscall"
)

// guardScript blocks on a pipe whose other end only the parent holds. However the parent ends, the kernel closes
// that end, and the script kills the child's process group. Unlike Pdeathsig, this works on macOS too.
const guardScript = `read -r _; kill -s KILL -- "-$1"`

// startTethered starts command so that it dies with this process. Call release once it has exited.
func startTethered(command *exec.Cmd, user uint32) (release func(), err error) {
	// Groups of their own keep a terminal's interrupt from reaching the two before the parent has had its say.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if user != 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: user, Gid: user}
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", guardScript, "tether", strconv.Itoa(command.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = guard.StdinPipe(); err == nil {
		err = guard.Start()
	}
	if err != nil {
		kill(command)
		return nil, err
	}
	return func() { kill(guard) }, nil
}

func kill(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait() // The error says only that it was killed.
}
