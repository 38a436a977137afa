// Package handback has the command that returns a workload cluster's objects to Argo CD.
package handback

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const requestTimeout = time.Minute

type flags struct {
	cli.Kubeconfig
	agent       string
	yes, dryRun bool
	format      cli.Format
}

// Command returns `handback`.
func Command() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "handback",
		Short: "Return a cluster's objects to Argo CD",
		Long: `Handback gives the fields that the agent manages to Argo CD's field manager, and takes off the agent's label,
on every object that the agent has applied. It deletes nothing, changes no other value and so restarts no pod.
Without it, a field that leaves git would stay on an object that Argo CD applies server-side.

Stop the agent first. One that still runs holds each app when it would next change it. It is safe to run the command again.

Only a sync puts Argo CD's tracking back, and that resets the fields under ignoreDifferences. Give such apps
the sync option RespectIgnoreDifferences=true before Argo CD has the cluster again.`,
		Example: `  hubward handback --context prod-1 --dry-run
  hubward handback --context prod-1`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	f.AddFlags(command.Flags(), "the workload cluster")
	command.Flags().StringVarP(&f.agent, "namespace", "n", hub.DefaultNamespace, "the agent's namespace")
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "only list the objects")
	cli.AddFormatFlag(command, &f.format)
	return command
}

func (f *flags) run(command *cobra.Command) error {
	config, err := f.RESTConfig()
	if err != nil {
		return err
	}
	// Requests go one at a time, and listing every kind would draw a warning for each deprecated one.
	config.Timeout, config.QPS, config.WarningHandler = requestTimeout, -1, rest.NoWarnings{}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	resources, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	client := apply.NewClient(resources)
	objects, failures := find(command.Context(), kinds, client, f.agent)
	if len(objects) == 0 && failures != nil {
		return failures
	}
	question := fmt.Sprintf("Hand %s on %s back to Argo CD?", cli.Count(len(objects), "object"), config.Host)
	if len(objects) > 0 && !f.dryRun && !f.yes && !cli.Confirm(command, question) {
		return errors.New("nothing was handed back; to go on without being asked, add --yes")
	}
	handed := []v1alpha1.ObjectRef{}
	for _, object := range objects {
		if !f.dryRun {
			if err := client.HandBack(command.Context(), object.target, f.agent); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", describe(object.ref), err))
				continue
			}
		}
		handed = append(handed, object.ref)
	}
	return errors.Join(failures, f.print(command, handed))
}

func (f *flags) print(command *cobra.Command, handed []v1alpha1.ObjectRef) error {
	out := command.OutOrStdout()
	if f.format != "" {
		return f.format.Print(out, map[string][]v1alpha1.ObjectRef{"objects": handed})
	}
	verb := "Handed back"
	if f.dryRun {
		verb = "Would hand back"
	}
	for _, object := range handed {
		fmt.Fprintln(out, cli.Printable(describe(object)))
	}
	_, err := fmt.Fprintf(out, "%s %s of the agent in namespace %s.\n", verb, cli.Count(len(handed), "object"), f.agent)
	return err
}

func describe(object v1alpha1.ObjectRef) string {
	if object.Namespace == "" {
		return object.Kind + " " + object.Name
	}
	return object.Kind + " " + object.Namespace + "/" + object.Name
}
