package simnode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/hubward/hubward/internal/testkit/simnode/shell"
)

// EchoPort is the port on which every pod sends back what it gets. On any other it answers HTTP.
const EchoPort = 7

// ExecInContainer runs an imitated command.
func (c *container) ExecInContainer(_ context.Context, _, _, _ string, command []string,
	in io.Reader, out, errs io.WriteCloser, terminal bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	if status := c.machine.Exec(c.life, command, shell.Streams{In: in, Out: out, Err: errs, Terminal: terminal}); status != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit status %d", status), Code: status}
	}
	return nil
}

// AttachContainer runs the container's command, or sh, on the given input. With no input it follows the log.
func (c *container) AttachContainer(ctx context.Context, _, _, _ string,
	in io.Reader, out, errs io.WriteCloser, terminal bool, _ <-chan remotecommand.TerminalSize,
) error {
	if in == nil {
		if out != nil {
			_, end, _ := c.log.from(0)
			c.follow(ctx.Done(), end, &logPrinter{out: out, bytesLeft: noByteLimit}, func() {})
		}
		return nil
	}
	command := commandOf(c.spec)
	if len(command) == 0 {
		command = []string{"sh"}
	}
	status := c.machine.Exec(c.life, command, shell.Streams{In: in, Out: out, Err: errs, Terminal: terminal})
	if c.spec.StdinOnce && !c.restarts {
		c.finish(status)
	}
	return nil
}

// PortForward serves one connection to a port of the pod.
func (c *container) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	if port == EchoPort {
		_, err := io.Copy(stream, stream)
		return err
	}

	// A caller that speaks no HTTP, or leaves, is no fault of the port; an error would end kubectl's forwarding.
	for input := bufio.NewReader(stream); c.answerHTTP(input, stream, port) == nil; {
	}
	return nil
}

func (c *container) answerHTTP(input *bufio.Reader, output io.Writer, port int32) error {
	request, err := http.ReadRequest(input)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return err
	}
	fmt.Fprintf(c.log, "%s %s on port %d\n", request.Method, request.URL.EscapedPath(), port)

	body := fmt.Sprintf("Hello from port %d of simulated pod %s\n", port, c.pod)
	response := http.Response{
		Request: request, StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, Close: request.Close,
		Header: http.Header{"Content-Type": {"text/plain"}}, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
	if err := response.Write(output); err != nil || !request.Close {
		return err
	}
	return errors.New("the caller asked to close the connection")
}
