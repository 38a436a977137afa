package remote

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// sopsFormat is the value of age: in .sops.yaml, and of sops --age.
const sopsFormat cli.Format = "sops"

// recipientList is who can open the files of one project's apps, or of those in none.
type recipientList struct {
	Secret     string      `json:"secret"`
	Recipients []recipient `json:"recipients"`
	// Without are the clusters that have no key in the Secret, and Unknown those whose agents have not said.
	Without []string `json:"without"`
	Unknown []string `json:"unknown"`
	// Withheld are the clusters on which the Secret is not the asker's to see.
	Withheld []string `json:"withheld,omitempty"`
}

type recipient struct {
	Recipient string   `json:"recipient"`
	Clusters  []string `json:"clusters"`
}

func newRecipientsCommand() *cobra.Command {
	var (
		connection connection
		filter     filter
		format     cli.Format
		project    string
	)
	command := &cobra.Command{
		Use:   "recipients",
		Short: "List the clusters' public age keys, to encrypt files for",
		Long: `Each agent reports the public halves of the keys in its Secret hubward-sops, and in hubward-sops-PROJECT
for a Project's apps. A cluster is taken at its word, so compare a recipient that is new to you with its key.

With -o sops it prints the value for age: in .sops.yaml. That fails if a cluster has not reported its keys,
since a file that is encrypted for the rest would lock it out.`,
		Example: `  hubward recipients
  hubward recipients -l env=prod -o sops
  hubward recipients --project payments --cluster east-1`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			query, err := filter.query(false)
			if err != nil {
				return err
			}
			client, err := connection.connect()
			if err != nil {
				return err
			}
			status, err := get[*v1alpha1.FleetStatus](command.Context(), client, "/fleet", query)
			if err != nil {
				return err
			}
			list := recipientsOf(status.Clusters, v1alpha1.KeySecretName(project))
			if format != sopsFormat {
				return show(&screen{out: command.OutOrStdout(), format: format}, list, list.draw)
			}
			line, err := list.forSOPS()
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), line)
			}
			return err
		},
	}
	connection.addFlags(command)
	cli.AddFormatFlag(command, &format, sopsFormat)
	flags := command.Flags()
	flags.StringVar(&project, "project", "", "list the keys of this `Project`, and not those for the apps that are in none")
	flags.StringSliceVar(&filter.clusters, "cluster", nil, "only these clusters; `names` or globs")
	flags.StringVarP(&filter.selector, "selector", "l", "", "only clusters whose keys in the map match, as in env=prod,wave!=canary")
	return command
}

// recipientsOf leaves out the clusters that get no apps, being revoked or not in the map.
func recipientsOf(clusters []v1alpha1.ClusterSummary, name string) *recipientList {
	list := &recipientList{Secret: name, Recipients: []recipient{}, Without: []string{}, Unknown: []string{}}
	holders := map[string][]string{}
	for _, cluster := range clusters {
		if !cluster.Listed || cluster.Connection == v1alpha1.ConnectionRevoked {
			continue
		}
		if cluster.Keyring.Withholds(name) {
			list.Withheld = append(list.Withheld, cluster.Name)
			continue
		}
		recipients, known := cluster.Keyring.Recipients(name)
		if !known {
			list.Unknown = append(list.Unknown, cluster.Name)
		} else if len(recipients) == 0 {
			list.Without = append(list.Without, cluster.Name)
		}
		for _, one := range recipients {
			holders[one] = append(holders[one], cluster.Name)
		}
	}
	for _, one := range slices.Sorted(maps.Keys(holders)) {
		list.Recipients = append(list.Recipients, recipient{one, holders[one]})
	}
	return list
}

func (l *recipientList) whyWithheld() string {
	return fmt.Sprintf("the keys in Secret %s on %s are not yours to see: name a project of yours with --project", oneLine(l.Secret), someOf(l.Withheld, len(l.Withheld)))
}

func (l *recipientList) forSOPS() (string, error) {
	if len(l.Withheld) > 0 {
		return "", errors.New(l.whyWithheld())
	}
	if len(l.Unknown) > 0 {
		return "", fmt.Errorf("the keys of %s are not known: wait for an agent of this release to connect, or leave it out with --cluster or --selector",
			someOf(l.Unknown, len(l.Unknown)))
	} else if len(l.Recipients) == 0 {
		return "", fmt.Errorf("no cluster has a key in Secret %s", l.Secret)
	}
	all := make([]string, len(l.Recipients))
	for i, one := range l.Recipients {
		all[i] = cli.Printable(one.Recipient)
	}
	return strings.Join(all, ","), nil
}

func (l *recipientList) draw(p *page) {
	rows := [][]string{{"RECIPIENT", "CLUSTERS"}}
	for _, one := range l.Recipients {
		rows = append(rows, []string{cli.Printable(one.Recipient), someOf(one.Clusters, len(one.Clusters))})
	}
	if len(l.Without) > 0 {
		rows = append(rows, []string{p.Yellow("no key in Secret " + oneLine(l.Secret)), someOf(l.Without, len(l.Without))})
	}
	if len(l.Unknown) > 0 {
		rows = append(rows, []string{p.Yellow("not reported"), someOf(l.Unknown, len(l.Unknown))})
	}
	if len(rows) > 1 || len(l.Withheld) == 0 {
		p.table("", rows)
	}
	if len(l.Withheld) > 0 {
		p.line("%s", p.Yellow(l.whyWithheld()))
	}
}

// drawMissingKeys names every cluster of the files that it shows, as each needs a person.
func drawMissingKeys(p *page, status *v1alpha1.FleetStatus) {
	if len(status.MissingKeys)+len(status.KeyProblems) == 0 {
		return
	}
	p.heading("Keys")
	named := map[string]bool{}
	var others []string
	for i, missing := range status.MissingKeys {
		if i < shownLines {
			p.line("  %s cannot be decrypted on %s", p.Red(oneLine(missing.File)), cli.Printable(strings.Join(missing.Clusters, ", ")))
			p.line("    %s", oneLine(fmt.Sprintf("Secret %s has no key for it; it is in %s, and is encrypted for %s",
				missing.Secret, cli.SomeOf(missing.Apps, missing.AppCount), missing.EncryptedFor)))
		}
		for _, cluster := range missing.Clusters {
			if i >= shownLines && !named[cluster] {
				others = append(others, fmt.Sprintf("%s (%s)", cluster, missing.File))
			}
			named[cluster] = true
		}
	}
	if len(others) > 0 {
		p.line("  Other files cannot be decrypted on %s", cli.Printable(strings.Join(others, ", ")))
	}
	p.more(len(status.MissingKeys))
	for _, problem := range status.KeyProblems[:min(len(status.KeyProblems), shownLines)] {
		p.line("  %s on %s: %s", p.Yellow("Secret "+oneLine(problem.Secret)), someOf(problem.Clusters, len(problem.Clusters)), oneLine(problem.Message))
	}
	p.more(len(status.KeyProblems))
}
