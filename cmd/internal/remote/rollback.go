package remote

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func newRollbackCommand() *cobra.Command {
	var flags orderFlags
	command := &cobra.Command{
		Use:   "rollback APP",
		Short: "Take an app back to earlier content, until a commit mends it",
		Long: `Rollback pins an app at the healthy content before its present one, or at the one that --to names. It shows the
changes, asks, and then follows the clusters for a while. Going back to the last healthy content needs no git.

The pin ends by itself with the commit that changes one of the inputs in which the two contents differ, such as
an image's tag. Other commits leave it. 'hubward resume' ends it too.

With --all, a selector or a glob, it takes back only the app's latest change, and leaves alone the clusters that
never got it. It exits 1 if a chosen cluster is refused, or if the earlier content fails there.`,
		Example: `  hubward rollback shop --cluster east-1 --reason "checkout returns 500"
  hubward rollback shop -l env=prod --dry-run
  hubward rollback shop --all --to 4f1c2ab --yes`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			switch err := flags.complete(args); {
			case err != nil:
				return err
			case command.Flags().Changed("to") && flags.call.To == "":
				return cli.Usagef("--to is empty; take a content's ID or a commit from 'hubward history'")
			case flags.patience <= 0:
				return cli.Usagef("--timeout must be longer than nothing")
			}
			way := &wayBack{progress: func() *cli.Progress { return cli.StartProgress(command.ErrOrStderr(), "Going back") }}
			answer, err := flags.run(command, orderAction{route: "rollback", done: "rolled back", question: flags.rollbackQuestion, confirm: way.follow})
			if err != nil {
				return err
			}
			if at := slices.IndexFunc(answer.Effects, func(effect v1alpha1.Effect) bool { return effect.Refusal != "" && !effect.Needless }); at >= 0 {
				refused := answer.Effects[at]
				return fmt.Errorf("refused on %s: %s", someOf(refused.Clusters, len(refused.Clusters)), oneLine(refused.Refusal))
			}
			return way.failure()
		},
	}
	flags.addFlags(command)
	command.Flags().StringVar(&flags.call.To, "to", "", "go to the content with this `ID` in 'hubward history', or that the cluster had at this commit")
	command.Flags().DurationVar(&flags.patience, "timeout", 30*time.Second, "follow the clusters for this long; the pin stays either way")
	return command
}

func (f *orderFlags) rollbackQuestion(answer *v1alpha1.OrderAnswer) string {
	question := fmt.Sprintf("Roll back %s on %s", oneLine(f.call.App), cli.Count(len(clustersOf(answer)), "cluster"))
	if slices.ContainsFunc(answer.Effects, func(effect v1alpha1.Effect) bool { return effect.Unknown != "" }) {
		question += ", although not all of the changes are known"
	}
	return question
}

// stage is how far a cluster has got with a rollback.
type stage int

// From stageOffline on, following a cluster for some seconds more would tell nothing new.
const (
	stageUnheard stage = iota
	stageGoing
	stageBack
	stageOffline
	stageEnded
	stageFailed
	stageHealthy
)

var stageWords = map[stage]string{
	stageUnheard: "No word yet from", stageGoing: "Still on the way on", stageBack: "Back, and not healthy so far, on", stageOffline: "Waiting for the agent of",
	stageEnded: "The pin has already ended on", stageFailed: "Failed on", stageHealthy: "Back and healthy on",
}

// stand is a stage, and what the agent says of it.
type stand struct {
	stage
	detail string
}

// standOf believes only what an agent that is connected reports under this very pin.
func standOf(cluster v1alpha1.ClusterSummary, order v1alpha1.Order, before stage) stand {
	var app v1alpha1.AppSummary
	if at := slices.IndexFunc(cluster.Apps, func(app v1alpha1.AppSummary) bool { return app.Name == order.App }); at >= 0 {
		app = cluster.Apps[at]
	}
	switch reported := app.Reported; {
	case cluster.Connection != v1alpha1.ConnectionConnected:
		return stand{stageOffline, "it is not connected, and goes back when it is"}
	case app.Pin == nil && before != stageUnheard && before != stageOffline:
		return stand{stage: stageEnded}
	case reported == nil || reported.Pin != order.ID:
		return stand{stage: stageUnheard}
	case reported.Sync == v1alpha1.SyncFailed, reported.Sync == v1alpha1.SyncHeld:
		return stand{stageFailed, reported.Message}
	case reported.Applied != reported.Received || reported.Sync != v1alpha1.SyncApplied && reported.Sync != v1alpha1.SyncDrifted:
		return stand{stageGoing, reported.Message}
	case reported.Health != v1alpha1.HealthHealthy:
		return stand{stageBack, reported.HealthMessage}
	}
	return stand{stage: stageHealthy}
}

// wayBack follows the clusters of one rollback.
type wayBack struct {
	progress func() *cli.Progress
	stands   map[string]stand
}

func (w *wayBack) follow(ctx context.Context, c *client, answer *v1alpha1.OrderAnswer, p *page) {
	order, all := &answer.Orders[0], clustersOf(answer)
	query := url.Values{"app": {order.App}, "apps": {"true"}}
	if w.stands = map[string]stand{}; len(all) <= namedClusters {
		query["cluster"] = all
	}
	for _, name := range all {
		w.stands[name] = stand{}
	}
	progress := w.progress()
	err := watch(ctx, c, "/fleet", query, func(status *v1alpha1.FleetStatus) (bool, error) {
		for _, cluster := range status.Clusters {
			if before, chosen := w.stands[cluster.Name]; chosen {
				w.stands[cluster.Name] = standOf(cluster, order.Order, before.stage)
			}
		}
		left := len(w.at(stageUnheard, stageGoing, stageBack))
		progress.Count(len(all)-left, len(all))
		return left == 0, nil
	})
	progress.Stop()

	unconfirmed := w.at(stageUnheard, stageOffline)
	order.Unconfirmed, order.UnconfirmedCount = unconfirmed[:min(len(unconfirmed), shownLines)], len(unconfirmed)
	p.line("%s", p.Bold(orderTitle(*order)))
	w.draw(p)
	if err != nil && ctx.Err() == nil {
		p.line("  %s", p.Yellow("Could not ask for the agents' word: "+oneLine(err.Error())))
	}
	if len(w.at(stageHealthy)) < len(all) {
		p.line("  To follow it: hubward status --app %s", oneLine(order.App))
	}
	p.line("  To end it without a commit: %s", resumeCommand(*order))
}

// at returns the clusters at some stages, sorted.
func (w *wayBack) at(stages ...stage) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.stands)), func(name string) bool { return !slices.Contains(stages, w.stands[name].stage) })
}

func (w *wayBack) draw(p *page) {
	colours := map[stage]func(string) string{stageHealthy: p.Green, stageFailed: p.Red}
	for at := stageHealthy; at >= stageUnheard; at-- {
		clusters, colour := w.at(at), colours[at]
		if len(clusters) == 0 {
			continue
		} else if colour == nil {
			colour = p.Yellow
		}
		line := stageWords[at] + " " + someOf(clusters, len(clusters))
		if detail := w.stands[clusters[0]].detail; detail != "" {
			line += ": " + oneLine(detail)
		}
		p.line("  %s", colour(line))
	}
}

func (w *wayBack) failure() error {
	failed := w.at(stageFailed)
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("the pin stands, but the app is not back on %s: %s", someOf(failed, len(failed)), oneLine(cmp.Or(w.stands[failed[0]].detail, "it has failed")))
}
