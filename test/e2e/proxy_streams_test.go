package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/testkit/simnode"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// upgradeProtocols are the environments in which kubectl uses each protocol.
var upgradeProtocols = map[string][]string{
	"websocket": {"KUBECTL_REMOTE_COMMAND_WEBSOCKETS=true", "KUBECTL_PORT_FORWARD_WEBSOCKETS=true"},
	"spdy":      {"KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false", "KUBECTL_PORT_FORWARD_WEBSOCKETS=false"},
}

// startPod starts the pod box, whose command is cat.
func (w way) startPod() {
	w.f.t.Helper()
	w.kubectl(`run box --image box:1 --overrides {"spec":{"containers":[{"name":"box","image":"box:1","stdin":true,"command":["cat"]}]}}`).ok()
	w.kubectl("wait pod/box --for condition=Ready --timeout 1m").ok()
}

// background starts a command that runs until the test ends, and returns its output line by line.
func background(t testing.TB, command *exec.Cmd) *bufio.Scanner {
	t.Helper()
	output, err := command.StdoutPipe()
	must(t, err)
	command.Stderr = command.Stdout
	must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return bufio.NewScanner(output)
}

// awaitLine returns the next line that has the phrase.
func awaitLine(t testing.TB, lines *bufio.Scanner, phrase string) string {
	t.Helper()
	var passed []string
	for lines.Scan() {
		if strings.Contains(lines.Text(), phrase) {
			return lines.Text()
		}
		passed = append(passed, lines.Text())
	}
	t.Fatalf("the output ended without %q:\n%s", phrase, strings.Join(passed, "\n"))
	return ""
}

func TestLogsAndSessionsThroughTheProxyAreAsDirect(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Controllers: true})
	direct, proxied := f.bothWays()
	direct.startPod()
	proxied.startPod()
	requireSame(t, direct, proxied, []step{
		{line: "get pod box -o wide", phrase: simnode.Name},
		{line: "logs box --timestamps", phrase: "started from image box:1"},
		{line: "logs box -c absent", code: 1, phrase: "absent"},
	})
	log := background(t, proxied.command("logs box --follow"))
	awaitLine(t, log, "started from image")

	payload := make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	for protocol, env := range upgradeProtocols {
		t.Log("over", protocol)
		requireSame(t, direct, proxied, []step{
			{line: "exec box -- echo hi", phrase: "stdout:\nhi\n"},
			{line: "exec -i box -- cat", stdin: "to the end\n", phrase: "stdout:\nto the end\n"},
			{line: "exec box -- sh -c 'echo oops >&2; exit 3'", code: 3, phrase: "stderr:\noops\n"},
			{line: "attach -i --quiet box", stdin: "attached\n", phrase: "stdout:\nattached\n"},
			{line: "exec box --as viewer --as-group guests -- true", code: 1, phrase: "Forbidden"},
		}, env...)
		requireCopyBothWays(t, proxied, payload, env)
		requirePortForward(t, proxied, payload[:4<<20], env)

		// At this verbosity kubectl would report having fallen back to the other protocol.
		session := proxied.kubectl("exec box -v 6 -- sh -c 'echo "+protocol+" was here > /proc/1/fd/1'", env...)
		if session.exits(0); strings.Contains(session.Stderr, "fallback") {
			t.Errorf("kubectl did not get to use %s:\n%s", protocol, session.Stderr)
		}
		awaitLine(t, log, protocol+" was here")
	}
}

func requireCopyBothWays(t *testing.T, w way, payload []byte, env []string) {
	t.Helper()
	sent, fetched := filepath.Join(t.TempDir(), "sent"), filepath.Join(t.TempDir(), "fetched")
	must(t, os.WriteFile(sent, payload, 0o600))
	w.kubectl("cp '"+sent+"' box:/tmp", env...).ok()
	w.kubectl("cp box:tmp/sent '"+fetched+"'", env...).ok()
	w.kubectl("exec box -- rm /tmp/sent", env...).ok()
	if got, err := os.ReadFile(fetched); err != nil || !bytes.Equal(got, payload) {
		t.Errorf("copied %d bytes there and got %d others back (%v)", len(payload), len(got), err)
	}
}

func requirePortForward(t *testing.T, w way, payload []byte, env []string) {
	t.Helper()
	output := background(t, w.command(fmt.Sprint("port-forward --address 127.0.0.1 box :80 :", simnode.EchoPort), env...))
	exchange := func(port int, question []byte) []byte {
		conn, err := net.Dial("tcp", strings.Fields(awaitLine(t, output, fmt.Sprint("-> ", port)))[2])
		must(t, err)
		defer conn.Close()
		must(t, conn.SetDeadline(time.Now().Add(wait.Patience)))
		go func() {
			_, _ = conn.Write(question)
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		answer, err := io.ReadAll(conn)
		must(t, err)
		return answer
	}
	must(t, contains(string(exchange(80, []byte("GET / HTTP/1.0\r\n\r\n"))), "200 OK", "simulated pod "+w.namespace+"/box"))
	if echoed := exchange(simnode.EchoPort, payload); !bytes.Equal(echoed, payload) {
		t.Errorf("sent %d bytes to the echo port and got %d others back", len(payload), len(echoed))
	}
}
