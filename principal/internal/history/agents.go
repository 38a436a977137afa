package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

const (
	// One agent has agentPatience to answer, and all of a request's together one of the others.
	agentPatience    = 5 * time.Second
	timelinePatience = 2 * time.Second
	appPatience      = 20 * time.Second
	missingNames     = 3
)

// AskHistory puts resourceproxy.AskHistory to a cluster.
type AskHistory func(ctx context.Context, cluster string, query resourceproxy.HistoryQuery) (*resourceproxy.HistoryReply, error)

// past is what one agent has said, or why it has not.
type past struct {
	placement
	resourceproxy.HistoryReply
	unknown string
}

func askAgents(ctx context.Context, fleet summary.Fleet, ask AskHistory, asked []placement, patience time.Duration) []past {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pasts := make([]past, len(asked))
	var asking errgroup.Group
	asking.SetLimit(limit.HistoryAgents)
	for i, at := range asked {
		one := &pasts[i]
		one.placement = at
		switch connection, agent := fleet.Roster.Connection(at.cluster), fleet.Roster.Get(at.cluster).Agent(); {
		case connection == v1alpha1.ConnectionNotJoined:
			one.unknown = "it has not joined"
		case connection != v1alpha1.ConnectionConnected || agent == nil:
			one.unknown = "its agent is not connected"
		case agent.Protocol < event.Protocol:
			one.unknown = "its agent is too old to keep a history: upgrade the agent"
		case i >= limit.HistoryClusters:
			one.unknown = fmt.Sprintf("only %d agents are asked at once: name fewer clusters", limit.HistoryClusters)
		default:
			asking.Go(func() error { one.ask(ctx, ask); return nil })
		}
	}
	_ = asking.Wait() // None fails.
	return pasts
}

// ask trusts the agent with neither the length of its answer nor what is in its texts.
func (p *past) ask(ctx context.Context, ask AskHistory) {
	ctx, cancel := context.WithTimeout(ctx, agentPatience)
	defer cancel()
	reply, err := ask(ctx, p.cluster, resourceproxy.HistoryQuery{App: p.app})
	if err != nil {
		p.unknown = "its agent did not answer"
		return
	}
	p.Revisions, p.Repairs = first(reply.Revisions, limit.HistoryRevisions), first(reply.Repairs, limit.HistoryEntries)
	for i := range p.Revisions {
		r := &p.Revisions[i]
		r.Clusters, r.ClusterCount, r.CurrentCount, r.Outcomes = nil, 0, 0, nil
		texts := []*string{&r.ID, &r.Digest, &r.Cause, &r.Message, &r.Project, (*string)(&r.Outcome)}
		if r.Commit != nil {
			texts = append(texts, &r.Commit.SHA, &r.Commit.RepoURL, &r.Commit.Author, &r.Commit.Subject)
		}
		for _, text := range texts {
			*text = limit.OneLine(*text, limit.MessageBytes)
		}
	}
}

// repairs returns the undone hand edits that a query keeps.
func (v *sight) repairs(pasts []past) (entries []v1alpha1.HistoryEntry) {
	for _, one := range pasts {
		for _, repair := range one.Repairs {
			if len(repair.Apps) != 1 || one.app != "" && repair.Apps[0] != one.app {
				continue
			}
			// Agents tell whole seconds, and a repair comes after the write that it undoes.
			entry := Entry{
				Kind: v1alpha1.EntryRepair, At: repair.At.Add(time.Second - time.Millisecond), Action: "repair", By: repair.By, Message: repair.Message,
				Projects: first(repair.Projects, 1), Apps: []string{limit.OneLine(repair.Apps[0], limit.HistoryTextBytes)}, Clusters: []string{one.cluster},
			}.tidy(time.Time{})
			if shown := v.entry(&entry); shown != nil {
				shown.Message = v.fleet.Censor(one.cluster).Text(shown.Message)
				entries = append(entries, *shown)
			}
		}
	}
	return entries
}

// missing says for which clusters something is not known, and why. It is empty if there are none.
func missing(what string, pasts []past) string {
	byCause := map[string][]string{}
	for _, one := range pasts {
		if one.unknown != "" {
			byCause[one.unknown] = append(byCause[one.unknown], one.cluster)
		}
	}
	var texts []string
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		clusters := sorted(byCause[cause])
		text := strings.Join(first(clusters, missingNames), ", ")
		if len(clusters) > missingNames {
			text += fmt.Sprintf(" and %d more", len(clusters)-missingNames)
		}
		texts = append(texts, fmt.Sprintf("%s (%s)", text, cause))
	}
	if len(texts) == 0 {
		return ""
	}
	return fmt.Sprintf("%s are missing for %s", what, strings.Join(texts, "; and for "))
}
