package shell_test

import (
	"io"
	"os"
	"path/filepath"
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
		{script: `for n in $(seq 2); do echo $((n * 2)); done`, out: "2\n4\n"},
		{script: `echo a | cat; cat`, in: "b\n", out: "a\nb\n"},
		{script: `set -e; if [ -f /etc/hostname ]; then echo /e*/h*; fi; false; echo late`, out: "/etc/hostname\n", status: 1},
		{script: `echo a > /none/b; echo $?`, out: "1\n", err: "sh: /none/b: No such file or directory\n"},
		{script: `sleep 1 &`, err: "sh: syntax that this simulated shell does not know\n", status: shell.StatusNotFound},
		{script: `f() { f; }; f`, err: "sh: syntax that this simulated shell does not know\n", status: shell.StatusNotFound},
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

func TestAShellReadsOnUntilAStatementIsWholeAndOutlivesAMistake(t *testing.T) {
	var out strings.Builder
	input := strings.NewReader("fi\nfor word in a b\ndo echo $word\ndone\nfalse\n\n")
	status := shell.New("box", nil, io.Discard).Exec(t.Context(), []string{"sh"}, shell.Streams{In: input, Out: &out})
	if out.String() != "a\nb\n" || status != 1 {
		t.Errorf("got %q and status %d", &out, status)
	}
}

func TestAScriptFindsNothingOfTheHost(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	if err := os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\necho found\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"DIR": dir, "PATH": dir, "TMPDIR": dir}
	for _, script := range []string{
		`tool`, `$DIR/tool`, `exec tool`, `command -v tool`, `type tool`, `. $DIR/tool`, `cd $DIR`, `cat $DIR/tool`, `cat < $DIR/tool`,
		`test -e $DIR/tool`, `test -r $DIR/tool`, `[ -x $DIR/tool ]`, `[ $DIR/t* = $DIR/tool ]`, `echo ~nobody`,
		`echo new > $DIR/new`, `echo new > $DIR/sh-interp-new`, `cat <(echo new)`, `eval 'cat <(echo new)'`,
	} {
		var out strings.Builder
		if status := shell.New("box", env, io.Discard).Exec(t.Context(), []string{"sh", "-c", script}, shell.Streams{Out: &out}); status == 0 || out.Len() > 0 {
			t.Errorf("%s printed %q, with status %d", script, &out, status)
		}
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the host's directory has %v (%v)", entries, err)
	}
}

func TestALoopEndsWhenItsCallerHasGone(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.Close()
	loop := []string{"sh", "-c", "while true; do echo more; done"}
	if status := shell.New("box", nil, io.Discard).Exec(t.Context(), loop, shell.Streams{Out: writer}); status == 0 {
		t.Error("the loop succeeded")
	}
}

func TestFastForwardSkipsSleepsAndGivesUpOnWhatItCannotJudge(t *testing.T) {
	for script, imitable := range map[string]bool{
		`sleep 3600; echo done; exit 3`:       true,
		`while true; do sleep 1; done`:        false,
		`if ! migrate --all; then exit 3; fi`: false,
		`words=(a b); echo done; exit 3`:      false,
	} {
		var out strings.Builder
		status, imitated := shell.New("box", nil, io.Discard).FastForward(t.Context(), []string{"sh", "-c", script}, &out)
		if imitated != imitable || imitated && (status != 3 || out.String() != "done\n") {
			t.Errorf("%s: got %q, status %d, imitated: %t", script, &out, status, imitated)
		}
	}
}
