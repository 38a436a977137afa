package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/manual"
)

// TestTheGuideToSecrets runs the guide's commands as they stand, but for the cluster's context and the agent's namespace.
func TestTheGuideToSecrets(t *testing.T) {
	t.Parallel()
	f := newFleet(t, setup{Files: configMapApps("1", "shop")})
	pages := manual.Pages(t)
	guide := pages[slices.IndexFunc(pages, func(page manual.Page) bool { return page.Path == "docs/secrets.md" })]

	home := t.TempDir()
	tools := []string{os.Getenv("PATH")}
	for _, tool := range []devtool.Tool{devtool.SOPS, devtool.AgeKeygen, devtool.Kubectl} {
		tools = slices.Insert(tools, 0, filepath.Dir(tool.Require(t)))
	}
	// A file carries the one variable that the guide exports from each block to the next.
	const start = "set -eo pipefail\nhubward() { \"$HUBWARD\" \"$@\"; }\nexport SOPS_AGE_KEY_FILE=$(cat ~/exported 2>/dev/null)\n"
	const end = "\necho \"$SOPS_AGE_KEY_FILE\" > ~/exported"
	shell := func(script string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "bash", "-c", start+strings.ReplaceAll(script, "--context east -n hubward", "-n "+f.Namespace)+end)
		command.Dir, command.Env = f.repo.Dir, []string{
			"PATH=" + strings.Join(tools, string(os.PathListSeparator)), "HOME=" + home, "HUBWARD=" + binary(t), "KUBECONFIG=" + f.agent("east").Cluster.Kubeconfig,
		}
		run(t, command).ok()
	}
	shell("git config --global user.name author; git config --global user.email author@example.test")
	requirePassword := func(want string) {
		t.Helper()
		f.waitApplied()
		secret, err := f.client("east").CoreV1().Secrets(f.ns).Get(t.Context(), "db", metav1.GetOptions{})
		must(t, err)
		if got := string(secret.Data["password"]); got != want {
			t.Fatalf("the password is %q, want %q", got, want)
		}
	}
	for _, block := range guide.Blocks {
		if shell(block.Script()); strings.Contains(block.Text, "git commit") {
			requirePassword("change-me")
		}
	}
	shell(`sops set apps/shop/db.sops.yaml '["data"]["password"]' '"bmV4dA=="'; git commit -am "Change the password"`)
	requirePassword("next")
}
