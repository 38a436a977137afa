package remote

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type historyFlags struct {
	connection
	filter
	format cli.Format
	since  string
}

func newHistoryCommand() *cobra.Command {
	var flags historyFlags
	command := &cobra.Command{
		Use:   "history [APP]",
		Short: "Show what has changed, and who did what",
		Long: `With no app, history is the fleet's timeline: the commits that changed apps, what people did through the hub and
the proxy, and how rollouts ended. The newest comes first.

With an app, it lists the last contents that its clusters had, each with its commit and its outcome, and then people's
actions and the hand edits that were undone. 'hubward rollback --to' takes an ID or a commit from that list.
Where a cluster is offline, it shows what the hub knows and says what is missing.`,
		Example: `  hubward history --since 12h
  hubward history --project shop -l env=prod --since 2026-01-02T22:00:00Z
  hubward history streams
  hubward history streams --cluster east-1 -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.connection.addFlags(command)
	flags.filter.addFlags(command)
	cli.AddFormatFlag(command, &flags.format)
	command.Flags().StringVar(&flags.since, "since", "", "only what happened within a duration such as 90m or 2d, or since a `time` such as 22:00 or 2026-01-02")
	return command
}

func (f *historyFlags) run(command *cobra.Command, args []string) error {
	query, err := f.query(false)
	if err != nil {
		return err
	}
	if len(args) > 0 && (args[0] == "" || len(f.apps) > 0) {
		return cli.Usagef("name one app, or give --app to narrow the fleet's timeline")
	}
	if command.Flags().Changed("since") {
		since, err := parseSince(f.since, time.Now())
		if err != nil {
			return cli.Usagef("--since: %w", err)
		}
		query.Set("since", since.UTC().Format(time.RFC3339Nano))
	}
	client, err := f.connect()
	if err != nil {
		return err
	}
	screen := &screen{out: command.OutOrStdout(), format: f.format}
	if len(args) == 0 {
		timeline, err := get[*v1alpha1.Timeline](command.Context(), client, "/history", query)
		if err != nil {
			return err
		}
		return show(screen, timeline, func(p *page) { drawTimeline(p, timeline, query.Has("since")) })
	}
	route := "/apps/" + url.PathEscape(args[0]) + "/history"
	if len(f.clusters) == 1 && !f.narrowsApps() && f.selector == "" && !strings.ContainsAny(f.clusters[0]+args[0], `*?[\`) {
		route = "/clusters/" + url.PathEscape(f.clusters[0]) + route
	}
	history, err := get[*v1alpha1.AppHistory](command.Context(), client, route, query)
	if err != nil {
		return err
	}
	return show(screen, history, func(p *page) { drawAppHistory(p, history, query.Has("since")) })
}

// parseSince takes a time with no zone for a local one, and a time of day for the last that it was so.
func parseSince(text string, now time.Time) (time.Time, error) {
	since, read := readSince(text, now)
	switch {
	case !read:
		return since, fmt.Errorf("%q is neither a duration such as 90m or 2d, nor a time such as 22:00, 2026-01-02 or 2026-01-02T22:00:00Z", text)
	case since.After(now):
		return since, fmt.Errorf("%q is in the future", text)
	}
	return since, nil
}

func readSince(text string, now time.Time) (time.Time, bool) {
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago), true
	}
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return now.AddDate(0, 0, -int(days)), err == nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, true
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, true
		}
	}
	return time.Time{}, false
}
