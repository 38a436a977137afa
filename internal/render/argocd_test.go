package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestAnnotationsMeanWhatTheyDoToArgoCD(t *testing.T) {
	const (
		argo, helm = "argocd.argoproj.io/hook: ", "helm.sh/hook: "
		pre, post  = "[pre-install pre-upgrade]", "[post-install post-upgrade]"
	)
	for annotations, want := range map[string]string{
		helm + "pre-install":                        pre + " 0 []",
		helm + `"pre-upgrade, pre-rollback"`:        pre + " 0 []",
		helm + "post-upgrade":                       post + " 0 [] when healthy",
		helm + "crd-install":                        "object",
		helm + `"crd-install,pre-install"`:          pre + " 0 []",
		helm + "test":                               "",
		helm + "smoke-check":                        `skipped warns`,
		helm + `""`:                                 "skipped",
		argo + "Skip":                               "skipped",
		argo + `"Skip,PreSync"`:                     pre + " 0 []",
		argo + `"Sync,SyncFail,PostDelete"`:         "[sync sync-fail post-delete] 0 []",
		argo + "Sync, " + helm + "pre-install":      "[sync] 0 []",
		argo + "Skip, " + helm + "pre-install":      "skipped",
		argo + "Garbage, " + helm + "pre-install":   pre + " 0 [] warns",
		argo + "Sync, " + helm + "pre-delete":       "[sync pre-delete] 0 []",
		argo + "PreDelete, " + helm + "pre-install": "[pre-delete pre-install pre-upgrade] 0 []",

		helm + `pre-install, helm.sh/hook-weight: "-5"`:                                      pre + " -5 []",
		helm + `pre-install, helm.sh/hook-weight: "-5", argocd.argoproj.io/sync-wave: "2"`:   pre + " 2 []",
		helm + `pre-install, helm.sh/hook-delete-policy: hook-succeeded`:                     pre + " 0 [hook-succeeded] in place",
		helm + `pre-install, helm.sh/hook-delete-policy: "before-hook-creation,hook-failed"`: pre + " 0 [hook-failed]",
		helm + `pre-install, argocd.argoproj.io/hook-delete-policy: hook-succeeded`:          pre + " 0 [] warns",
	} {
		app := request(t, "-- a/job.yaml --\n"+object("batch/v1", "Job", "name: j, annotations: {"+annotations+"}"), "[{path: a}]")
		app.Spec.ArgoCD = true
		result := mustRender(t, app)
		var got []string
		note := func(is bool, text string) {
			if is {
				got = append(got, text)
			}
		}
		for _, hook := range result.Hooks {
			note(hook.Argo, fmt.Sprint(hook.Phases, hook.Weight, hook.DeletePolicies))
			note(hook.AfterHealthy, "when healthy")
			note(hook.InPlace, "in place")
		}
		note(len(result.Objects) > 0, "object")
		note(len(result.Skipped) > 0, "skipped")
		note(len(result.Warnings) > 0, "warns")
		if text := strings.Join(got, " "); text != want {
			t.Errorf("%s gives %q, want %q", annotations, text, want)
		}
	}

	for written, meant := range map[string]string{helm + "pre-instal": "pre-install", argo + "presync": "PreSync"} {
		app := request(t, "-- a/job.yaml --\n"+object("batch/v1", "Job", "name: j, annotations: {"+written+"}"), "[{path: a}]")
		app.Spec.ArgoCD = true
		_, err := isolated.App(t.Context(), app)
		bundletest.WantError(t, err, "a/job.yaml:2", `did you mean "`+meant)
	}
}

func TestAChartOfArgoCDIsWhatHelmTemplatePrints(t *testing.T) {
	annotated := func(name, hook string) string {
		return object("v1", "ConfigMap", "name: "+name+", annotations: {helm.sh/hook: "+hook+"}")
	}
	app := request(t, "-- a/Chart.yaml --\n{apiVersion: v2, name: a, version: 1.0.0}\n-- a/templates/all.yaml --\n"+
		object("v1", "ConfigMap", `name: "at-{{ .Release.Revision }}-{{ .Release.IsInstall }}-{{ .Release.IsUpgrade }}"`)+
		annotated("legacy", "crd-install")+annotated("odd", `"pre-install,smoke-check"`), "[{path: a}]")
	app.Spec.ArgoCD, app.Revision = true, 5
	result := mustRender(t, app)
	wantKeys(t, result.Objects, "ConfigMap shop/at-1-true-false")
	if len(result.Hooks) > 0 || len(result.Warnings) != 2 {
		t.Errorf("the hooks are %v, and the warnings %q", result.Hooks, result.Warnings)
	}
}
