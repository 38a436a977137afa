package devtool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const envtestPackage = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"

// An installer puts a tool in dir/bin.
type installer func(ctx context.Context, tool Tool, dir string) error

func condaForge(ctx context.Context, tool Tool, dir string) error {
	_, err := Output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
		"--override-channels", "--channel", "conda-forge", tool.conda+"="+tool.Version))
	return err
}

func onlyCondaForge(context.Context, Tool, string) error {
	return errors.New("it comes only from conda-forge, with micromamba on the path")
}

func goInstall(pkg string) installer {
	return func(ctx context.Context, tool Tool, dir string) error {
		command := Go(ctx, "install", pkg+"@v"+tool.Version)
		command.Env = append(command.Env, "GOBIN="+filepath.Join(dir, "bin"))
		_, err := Output(command)
		return err
	}
}

// goTool copies a tool of go.mod out of the build cache, which may drop it at any time.
func goTool(pkg string) installer {
	return func(ctx context.Context, tool Tool, dir string) error {
		built, err := Output(Go(ctx, "tool", "-n", pkg))
		if err != nil {
			return err
		}
		program, err := os.ReadFile(built)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o750); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, "bin", tool.Name), program, 0o700)
	}
}

// setupEnvtest takes the newest patch release that envtest has, since it does not have them all.
func setupEnvtest(ctx context.Context, tool Tool, dir string) error {
	minor := tool.Version[:strings.LastIndex(tool.Version, ".")]
	assets, err := Output(Go(ctx, "run", envtestPackage, "use", minor+".x", "--print", "path"))
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, "bin"), os.DirFS(assets))
}

// Output runs a command and returns what it printed, trimmed. An error includes its standard error.
func Output(command *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(command.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(stdout)), err
}
