package api

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

// clusterToSync returns the cluster in a call's path, if the person may sync the apps there that a request names.
func (s *Server) clusterToSync(c *call, request v1alpha1.SyncCall) (*summary.Cluster, error) {
	rights := s.rights(c)
	concerned := func(cluster *summary.Cluster) (projects []string) {
		for _, name := range slices.Concat(request.Apps, slices.Collect(maps.Keys(request.Wanted)), slices.Collect(maps.Keys(request.Awaits))) {
			app := cluster.App(name)
			if app == nil {
				return nil
			}
			projects = append(projects, rights.view.Syncers(app, request.Regenerate)...)
			if app.Wanted != nil && (request.Force || app.Closure != nil && app.Closure.ManualSync) {
				projects = append(projects, app.Wanted.Project)
			}
		}
		slices.Sort(projects)
		return slices.Compact(projects)
	}
	if request.Force {
		if cluster, err := rights.clusterToForce(concerned); err != nil || !request.Regenerate {
			return cluster, err
		}
	}
	return rights.actOnCluster("sync", "not every app that was named is there, in a project that they may operate", concerned)
}

func (s *Server) sync(c *call) error {
	body, unreadable := readBody[v1alpha1.SyncCall](c)
	cluster, err := s.clusterToSync(c, body)
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	if len(body.Apps) == 0 {
		return apierrors.NewBadRequest("the request names no app")
	}
	if body.Regenerate && cluster.AgentProtocol < event.RegenerateProtocol {
		return apistatus.Errorf(http.StatusConflict, "the agent of cluster %s is not known to be able to regenerate values: upgrade it", cluster.Name)
	}
	if err := checkWanted(cluster, body.Wanted); err != nil {
		return err
	}
	token := time.Now().UnixMilli()
	for _, name := range body.Apps {
		index := slices.IndexFunc(cluster.All, func(app summary.App) bool { return app.Name == name })
		if index < 0 {
			return apistatus.Errorf(http.StatusNotFound, "cluster %s has no app %q", cluster.Name, name)
		}
		// The replica that took the last request may have had a faster clock.
		if reported := cluster.All[index].Reported; reported != nil {
			token = max(token, reported.SyncToken+1)
		}
	}
	gates, err := passGates(s.view(), cluster, body)
	if err != nil {
		return err
	}
	// A sync that lets nothing past a gate would only undo, at the resume, what was done by hand.
	body.Apps = slices.DeleteFunc(body.Apps, func(name string) bool { return slices.Contains(gates.idle, name) })
	outcome := v1alpha1.SyncAnswer{Passed: gates.passed(), Waiting: gates.waiting, Ordered: gates.ordered}
	if body.DryRun || len(body.Apps) == 0 {
		return answer(c, outcome)
	}
	asked := sets.New(body.Apps...)

	err = s.Hub.EditCluster(c.Context(), cluster.Name, func(spec *v1alpha1.ClusterSpec) error {
		for _, request := range spec.Syncs {
			token = max(token, request.Token+1)
		}
		spec.Syncs = slices.DeleteFunc(spec.Syncs, func(request v1alpha1.SyncRequest) bool { return asked.Has(request.App) })
		gates.writeTo(spec, token, c.person.Name)
		for _, app := range cluster.All {
			if asked.Has(app.Name) {
				spec.Syncs = append(spec.Syncs, v1alpha1.SyncRequest{
					App: app.Name, Token: token, By: c.person.Name, Regenerate: body.Regenerate, For: gates.subjectOf(&app),
				})
			}
		}
		return nil
	})
	if err != nil {
		return hubFailure(err)
	}
	s.audit(c, "sync", logrus.Fields{"cluster": cluster.Name, "apps": body.Apps, "regenerate": body.Regenerate, "force": body.Force})
	if err := s.record(c, append(syncEntries(s.view(), cluster, body, gates.passed()), gates.entries(s.view(), cluster, body)...)...); err != nil {
		return err
	}
	outcome.Token = token
	return answer(c, outcome)
}

// checkWanted refuses a sync of other content than the person was shown.
func checkWanted(cluster *summary.Cluster, shown map[string]string) error {
	for i := range cluster.All {
		app := &cluster.All[i]
		if wanted, named := shown[app.Name]; named && wanted != app.Summary().Wanted {
			return apistatus.Errorf(http.StatusConflict,
				"what app %s is to have on cluster %s has changed since it was shown, so nothing was synced there: look again", app.Name, cluster.Name)
		}
	}
	return nil
}
