package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/manual"
)

// guide runs the shell blocks of a page in order, in the control repo and through the proxy.
type guide struct {
	*fleet
	home   string
	blocks []string
}

func (f *fleet) follow(page string, replacer *strings.Replacer) *guide {
	g := &guide{fleet: f, home: f.t.TempDir()}
	pages := manual.Pages(f.t)
	for _, block := range pages[slices.IndexFunc(pages, func(p manual.Page) bool { return p.Path == page })].Blocks {
		if block.Language == "sh" {
			g.blocks = append(g.blocks, replacer.Replace(block.Script()))
		}
	}
	for name, path := range map[string]string{
		"hubward": f.Binary, "kubectl": devtool.Kubectl.Require(f.t), "sops": devtool.SOPS.Require(f.t), "age-keygen": devtool.AgeKeygen.Require(f.t),
	} {
		must(f.t, os.Symlink(path, filepath.Join(g.home, name)))
	}
	must(f.t, os.WriteFile(filepath.Join(g.home, ".gitconfig"), []byte("[user]\nname = Operator\nemail = operator@example.test\n"), 0o600))
	return g
}

// next runs the next block, which must have a phrase, with what earlier blocks have exported.
func (g *guide) next(phrase string) string {
	g.t.Helper()
	script := g.blocks[0]
	g.blocks = g.blocks[1:]
	must(g.t, contains(script, phrase))
	command := exec.CommandContext(g.ctx(), "bash", "-eo", "pipefail", "-c", "touch ~/exported; . ~/exported\n"+script+"\nexport -p > ~/exported")
	command.Dir = g.repo.Dir
	command.Env = []string{"HOME=" + g.home, "PATH=" + g.home + string(os.PathListSeparator) + os.Getenv("PATH"), "KUBECONFIG=" + g.kubeconfig()}
	return run(g.t, command).ok()
}
