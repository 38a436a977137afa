package offline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/testkit/devtool"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{Use: "hubward"}
	root.AddCommand(Commands()...)
	return root
}

func TestMain(m *testing.M) {
	render.ServeWorker(script.Job)
	testscript.Main(m, map[string]func(){"hubward": func() { os.Exit(cli.Execute(newRoot())) }})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	tools := []string{filepath.Dir(devtool.SOPS.Require(t)), filepath.Dir(devtool.AgeKeygen.Require(t))}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("EXAMPLES", filepath.Join(devtool.Root, "examples"))
			env.Setenv("PATH", strings.Join(append([]string{env.Getenv("PATH")}, tools...), string(os.PathListSeparator)))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"commit": commit, "encrypt": encrypt, "exits": exits},
	})
}

// commit commits everything in the current directory, making it a repo first.
func commit(script *testscript.TestScript, _ bool, _ []string) {
	script.Check(script.Exec("git", "init", "--quiet", "--initial-branch=main"))
	script.Check(script.Exec("git", "add", "--all"))
	script.Check(script.Exec("git", "-c", "user.name=author", "-c", "user.email=author@example.test", "commit", "--quiet", "--message=Change"))
}

// encrypt has sops encrypt a file in place, for the recipient in $WORK/recipient.txt. Flags follow the file's name.
func encrypt(script *testscript.TestScript, _ bool, args []string) {
	recipient := strings.TrimSpace(script.ReadFile(filepath.Join(script.Getenv("WORK"), "recipient.txt")))
	script.Check(script.Exec("sops", slices.Concat([]string{"encrypt", "--in-place", "--age", recipient}, args[1:], args[:1])...))
}

// exits runs a command that must end with the exit code given before it.
func exits(script *testscript.TestScript, _ bool, args []string) {
	if err := script.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		script.Fatalf("ended with %v, want exit status %s", err, args[0])
	}
}
