package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// askFor bounds a question to a hub that may be down.
const askFor = 2 * time.Second

// truthChecker holds what Hubward says against the clusters, read directly and with no second chance. It heeds only
// what is said of the latest commit: no newer content is on its way, and what works once goes on working.
type truthChecker struct {
	*chaos
	// upheld counts the claims that were checked, by their word.
	upheld map[string]int
	// whim is apart from the faults' own source, since how often it is drawn from depends on timing.
	whim *rand.Rand
}

// ask runs a command that may find no hub to answer it.
func (k *truthChecker) ask(args ...string) outcome { return k.askWithin(askFor, args...) }

func (k *truthChecker) askWithin(patience time.Duration, args ...string) outcome {
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, k.Binary, args...)
	command.Env = append(command.Environ(), "KUBECONFIG="+k.kubeconfig())
	return run(k.t, command)
}

// listen checks all that the API says just now, and what wait says of one app. It returns the rollout, if that is known.
func (k *truthChecker) listen() (web v1alpha1.RolloutStatus) {
	k.t.Helper()
	head := k.fleet.repo.Head()
	var status v1alpha1.FleetStatus
	if json.Unmarshal([]byte(k.ask("status", "--app", "*", "-o", "json").Stdout), &status) != nil {
		return web
	}
	if k.promises.hear(status.Orders); status.Commit != head {
		return web
	}
	// A rollout that may roll back by itself can take away what was healthy a moment ago.
	fleeting := k.repo.rollsBack && slices.ContainsFunc(status.Rollouts, func(rollout v1alpha1.RolloutStatus) bool {
		return rollout.Phase != v1alpha1.RolloutComplete && rollout.Phase != v1alpha1.RolloutAborted
	})
	for _, cluster := range status.Clusters {
		for _, app := range cluster.Apps {
			if app.State == v1alpha1.AppHealthy && (app.Name != "web" || !fleeting) {
				k.uphold("healthy", cluster.Name, k.repo.wants(app.Name))
			}
		}
	}
	for _, web = range status.Rollouts {
		if web.Phase == v1alpha1.RolloutAborted && web.NotBackCount == 0 {
			k.upholdBack(web.CompletedCommit)
		}
	}
	k.listenToWait(head)
	return web
}

// upholdBack leaves out a cluster that a person may have taken further back since.
func (k *truthChecker) upholdBack(commit string) {
	k.t.Helper()
	for _, cluster := range k.clusters {
		if !slices.ContainsFunc(k.person.rolledBack, func(s scope) bool { return s.app == "web" && s.reaches(cluster) }) {
			k.uphold("back", cluster, webObjects(k.repo.webAt[commit]))
		}
	}
}

func (k *truthChecker) listenToWait(head string) {
	k.t.Helper()
	app := pick(k.whim, append(k.promises.suspendedApps(), "web", "dial", chaosAppName(k.whim.IntN(movingApps))))
	waited := k.ask("wait", head, "--app", app, "--timeout=200ms")
	// An app that git no longer has may have gone before it was suspended.
	switch suspended := slices.Contains(k.promises.suspendedApps(), app) && (app == "keeper" || len(k.repo.wants(app)) > 0); {
	case suspended && waited.Code == 0:
		k.t.Fatalf("wait says that %s is done, and it is suspended:\n%s", app, waited.Stdout)
	case suspended:
		k.upheld["not done"]++
	case waited.Code == 0:
		k.upholdReady(app)
	}
}

// upholdReady checks that a wait which has ended well was right about some apps.
func (k *truthChecker) upholdReady(apps ...string) {
	k.t.Helper()
	for _, cluster := range k.clusters {
		for _, app := range apps {
			k.uphold("ready", cluster, k.repo.wants(app))
		}
	}
}

func (k *truthChecker) uphold(word, cluster string, objects []chaosObject) {
	k.t.Helper()
	if len(objects) == 0 || !k.agent(cluster).Cluster.APIServer.Running() {
		return
	}
	for _, object := range objects {
		if err := k.works(cluster, object); err != nil {
			k.t.Fatalf("Hubward says %q of %s on %s, and %v\n%s", word, object.name, cluster, err, k.ask("status", "--app", "*", "-o", "yaml").Stdout)
		}
	}
	k.upheld[word]++
}

func (k *truthChecker) works(cluster string, object chaosObject) error {
	if object.kind == nil {
		return errors.New("no cluster can have that")
	}
	client := dynamic.NewForConfigOrDie(k.agent(cluster).Cluster.Config())
	live, err := client.Resource(object.kind.resource).Namespace(k.ns).Get(k.t.Context(), object.name, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case live.GetAnnotations()[valueAnnotation] != object.value:
		return fmt.Errorf("it has the value %q, not %q", live.GetAnnotations()[valueAnnotation], object.value)
	case object.kind.works != nil:
		return object.kind.works(k.t.Context(), k.client(cluster), live)
	}
	return nil
}
