package offline

import (
	"context"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type healthOutput struct {
	Items []judged `json:"items"`
}

type judged struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Health    v1alpha1.Health `json:"health"`
	Message   string          `json:"message"`
	Rule      string          `json:"rule"`
}

func newHealthCommand() *cobra.Command {
	var flags repoFlags
	command := &cobra.Command{
		Use:   "health FILE...",
		Short: "Judge saved objects as an agent would",
		Long: `Judge the objects in some YAML or JSON files, or with - on standard input, and name the rule that decided.
The rules in the control repo's hubward.yaml rank over the built-in ones.

A claim is judged by its StorageClass, if that is given too. An agent also looks at a workload's pods and at how long it has waited.
The exit code is 0 whatever the verdicts.`,
		Example: `  hubward health certificate.yaml
  kubectl get certificates -A -o yaml | hubward health - --repo fleet -o json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, files []string) error {
			config, err := flags.config(command.Context())
			if err != nil {
				return err
			}
			var saved []manifest.Located
			for _, file := range files {
				some, err := readSaved(command.InOrStdin(), file)
				if err != nil {
					return err
				}
				saved = append(saved, some...)
			}
			output, warnings, err := judgeSaved(config, saved)
			if err != nil {
				return err
			}
			printProblems(command.ErrOrStderr(), warnings, len(warnings))
			if flags.format != "" {
				return flags.format.Print(command.OutOrStdout(), output)
			}
			return output.print(command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&flags.repo, "repo", ".", "`directory` of the control repo whose rules apply")
	command.Flags().StringVar(&flags.revision, "revision", "", "branch, tag or commit to read them from (default: the working tree)")
	cli.AddFormatFlag(command, &flags.format)
	cobra.CheckErr(command.MarkFlagDirname("repo"))
	return command
}

func (f *repoFlags) config(ctx context.Context) (*controlrepo.Config, error) {
	round, err := f.open(ctx, f.revision)
	if err != nil {
		return nil, err
	}
	defer round.Close()
	loader := controlrepo.Loader{Documents: new(document.Cache)}
	return loader.Config(round.Control())
}

// judgeSaved also warns of the rules and annotations that look meant to count, and do not.
func judgeSaved(config *controlrepo.Config, saved []manifest.Located) (output healthOutput, warnings []v1alpha1.Problem, err error) {
	rules, err := health.Compile(config.Health)
	if err != nil {
		return output, nil, err
	}
	objects, kinds := make([]*unstructured.Unstructured, len(saved)), map[schema.GroupKind]bool{}
	for i, one := range saved {
		key := manifest.KeyOf(one.Object)
		objects[i], kinds[key.GroupKind()] = one.Object, true
		if err := manifest.CheckHealthAnnotation(one.Object); err != nil {
			warnings = append(warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, File: one.File, Line: one.Line, Message: fmt.Sprintf("%s: %v", key, err)})
		}
	}
	output.Items = make([]judged, len(objects))
	for i, verdict := range rules.OfAll(objects) {
		output.Items[i] = judged{objects[i].GetKind(), objects[i].GetNamespace(), objects[i].GetName(), verdict.Health, verdict.Message, verdict.Rule}
	}
	return output, append(warnings, controlrepo.MissedKinds(config.Health, config.HealthLines(), kinds)...), nil
}

func readSaved(in io.Reader, name string) ([]manifest.Located, error) {
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, cli.Usagef("%v", err)
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, limit.DocumentBytes+1))
	switch {
	case err != nil:
		return nil, cli.Usagef("%v", err)
	case len(data) > limit.DocumentBytes:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, limit.DocumentBytes>>20)
	case document.IsBlank(data):
		// A kubectl that failed before the pipe leaves just this.
		return nil, fmt.Errorf("%s is blank", name)
	}
	return manifest.ParseSaved(name, data)
}

func (o healthOutput) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAMESPACE\tNAME\tHEALTH\tRULE\tMESSAGE")
	for _, item := range o.Items {
		fmt.Fprint(table, tableRow(item.Kind, item.Namespace, item.Name, string(item.Health), item.Rule, item.Message))
	}
	return table.Flush()
}
