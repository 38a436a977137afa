package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// requestedSync is what was asked of one cluster.
type requestedSync struct {
	Cluster string   `json:"cluster"`
	Apps    []string `json:"apps"`
	Token   int64    `json:"token"`
	// Passed, Waiting and Ordered are the answer's.
	Passed  []string              `json:"passed,omitempty"`
	Waiting []v1alpha1.AppFailure `json:"waiting,omitempty"`
	Ordered []v1alpha1.AppFailure `json:"ordered,omitempty"`
}

type syncFlags struct {
	connection
	filter
	format               cli.Format
	all, yes, regenerate bool
	force, dryRun        bool
	reason               string
}

func newSyncCommand() *cobra.Command {
	var flags syncFlags
	command := &cobra.Command{
		Use:   "sync [APP...]",
		Short: "Have agents render and apply apps now, manual ones too",
		Long: `Sync has each chosen app rendered and applied again. That brings a manual app up to date, repairs drift
where selfHeal is off, and retries a failure at once. Given its name, it lets a manual app's removal go ahead.
Apps of projects that you may not operate are left out.
It never lets a guarded deletion through. Before it syncs the whole fleet, or regenerates several apps, it asks.

The passwords, keys and certificates that a chart has generated stay as they are. --regenerate makes them all
anew, which locks the app out of a database that keeps the old password.

The request is kept until the agent has carried it out, so it also reaches a cluster that is offline.
For a manual app it covers only the content that is wanted now: a later commit waits for a sync of its own.

A change that waits for a window or a wave stays waiting. --force lets it through on the clusters that you name,
after showing it and asking. That takes the force permission, and goes into the history. The next commit waits again.
A suspended or pinned app keeps its order: its agent gets the change, so that a resume goes straight to it.`,
		Example: `  hubward sync streams --cluster east-1
  hubward sync --project shop -l env=staging
  hubward sync shop --cluster east-1 --regenerate
  hubward sync shop --cluster east-1 --force --reason "fix for the checkout"`,
		RunE: func(command *cobra.Command, apps []string) error {
			if flags.apps = append(flags.apps, apps...); flags.isEmpty() && !flags.all {
				return cli.Usagef("name the apps or clusters to sync, or give --all")
			}
			if err := flags.checkForce(); err != nil {
				return err
			}
			return flags.run(command)
		},
	}
	flags.connection.addFlags(command)
	flags.filter.addFlags(command)
	cli.AddFormatFlag(command, &flags.format)
	command.Flags().BoolVar(&flags.all, "all", false, "sync every app of the fleet")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask")
	command.Flags().BoolVar(&flags.regenerate, "regenerate", false, "make the apps' generated passwords, keys and certificates anew")
	command.Flags().BoolVar(&flags.force, "force", false, "pass a closed window, or a wave that has not reached the clusters")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only show what it would do")
	command.Flags().StringVar(&flags.reason, "reason", "", "say why, for the history")
	return command
}

func (f *syncFlags) run(command *cobra.Command) (failures error) {
	query, err := f.query(true)
	if err != nil {
		return err
	}
	client, err := f.connect()
	if err != nil {
		return err
	}
	status, err := get[*v1alpha1.FleetStatus](command.Context(), client, "/fleet", query)
	if err != nil {
		return err
	}

	chosen := f.choose(f.skipOrdered(command.ErrOrStderr(), status.Clusters))
	if len(chosen) == 0 {
		return errors.New("no app on a joined cluster matches")
	}
	if f.force {
		if chosen, failures = f.rehearse(command.Context(), client, chosen); len(chosen) == 0 {
			return failures
		}
		showForced(command.ErrOrStderr(), chosen)
	}
	if f.asks(chosen) && !f.yes && !f.dryRun && !cli.Confirm(command, f.question(chosen)) {
		return errors.Join(failures, errors.New("nothing was synced; to sync without being asked, add --yes"))
	}

	out, requested := command.OutOrStdout(), []requestedSync{}
	var waiting gatedApps
	for _, cluster := range chosen {
		one, err := f.request(command.Context(), client, cluster, f.dryRun)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		requested = append(requested, one)
		if waiting.addWaiting(cluster, one); f.format == "" {
			fmt.Fprintln(out, f.outcome(cluster, one))
		}
	}
	showWaiting(command.ErrOrStderr(), waiting)
	if f.format != "" {
		failures = errors.Join(failures, f.format.Print(out, map[string][]requestedSync{"syncs": requested}))
	}
	return failures
}

// rehearse leaves the clusters that would take the sync, so that nobody is shown, or asked about, what is refused.
func (f *syncFlags) rehearse(ctx context.Context, client *client, chosen []v1alpha1.ClusterSummary) (taking []v1alpha1.ClusterSummary, refusals error) {
	for _, cluster := range chosen {
		if _, err := f.request(ctx, client, cluster, true); err != nil {
			refusals = errors.Join(refusals, err)
		} else {
			taking = append(taking, cluster)
		}
	}
	return taking, refusals
}

// request binds the sync to what the status has shown.
func (f *syncFlags) request(ctx context.Context, client *client, cluster v1alpha1.ClusterSummary, dryRun bool) (requestedSync, error) {
	call := v1alpha1.SyncCall{Regenerate: f.regenerate, Force: f.force, Reason: f.reason, DryRun: dryRun, Wanted: map[string]string{}, Awaits: map[string]string{}}
	for _, app := range cluster.Apps {
		call.Apps, call.Wanted[app.Name] = append(call.Apps, app.Name), app.Wanted
		if f.force || app.ManualSync {
			call.Awaits[app.Name] = app.Awaits
		}
	}
	answer, err := post[v1alpha1.SyncAnswer](ctx, client, call, "clusters", cluster.Name, "sync")
	return requestedSync{cluster.Name, call.Apps, answer.Token, answer.Passed, answer.Waiting, answer.Ordered}, err
}

func (f *syncFlags) outcome(cluster v1alpha1.ClusterSummary, requested requestedSync) string {
	verb, when := "will", ""
	if f.dryRun {
		verb = "would"
	}
	if cluster.Connection != v1alpha1.ConnectionConnected {
		when = ", once its agent is back"
	}
	var lines []string
	synced := slices.DeleteFunc(slices.Clone(requested.Apps), func(app string) bool {
		return slices.ContainsFunc(requested.Ordered, func(one v1alpha1.AppFailure) bool { return one.App == app })
	})
	if len(synced) > 0 {
		lines = append(lines, fmt.Sprintf("%s %s sync %s%s", oneLine(cluster.Name), verb, someOf(synced, len(synced)), when))
	}
	for _, one := range requested.Ordered {
		what := fmt.Sprintf("%s on %s", one.App, cluster.Name)
		if slices.Contains(requested.Passed, one.App) {
			what = fmt.Sprintf("%s %s be sent the change of %s%s", cluster.Name, verb, one.App, when)
		}
		lines = append(lines, oneLine(what+"; "+one.Message))
	}
	return strings.Join(lines, "\n")
}

// choose leaves of each joined cluster the apps to sync, and drops the clusters that have none.
func (f *syncFlags) choose(clusters []v1alpha1.ClusterSummary) (chosen []v1alpha1.ClusterSummary) {
	// If the person may sync none, the principal is left to say why.
	maySyncSome := slices.ContainsFunc(clusters, func(cluster v1alpha1.ClusterSummary) bool {
		return slices.ContainsFunc(cluster.Apps, func(app v1alpha1.AppSummary) bool { return !f.isDenied(app) })
	})
	for _, cluster := range clusters {
		// A sync lets a manual app's removal go ahead, so it takes that app's very name.
		cluster.Apps = slices.DeleteFunc(cluster.Apps, func(app v1alpha1.AppSummary) bool {
			removes := app.State == v1alpha1.AppRemoving || app.ManualSync && app.Awaits == v1alpha1.AwaitsRemoval && !f.force
			return (removes || f.isDenied(app) && maySyncSome) && !slices.Contains(f.apps, app.Name)
		})
		if len(cluster.Apps) > 0 && cluster.Connection != v1alpha1.ConnectionNotJoined {
			chosen = append(chosen, cluster)
		}
	}
	return chosen
}

// asks reports whether the call is forced, or is for everything, however that is written, or would regenerate more than one app's values.
func (f *syncFlags) asks(chosen []v1alpha1.ClusterSummary) bool {
	everything := f.selector == ""
	for _, names := range [][]string{f.clusters, f.apps, f.projects, f.appSets} {
		everything = everything && (len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.Trim(name, "*") == "" }))
	}
	apps := map[string]bool{}
	for _, cluster := range chosen {
		for _, app := range cluster.Apps {
			apps[app.Name] = true
		}
	}
	return f.force || f.all || everything || f.regenerate && len(apps) > 1
}

func (f *syncFlags) question(chosen []v1alpha1.ClusterSummary) string {
	apps, manual := 0, 0
	for _, cluster := range chosen {
		for _, app := range cluster.Apps {
			if apps++; app.State == v1alpha1.AppManual {
				manual++
			}
		}
	}
	question := fmt.Sprintf("Sync %s on %s", cli.Count(apps, "app"), cli.Count(len(chosen), "cluster"))
	if f.force {
		question += ", past closed windows and waiting waves"
	}
	if manual > 0 {
		question += ", and so release the waiting changes of " + cli.Count(manual, "manual app")
	}
	if f.regenerate {
		question += ", with new passwords, keys and certificates"
	}
	return question + "?"
}
