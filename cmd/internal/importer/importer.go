// Package importer has the commands that make a control repo out of what another tool has.
package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/importer/compare"
	"github.com/hubward/hubward/cmd/internal/offline"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate/argo"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/inputs"
)

// Command returns `import` with its subcommands.
func Command() *cobra.Command {
	command := &cobra.Command{
		Use:     "import",
		Short:   "Make a control repo of another tool's repo",
		Long:    "Write the files that let Hubward run the documents of another tool as they are.",
		Example: "  hubward import argocd --context management",
	}
	command.AddCommand(newArgoCommand())
	return command
}

type argoFlags struct {
	cli.Kubeconfig
	file, namespace, repo string
	plugins, forgeSecrets string
	urls, roots           []string
	force                 bool
	format                cli.Format
}

type output struct {
	Repo     string   `json:"repo"`
	Files    []string `json:"files"`
	Clusters []string `json:"clusters"`
	Roots    []string `json:"roots,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Comparison is nil unless a running Argo CD has Applications.
	Comparison *compare.Report `json:"comparison,omitempty"`
}

func newArgoCommand() *cobra.Command {
	var f argoFlags
	command := &cobra.Command{
		Use:   "argocd [FILE]",
		Short: "Make a control repo of an Argo CD repo, and compare it with the running Argo CD",
		Long: `Write hubward.yaml and clusters.yaml into a repo of ApplicationSets and Applications, which stay as they are.

The clusters come from Argo CD's cluster Secrets, in a file or else in the cluster that the kubeconfig reaches.
Their names, servers, labels and annotations are kept, and their credentials are left out. If a file is there
already, nothing is written.

With a kubeconfig the roots are the live documents that no other made, and a report says for each app whether
Hubward would make the same app and the same objects. Run it again to compare again. Nothing is changed in any cluster.`,
		Example: `  hubward import argocd --context management
  hubward import argocd cluster-secrets.yaml --root bootstrap/root.yaml --repo-url https://git.example.test/fleet.git`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && f.file != "" {
				return cli.Usagef("give the file as an argument or as --file, not both")
			} else if len(args) == 1 {
				f.file = args[0]
			}
			if f.file != "" && f.Path+f.Context != "" {
				return cli.Usagef("the Secrets come from a file or from a kubeconfig, not both")
			}
			if f.file != "" && f.forgeSecrets != "" {
				return cli.Usagef("--forge-secrets reads a running Argo CD, and so takes no file of cluster Secrets")
			}
			return f.run(command)
		},
	}
	flags := command.Flags()
	f.AddFlags(flags, "the cluster that Argo CD runs on")
	flags.StringVarP(&f.file, "file", "f", "", "`file` of cluster Secrets, or - for standard input")
	flags.StringVarP(&f.namespace, "namespace", "n", "argocd", "Argo CD's namespace")
	flags.StringVar(&f.repo, "repo", ".", "`directory` of the repo, made if it is missing")
	flags.StringSliceVar(&f.urls, "repo-url", nil, "`URL` by which documents mean this repo (default: its remote named origin)")
	flags.StringArrayVar(&f.roots, "root", nil, "`path` in the repo where Argo CD starts: a file, a pattern, a chart or a kustomization; repeatable")
	flags.StringVar(&f.plugins, "plugins", "", "`file` of plugin ConfigMaps and Secrets for the comparison, as for hubward apps")
	flags.StringVar(&f.forgeSecrets, "forge-secrets", "", "new `file` for the credentials of pullRequest and scmProvider generators, to apply on the hub")
	flags.BoolVar(&f.force, "force", false, "replace the files if they exist")
	cli.AddFormatFlag(command, &f.format)
	return command
}

func (f *argoFlags) run(command *cobra.Command) error {
	read := f.fromCluster
	if f.file != "" {
		read = f.fromFile
	}
	found, where, err := read(command)
	if err != nil {
		return err
	}
	compares := slices.ContainsFunc(found.documents, argo.Live.IsApp)
	done := &output{Repo: f.repo, Files: []string{}, Clusters: []string{}}
	if _, absent := os.Lstat(filepath.Join(f.repo, controlrepo.ConfigFile)); absent != nil || !compares || f.force || len(f.roots) > 0 {
		if done, err = f.importRepo(found, where); err != nil {
			return err
		}
	}
	if found.forges != nil {
		notes, err := found.forges.carry(f.forgeSecrets)
		if err != nil {
			return err
		}
		done.Notes = append(done.Notes, notes...)
	}
	out := command.OutOrStdout()
	if f.format == "" {
		fmt.Fprintln(out, done.text())
	}
	if compares {
		if done.Comparison, err = f.compare(command, found); err != nil {
			return fmt.Errorf("comparing with Argo CD: %w", err)
		}
	}
	switch {
	case f.format != "":
		return f.format.Print(out, done)
	case compares:
		_, err = io.WriteString(out, done.Comparison.Text(cli.PaletteFor(out)))
	default:
		_, err = fmt.Fprintln(out, "Then, in that directory, compare `hubward apps` with Argo CD's list, and run `hubward validate`.")
	}
	return err
}

func (f *argoFlags) importRepo(found *running, where string) (*output, error) {
	tree := filetree.Files(nil)
	if _, err := os.Stat(f.repo); !errors.Is(err, fs.ErrNotExist) {
		if tree, err = filetree.Dir(f.repo); err != nil {
			return nil, err
		}
	}
	if f.urls == nil {
		f.urls = originURLs(f.repo)
	}
	imported, err := argo.Import(tree, argo.Installation{URLs: f.urls, Secrets: found.clusters, Roots: f.roots, Documents: found.documents, Settings: found.settings})
	if err != nil {
		return nil, err
	} else if len(imported.Clusters) == 0 {
		return nil, fmt.Errorf("nothing was written, since %s has no Secret with the label %s", where, argo.ClusterSelector)
	}
	done := &output{Repo: f.repo, Files: slices.Sorted(maps.Keys(imported.Files)), Clusters: imported.Clusters, Roots: imported.Roots, Notes: imported.Notes}
	return done, f.write(done.Files, imported.Files)
}

func (o *output) text() string {
	var text strings.Builder
	if len(o.Files) == 0 {
		fmt.Fprintf(&text, "%q has a %s, so nothing was written there; --force imports again.\n", o.Repo, controlrepo.ConfigFile)
	} else {
		fmt.Fprintf(&text, "Wrote %s in %q. Clusters in the map: %d. Their credentials are left out.\n", strings.Join(o.Files, ", "), o.Repo, len(o.Clusters))
	}
	if len(o.Roots) > 0 {
		fmt.Fprintf(&text, "Argo CD starts at %s.\n", cli.Printable(cli.SomeOf(o.Roots, len(o.Roots))))
	}
	for _, note := range o.Notes {
		fmt.Fprintf(&text, "  - %s\n", cli.Printable(note))
	}
	return text.String()
}

func (f *argoFlags) compare(command *cobra.Command, found *running) (*compare.Report, error) {
	progress := cli.StartProgress(command.ErrOrStderr(), "Comparing with Argo CD")
	defer progress.Stop()
	round, err := inputs.Offline(command.Context(), inputs.OfflineConfig{
		RepoDir: f.repo, PluginsFile: f.plugins, Repositories: found.repositories, CacheDir: offline.CacheDir(),
	})
	if err != nil {
		return nil, err
	}
	defer round.Close()
	return compare.Run(command.Context(), compare.Request{
		Control: round.Control(), Inputs: round, Documents: found.documents, Reach: reachBy(f.Kubeconfig), Workers: offline.Workers(),
		TrackingLabel: found.settings["application.instanceLabelKey"], Progress: progress.Count,
	})
}

func (f *argoFlags) fromFile(command *cobra.Command) (found *running, where string, err error) {
	input, where := command.InOrStdin(), "standard input"
	if f.file != "-" {
		file, err := os.Open(f.file)
		if err != nil {
			return nil, "", err
		}
		defer file.Close()
		input, where = file, f.file
	}
	content, err := io.ReadAll(io.LimitReader(input, limit.DocumentBytes+1))
	if err != nil {
		return nil, "", err
	}
	secrets, err := argo.ParseSecrets(where, content)
	return &running{clusters: secrets}, where, err
}

func (f *argoFlags) fromCluster(command *cobra.Command) (found *running, where string, err error) {
	config, err := f.RESTConfig()
	if err != nil {
		return nil, "", err
	}
	if found, err = readRunning(command.Context(), config, f.namespace); err != nil {
		return nil, "", err
	} else if len(found.clusters)+len(found.documents) == 0 {
		return nil, "", fmt.Errorf("nothing was written, since namespace %s of %s has no cluster Secret or document of Argo CD's; check --context and --namespace", f.namespace, config.Host)
	}
	return found, "namespace " + f.namespace, nil
}

// originURLs returns nothing for a directory that is no clone, or is a clone of another directory.
func originURLs(dir string) []string {
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return nil
	}
	origin, err := repo.Remote(git.DefaultRemoteName)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(origin.Config().URLs, func(url string) bool { return !strings.Contains(url, ":") || filepath.IsAbs(url) })
}

func (f *argoFlags) write(names []string, files map[string][]byte) error {
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(f.repo, name)); err == nil && !f.force {
			return fmt.Errorf("nothing was written, since %s already exists in %s; --force replaces it", name, f.repo)
		}
	}
	if err := os.MkdirAll(f.repo, 0o755); err != nil {
		return err
	}
	// A link in a cloned repo must not lead a write out of it.
	root, err := os.OpenRoot(f.repo)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err := root.WriteFile(name, files[name], 0o644); err != nil {
			return err
		}
	}
	return nil
}
