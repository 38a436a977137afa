package offline

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
)

type objectList struct {
	APIVersion string                       `json:"apiVersion"`
	Kind       string                       `json:"kind"`
	Items      []*unstructured.Unstructured `json:"items"`
}

func newRenderCommand() *cobra.Command {
	var flags renderFlags
	command := &cobra.Command{
		Use:   "render --cluster NAME",
		Short: "Print the manifests that one cluster would get",
		Long: `Print the manifests of a cluster's apps as its agent would render them on a first install: namespaces
filled in, hooks included, tests left out. Secrets are printed as they are. With -o the objects
are the items of one List.

Encrypted files are decrypted with the keys in SOPS_AGE_KEY and SOPS_AGE_KEY_FILE, and their values
are printed too. With no key, placeholders stand for them.

No cluster is asked, so a chart's lookup finds nothing. Problems go to standard error.`,
		Example: `  hubward render --cluster east-1
  hubward render --cluster east-1 --app web --kube-version 1.34.0 -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if len(flags.Clusters) != 1 {
				return cli.Usagef("render needs one --cluster; `hubward apps` lists them")
			}
			fleet, err := flags.evaluate(command, false)
			if err != nil {
				return err
			}
			progress := cli.StartProgress(command.ErrOrStderr(), "Rendering")
			apps, problems, err := preview.Render(command.Context(), fleet, flags.options(progress))
			progress.Stop()
			if err != nil {
				return err
			}
			err = printManifests(command.OutOrStdout(), flags.format, apps)
			problems = append(flags.Problems(fleet), problems...)
			printProblems(command.ErrOrStderr(), problems, shownProblems)
			return outcome(err, problems)
		},
	}
	flags.add(command)
	return command
}

func printManifests(out io.Writer, format cli.Format, apps []preview.Manifests) error {
	if format != "" {
		list := objectList{"v1", "List", []*unstructured.Unstructured{}}
		for _, app := range apps {
			list.Items = append(list.Items, app.Objects...)
		}
		return format.Print(out, list)
	}
	buffered, palette := bufio.NewWriter(out), cli.PaletteFor(out)
	for _, app := range apps {
		for _, object := range app.Objects {
			text, err := yaml.Marshal(object.Object)
			if err != nil {
				return err
			}
			fmt.Fprintf(buffered, "---\n%s\n%s", palette.Dim("# App: "+app.App), text)
		}
	}
	return buffered.Flush()
}
