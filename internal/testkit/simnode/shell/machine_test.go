package shell_test

import (
	"io"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/simnode/shell"
)

func TestScriptsBehaveAsInAShell(t *testing.T) {
	for _, c := range []struct {
		script, in, out, err string
		status               int
	}{
		{script: `echo a  "b  $COLOUR" '$COLOUR' \; # note`, out: "a b  red $COLOUR ;\n"},
		{script: `echo out; echo err >&2; exit 3; echo late`, out: "out\n", err: "err\n", status: 3},
		{script: `false && echo no || echo $?`, out: "1\n"},
		{script: `cat > /tmp/a; echo more >> /tmp/a; wc -l < /tmp/a`, in: "one\n", out: "2\n"},
		{script: `yes ab | head -c 5`, out: "ab\nab"},
		{script: `seq 2 9 | head -n 2`, out: "2\n3\n"},
		{script: `cat /etc/passwd`, err: "cat: /etc/passwd: No such file or directory\n", status: 1},
		{script: `mkdir -p /a/b && hostname > /a/b/c && tar cf - /a | tar -xmf - -C /tmp && cat /tmp/a/b/c`, out: "box\n"},
		{script: `mkdir /a; test -d /a && rm -r /a; ls; test -e /a`, out: "etc\ntmp\n", status: 1},
		{script: `echo $(id)`, err: "sh: syntax that this simulated shell does not know\n", status: shell.StatusNotFound},
	} {
		var out, errs strings.Builder
		machine := shell.New("box", map[string]string{"COLOUR": "red"}, io.Discard)
		status := machine.Exec(t.Context(), []string{"/bin/sh", "-c", c.script}, shell.Streams{In: strings.NewReader(c.in), Out: &out, Err: &errs})
		if out.String() != c.out || errs.String() != c.err || status != c.status {
			t.Errorf("%s\n got %q, %q, %d\nwant %q, %q, %d", c.script, &out, &errs, status, c.out, c.err, c.status)
		}
	}
}

func TestTerminalEchoesAndEditsLines(t *testing.T) {
	var screen strings.Builder
	keys := strings.NewReader("echo hx\x7fi\rexit 4\r")
	status := shell.New("box", nil, io.Discard).Exec(t.Context(), []string{"sh"}, shell.Streams{In: keys, Out: &screen, Terminal: true})
	if want := "/ # echo hx\b \bi\r\nhi\r\n/ # exit 4\r\n"; screen.String() != want || status != 4 {
		t.Errorf("got %q and status %d, want %q and 4", &screen, status, want)
	}
}
