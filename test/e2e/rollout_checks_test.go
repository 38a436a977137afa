package e2e

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// rollingBack has the set of a wavedApp roll back by itself.
func rollingBack(content files) files {
	return content.with(files{"appsets/web.yaml": strings.Replace(content["appsets/web.yaml"], "rollout: {", "rollout: {onFailure: rollback, ", 1)})
}

func TestAWaveAsksPrometheusAndRollsBackByItself(t *testing.T) {
	t.Parallel()
	prometheus := newMonitoring(t)
	f := newFleet(t, setup{
		Clusters: []string{"east", "west"}, AgentFlags: []string{prometheus.agentFlag()}, Replicas: 2,
		Files: wavedApp("good", wave("canary", "")).with(files{"clusters.yaml": "east: {wave: canary}\nwest: {}\n"}),
	})
	f.expose(prometheus, "east")
	untouched := f.waitValue("west", "web", "good")
	f.waitRollout(v1alpha1.RolloutComplete, "")
	release := func(value string) files {
		return rollingBack(wavedApp(value, wave("canary", "checks: ["+prometheus.check("errors", "errors", "max: 1")+"]")))
	}

	// One series of two is out of bounds. The change also brings an app, which goes again.
	prometheus.Set(`errors{pod="a"} 0`, `errors{pod="b"} 7`)
	change := release("bad").with(configMapApp("extra", "new"))
	change["appsets/web.yaml"] = strings.NewReplacer(
		"[{clusters: {}}]", "[{matrix: {generators: [{clusters: {}}, {list: {elements: [{app: web}, {app: extra}]}}]}}]",
		"    metadata: {name: web}", "    metadata: {name: '{{app}}'}", "apps/web", "'apps/{{app}}'",
	).Replace(change["appsets/web.yaml"])
	bad := f.commit(change)
	const cause = "east: check errors is 7, outside its bound of max 1"
	f.hubward("wait", bad).exits(1, "was rolled back at wave canary of web", cause)
	f.hubward("rollout", "abort", "web", "--wait").exits(0, "is back on commit", cause, "check errors of canary", "7 on east")
	f.waitValue("east", "web", "good")
	f.waitGone("east", "extra")
	f.requireUntouched("west", untouched)
	f.hubward("status").exits(0, "Rolled back at wave canary", cause)
	for _, replica := range f.Principals {
		f.waitMetric(replica.Server, "hubward_rollouts_rolled_back", 1)
		f.waitMetric(replica.Server, `hubward_rollout_check_value{appset="web",check="errors",cluster="east",wave="canary"}`, 7)
	}

	// With no data the next change waits, and only force would pass it.
	prometheus.Set()
	f.commit(release("unseen"))
	wait.For(t, "the check to get no data", func() error {
		return contains(f.hubward("rollout", "status").ok(), "waits for an answer to check errors (east: the query gives no data)")
	})
	f.hubward("rollout", "promote", "web").exits(1, "has no usable answer")
	f.requireUntouched("west", untouched)

	prometheus.Set(`errors{pod="a"} 0.5`)
	f.hubward("wait", f.commit(release("mended"))).exits(0, "is healthy")
	f.waitValue("west", "web", "mended")
	f.hubward("rollout", "status").exits(0, "Complete", "Passed", "0.5 on east")
	f.hubward("wait", bad).exits(1, "was rolled back", cause)
	f.hubward("history", "web", "--cluster", "east").exits(0, "FailedWave", "Healthy (current)", cause)
}
