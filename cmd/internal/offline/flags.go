package offline

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/script"
	"github.com/hubward/hubward/internal/ops"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/internal/source/signers"
)

// Workers end with the process, which runs one command. They leave it a quarter of its container's memory.
var Workers = sync.OnceValue(func() *worker.Pool {
	return worker.NewPool(worker.Config{Memory: ops.ContainerMemory() / 4 * 3, Environment: os.Environ()})
})

// CacheDir keeps what was fetched for the next command. It is empty for a user who has no such place.
func CacheDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "hubward")
}

// repoFlags are the flags that all offline commands share.
type repoFlags struct {
	repo     string
	revision string
	plugins  string
	signers  *signers.File
	sources  sourceFlag
	// controlURLs are those by which a principal knows the repo.
	controlURLs []string
	preview.Selection
	format cli.Format
	// scripts shows what they print.
	scripts script.Listener
}

func (f *repoFlags) add(command *cobra.Command, further ...cli.Format) {
	f.scripts.Print = printTo(command.ErrOrStderr)
	flags := command.Flags()
	flags.StringVar(&f.repo, "repo", ".", "`directory` of the control repo")
	flags.StringVar(&f.revision, "revision", "", "branch, tag or commit to read (default: the working tree)")
	flags.StringVar(&f.plugins, "plugins", "", "`file` of ConfigMap, Secret and ExecPlugin documents, as the principal would have them")
	flags.StringSliceVar(&f.Clusters, "cluster", nil, "only the cluster of this `name`")
	flags.StringSliceVar(&f.Apps, "app", nil, "only apps of this `name`")
	flags.StringSliceVar(&f.Projects, "project", nil, "only the apps and problems of the project of this `name`")
	flags.StringArrayVar(&f.sources.given, "source", nil, "read a repo from its checkout, given as `URL=DIR`")
	cli.AddFormatFlag(command, &f.format, further...)
	cobra.CheckErr(command.MarkFlagDirname("repo"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("cluster", f.complete(clusterNames)))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("app", f.complete(appNames)))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("project", f.complete(projectNames)))
}

func (f *repoFlags) checkPaths() error {
	for _, given := range [][2]string{{"--repo", f.repo}, {"--plugins", f.plugins}} {
		if _, err := os.Stat(given[1]); given[1] != "" && errors.Is(err, fs.ErrNotExist) {
			return cli.Usagef("%s: %s does not exist", given[0], given[1])
		}
	}
	return nil
}

// open returns the inputs of the control repo at a revision. The caller closes them.
func (f *repoFlags) open(ctx context.Context, revision string) (*inputs.Round, error) {
	return f.openAs(ctx, revision, "", false)
}

// openAs is open, for a revision that stands for a branch. With before, it leaves out the changes in the checkouts of --source.
func (f *repoFlags) openAs(ctx context.Context, revision, branch string, before bool) (*inputs.Round, error) {
	if err := f.checkPaths(); err != nil {
		return nil, err
	}
	checkouts, err := f.sources.checkouts(before)
	if err != nil {
		return nil, err
	}
	round, err := inputs.Offline(ctx, inputs.OfflineConfig{
		RepoDir: f.repo, Revision: revision, Branch: branch, PluginsFile: f.plugins, Checkouts: checkouts, CacheDir: CacheDir(), Signers: f.signers,
	})
	if errors.Is(err, source.ErrNoRevision) {
		return nil, cli.Usagef("%v", err)
	}
	return round, err
}

// evaluateAt resolves the apps of the selected clusters at a revision.
func (f *repoFlags) evaluateAt(ctx context.Context, evaluator *evaluate.Evaluator, revision string, localOnly bool) (*evaluate.Result, error) {
	round, err := f.open(ctx, revision)
	if err != nil {
		return nil, err
	}
	defer round.Close()
	return f.evaluateIn(ctx, evaluator, round, evaluate.Options{LocalOnly: localOnly})
}

func (f *repoFlags) evaluateIn(ctx context.Context, evaluator *evaluate.Evaluator, round *inputs.Round, opts evaluate.Options) (*evaluate.Result, error) {
	opts.Clusters, opts.Apps, opts.Projects, opts.Workers = f.Clusters, f.Apps, f.Projects, Workers()
	opts.ControlURLs = f.controlURLs
	opts.Scripts = f.scripts
	return evaluator.Evaluate(ctx, round.Control(), round, opts)
}

// evaluate resolves the control repo that the flags name, and checks that it has what they select.
func (f *repoFlags) evaluate(command *cobra.Command, localOnly bool) (*evaluate.Result, error) {
	progress := cli.StartProgress(command.ErrOrStderr(), "Reading the control repo")
	defer progress.Stop()
	fleet, err := f.evaluateAt(command.Context(), evaluate.New(), f.revision, localOnly)
	if err != nil {
		return nil, err
	}
	return fleet, checkSelection(f.Selection, fleet)
}

// renderFlags are the flags of the commands that render.
type renderFlags struct {
	repoFlags
	cluster render.Cluster
	keys    sops.Keys
}

func (f *renderFlags) add(command *cobra.Command, further ...cli.Format) {
	f.repoFlags.add(command, further...)
	command.Flags().StringVar(&f.cluster.KubeVersion, "kube-version", "", "Kubernetes `version` that charts see (default: Helm's)")
	command.Flags().StringSliceVar(&f.cluster.APIVersions, "api-versions", nil, "`APIs` that charts see besides the built-in ones, as group/version or group/version/Kind")
	command.PreRunE = func(*cobra.Command, []string) error {
		if _, err := version.ParseGeneric(f.cluster.KubeVersion); f.cluster.KubeVersion != "" && err != nil {
			return cli.Usagef("--kube-version: %q is not a version such as 1.34.0", f.cluster.KubeVersion)
		}
		var err error
		f.keys, err = ageKeys()
		return err
	}
}

func (f *renderFlags) options(progress *cli.Progress) preview.Options {
	cluster := f.cluster
	cluster.APIVersions = append(render.BuiltInAPIs(), cluster.APIVersions...)
	return preview.Options{Selection: f.Selection, Cluster: cluster, Renderer: render.Isolate(Workers()), Keys: f.keys, Progress: progress.Count}
}
