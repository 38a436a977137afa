package remote

import (
	"net/url"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/cmd/internal/cli"
)

// filter is the flags that pick clusters and apps.
type filter struct {
	clusters, apps, projects, appSets []string
	selector                          string
}

func (f *filter) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.clusters, "cluster", nil, "only these clusters; `names` or globs")
	flags.StringSliceVar(&f.apps, "app", nil, "only these apps; `names` or globs")
	flags.StringSliceVar(&f.projects, "project", nil, "only the apps of these `projects`")
	flags.StringSliceVar(&f.appSets, "appset", nil, "only the apps of these `AppSets`")
	flags.StringVarP(&f.selector, "selector", "l", "", "only clusters whose keys in the map match, as in env=prod,wave!=canary")
}

func (f *filter) narrowsApps() bool { return len(f.apps)+len(f.projects)+len(f.appSets) > 0 }

func (f *filter) isEmpty() bool { return !f.narrowsApps() && len(f.clusters) == 0 && f.selector == "" }

func (f *filter) query(withApps bool) (url.Values, error) {
	if _, err := labels.Parse(f.selector); err != nil {
		return nil, cli.Usagef("--selector: %w", err)
	}
	return url.Values{
		"cluster": f.clusters, "app": f.apps, "project": f.projects, "appSet": f.appSets,
		"selector": {f.selector}, "apps": {strconv.FormatBool(withApps)},
	}, nil
}
