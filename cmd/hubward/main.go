// Command hubward is the principal, the agent, the plugin server and the CLI.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/admin"
	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/handback"
	"github.com/hubward/hubward/cmd/internal/importer"
	"github.com/hubward/hubward/cmd/internal/offline"
	"github.com/hubward/hubward/cmd/internal/remote"
	"github.com/hubward/hubward/cmd/internal/serve"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/render"
)

func main() {
	render.ServeWorker(script.Job)
	os.Exit(cli.Execute(newRoot()))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "hubward",
		Short: "Keep a fleet of Kubernetes clusters at what one git repo says",
		Long: `Hubward keeps a fleet of Kubernetes clusters at what one git repo says, and gives kubectl a way
into each of them. Every connection is dialled outward from the workload cluster.`,
		Example: `  hubward init                       # write a starter control repo
  hubward apps                       # see what each cluster would get
  hubward cluster join-token east-1  # let a cluster join
  hubward status                     # see what is wrong in the fleet`,
	}
	addGroup(root, "Offline, on a control repo:", append(offline.Commands(), importer.Command())...)
	addGroup(root, "With the management cluster's kubeconfig:", admin.Commands()...)
	addGroup(root, "With a workload cluster's kubeconfig:", handback.Command())
	addGroup(root, "Through the principal:", remote.Commands()...)
	addGroup(root, "Servers:", serve.Commands()...)
	root.AddCommand(newVersionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
