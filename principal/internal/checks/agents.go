package checks

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
)

// tunnelTime is what the way to an agent and back may take, beyond the agent's own limit.
const tunnelTime = 5 * time.Second

// ThroughAgents asks each cluster by its agent's tunnel.
func ThroughAgents(front *resourceproxy.Front, view *fleet.View) Ask {
	return func(ctx context.Context, cluster string, checks []v1alpha1.Check) []rollout.Answer {
		if agent := view.Get(cluster).Agent(); agent != nil && agent.Protocol < event.ChecksProtocol {
			return unanswered(checks, fmt.Sprintf("upgrade the agent: version %.64s cannot ask a check", agent.AgentVersion))
		}
		var query resourceproxy.ChecksQuery
		for _, check := range checks {
			query.Queries = append(query.Queries, check.Prometheus)
		}
		ctx, cancel := context.WithTimeout(ctx, limit.CheckTime+tunnelTime)
		defer cancel()
		reply, err := resourceproxy.AskChecks.Ask(ctx, front, cluster, query)
		if err != nil {
			return unanswered(checks, err.Error())
		}
		return answersOf(checks, reply)
	}
}

func unanswered(checks []v1alpha1.Check, problem string) []rollout.Answer {
	return slices.Repeat([]rollout.Answer{{Problem: problem}}, len(checks))
}

func answersOf(checks []v1alpha1.Check, reply *resourceproxy.ChecksReply) []rollout.Answer {
	if len(reply.Answers) != len(checks) {
		return unanswered(checks, "the agent did not answer each check")
	}
	answers := make([]rollout.Answer, len(checks))
	for i, given := range reply.Answers {
		answers[i].Problem = given.Problem
		lowest, lowestErr := strconv.ParseFloat(given.Lowest, 64)
		highest, highestErr := strconv.ParseFloat(given.Highest, 64)
		if lowestErr == nil && highestErr == nil && !math.IsNaN(lowest) && !math.IsNaN(highest) {
			answers[i].Values = []float64{lowest, highest}
		}
	}
	return answers
}
