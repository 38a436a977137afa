package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// agentPatience is how long a command waits for the agents' word on an order, and askAgainAfter how often it looks.
	agentPatience = 5 * time.Second
	askAgainAfter = 200 * time.Millisecond
)

// orderFlags are what suspend, rollback and resume share.
type orderFlags struct {
	connection
	format cli.Format
	call   v1alpha1.OrderCall
	yes    bool
	// patience, if set, takes the place of agentPatience.
	patience time.Duration
}

// orderAction is what differs between them.
type orderAction struct {
	// route is the call's, and done what it does, as in "nothing was rolled back".
	route, done string
	// question is asked once the dry run has been shown.
	question func(*v1alpha1.OrderAnswer) string
	// confirm waits for the agents' word, brings the answer up to date with it, and says what came of the call.
	confirm func(context.Context, *client, *v1alpha1.OrderAnswer, *page)
}

func (f *orderFlags) addFlags(command *cobra.Command) {
	f.connection.addFlags(command)
	cli.AddFormatFlag(command, &f.format)
	flags := command.Flags()
	flags.StringSliceVar(&f.call.Clusters, "cluster", nil, "on these clusters; `names` or globs")
	flags.StringVarP(&f.call.Selector, "selector", "l", "", "on the clusters whose keys in the map match, as in env=prod,wave!=canary")
	flags.BoolVar(&f.call.All, "all", false, "on every cluster")
	flags.StringVar(&f.call.Reason, "reason", "", "say why, for the status and the history")
	flags.BoolVar(&f.call.DryRun, "dry-run", false, "only show what it would do")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
}

// complete takes the app from the arguments, and requires one way of saying where.
func (f *orderFlags) complete(args []string) error {
	if len(args) > 0 {
		// An unset variable in a script must not widen the call to whole clusters.
		if f.call.App = args[0]; f.call.App == "" {
			return cli.Usagef("the app's name is empty")
		}
	}
	ways := 0
	for _, given := range []bool{len(f.call.Clusters) > 0, f.call.Selector != "", f.call.All} {
		if given {
			ways++
		}
	}
	if ways > 1 || ways == 0 && f.call.Order == "" {
		return cli.Usagef("say where with exactly one of --cluster, --selector and --all")
	}
	if _, err := labels.Parse(f.call.Selector); err != nil {
		return cli.Usagef("--selector: %w", err)
	}
	return nil
}

// run shows a dry run, asks, and then makes the call for the state that it showed. It returns the last answer.
func (f *orderFlags) run(command *cobra.Command, action orderAction) (*v1alpha1.OrderAnswer, error) {
	client, err := f.connect()
	if err != nil {
		return nil, err
	}
	ctx, call, out := command.Context(), f.call, &screen{out: command.OutOrStdout(), format: f.format}
	call.DryRun = true
	answer, err := post[*v1alpha1.OrderAnswer](ctx, client, call, action.route)
	if err != nil {
		return nil, err
	}
	refused := len(answer.Effects) > 0 && !slices.ContainsFunc(answer.Effects, func(effect v1alpha1.Effect) bool { return effect.Refusal == "" })
	if f.format == "" || f.call.DryRun || refused {
		if err := show(out, answer, func(p *page) { drawAnswer(p, answer, action.route == resumeRoute) }); err != nil {
			return nil, err
		}
	}
	switch {
	case refused:
		return answer, fmt.Errorf("nothing was %s: %s", action.done, oneLine(answer.Effects[0].Refusal))
	case f.call.DryRun:
		return answer, nil
	case f.yes:
	case f.format != "":
		return nil, fmt.Errorf("nothing was %s: add --yes, or --dry-run only to look", action.done)
	case !cli.Confirm(command, "\n"+action.question(answer)+"?"):
		return nil, fmt.Errorf("nothing was %s; to go ahead without being asked, add --yes", action.done)
	}

	call.DryRun, call.State = false, answer.State
	if answer, err = post[*v1alpha1.OrderAnswer](ctx, client, call, action.route); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(f.patience, agentPatience))
	defer cancel()
	outcome := newPage(out.out)
	outcome.line("")
	if action.confirm(ctx, client, answer, outcome); f.format != "" {
		return answer, f.format.Print(out.out, answer)
	}
	return answer, outcome.writeTo(out.out)
}

// clustersOf returns, in order, the clusters on which a call does something.
func clustersOf(answer *v1alpha1.OrderAnswer) (names []string) {
	for _, effect := range answer.Effects {
		if effect.Refusal == "" {
			names = append(names, effect.Clusters...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// confirmOrders is the orderAction.confirm of a call that makes orders.
func confirmOrders(ctx context.Context, c *client, answer *v1alpha1.OrderAnswer, p *page) {
	heard := map[string]bool{}
	err := poll(ctx, func() (done bool, err error) {
		list, err := get[v1alpha1.OrderList](ctx, c, "/orders", nil)
		done = true
		for i := range answer.Orders {
			made := &answer.Orders[i]
			if at := slices.IndexFunc(list.Orders, func(order v1alpha1.OrderStatus) bool { return order.ID == made.ID }); at >= 0 {
				*made, heard[made.ID] = list.Orders[at], true
			}
			done = done && heard[made.ID] && made.UnconfirmedCount == 0
		}
		return done, err
	})
	for _, order := range answer.Orders {
		switch p.line("%s", p.Bold(orderTitle(order))); {
		case !heard[order.ID]:
			p.line("  %s", p.Yellow("The order is stored, and it is not known yet which agents obey it."))
		case order.UnconfirmedCount == 0 && order.ClusterCount == 1:
			p.line("  %s", p.Green("Its agent obeys."))
		case order.UnconfirmedCount == 0:
			p.line("  %s", p.Green(fmt.Sprintf("All %s obey.", cli.Count(order.ClusterCount, "agent"))))
		default:
			p.line("  Obeyed on %s of %s.", cli.Thousands(order.ClusterCount-order.UnconfirmedCount), cli.Count(order.ClusterCount, "cluster"))
			p.line("  %s", p.Yellow(unconfirmedNote(order)+". An agent goes on as before until it has the order; 'hubward status' tells when."))
		}
		p.line("  To end it: %s", resumeCommand(order))
	}
	if err != nil {
		p.line("%s", p.Yellow("Could not ask for the agents' word: "+oneLine(err.Error())))
	}
}

// poll looks until it is done, fails, or ctx ends, which is no error.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	for {
		done, err := look()
		switch {
		case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
			return nil
		case done || err != nil:
			return err
		case !wake.Pause(ctx, askAgainAfter):
			return nil
		}
	}
}
