package importer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/offline"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/forgetest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
)

// withCluster stops the API server before testscript exits the process.
type withCluster struct{ *testing.M }

func (m withCluster) Run() int { return testcluster.Run(m.M) }

func TestMain(m *testing.M) {
	render.ServeWorker()
	testscript.Main(withCluster{m}, map[string]func(){"hubward": func() {
		root := &cobra.Command{Use: "hubward"}
		root.AddCommand(append(offline.Commands(), Command())...)
		os.Exit(cli.Execute(root))
	}})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true})
}

func TestARunningArgoCDIsComparedWithTheRepo(t *testing.T) {
	kubectl, cluster := devtool.Kubectl.Require(t), testcluster.Cluster(t)
	forge := forgetest.New(t, forgetest.Repo{Name: "cart", Pulls: []forgetest.Pull{{Number: 7, Branch: "a"}, {Number: 8, Branch: "b", Fork: true}}})
	testscript.Run(t, testscript.Params{Dir: "testdata/live", RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", cluster.Kubeconfig)
		env.Setenv("FORGE", forge.URL)
		env.Setenv("TOKEN", forgetest.Token)
		env.Setenv("KUBECTL", kubectl)
		env.Setenv("SERVER", testcluster.Config(t).Host)
		// The reader may only read, so that any write would be refused.
		config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
		if err != nil {
			return err
		}
		for _, user := range config.AuthInfos {
			user.Impersonate = "reader"
		}
		return clientcmd.WriteToFile(*config, filepath.Join(env.WorkDir, "reader.kubeconfig"))
	}, Cmds: map[string]func(*testscript.TestScript, bool, []string){"expand": func(script *testscript.TestScript, _ bool, files []string) {
		for _, file := range files {
			script.Check(os.WriteFile(script.MkAbs(file), []byte(os.Expand(script.ReadFile(file), script.Getenv)), 0o600))
		}
	}}})
}
