package kubeschema

import (
	"strings"
	"testing"
)

func TestTheVerdictFollowsTheVersion(t *testing.T) {
	t.Parallel()
	const mayBeNew = " (it may be new: this program knows Kubernetes up to 1.37)"
	pod := func(spec string) string { return object("v1", "Pod", "spec: {"+spec+"}") }
	bare := func(apiVersion, kind string) string { return object(apiVersion, kind, "") }
	for _, one := range []struct{ version, manifest, want string }{
		{"1.20", bare("batch/v1beta1", "CronJob"), ""},
		{"1.20", bare("batch/v1", "CronJob"), "apiVersion: batch/v1 CronJob is new in Kubernetes 1.21, and 1.20 does not have it: use batch/v1beta1 CronJob"},
		{"v1.24.9-gke.1", bare("batch/v1beta1", "CronJob"), "warning: apiVersion: batch/v1beta1 CronJob is deprecated since Kubernetes 1.21, and is removed in 1.25: use batch/v1 CronJob"},
		{"1.25", bare("batch/v1beta1", "CronJob"), "apiVersion: batch/v1beta1 CronJob was removed in Kubernetes 1.25: use batch/v1 CronJob"},
		{"1.24", bare("policy/v1beta1", "PodSecurityPolicy"), "warning: apiVersion: policy/v1beta1 PodSecurityPolicy is deprecated since Kubernetes 1.21, and is removed in 1.25\ngap: noSchema"},
		{"", bare("policy/v1beta1", "PodSecurityPolicy"), "apiVersion: policy/v1beta1 PodSecurityPolicy was removed in Kubernetes 1.25, and no API replaces it"},
		{"", bare("extensions/v1beta1", "Ingress"), "apiVersion: extensions/v1beta1 Ingress was removed in Kubernetes 1.22: use networking.k8s.io/v1 Ingress"},
		{"", bare("autoscaling/v2beta2", "HorizontalPodAutoscaler"),
			"apiVersion: autoscaling/v2beta2 HorizontalPodAutoscaler was removed in Kubernetes 1.26: use autoscaling/v2 HorizontalPodAutoscaler"},
		{"", bare("rbac.authorization.k8s.io/v1alpha1", "Role"), "apiVersion: Kubernetes no longer serves rbac.authorization.k8s.io/v1alpha1 Role: use rbac.authorization.k8s.io/v1 Role"},
		{"", bare("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema"),
			"warning: apiVersion: flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema was removed in Kubernetes 1.32: use flowcontrol.apiserver.k8s.io/v1 FlowSchema"},
		{"", bare("resource.k8s.io/v1", "DeviceClass"), ""},
		{"1.33", bare("v1", "Endpoints"), "warning: apiVersion: v1 Endpoints is deprecated since Kubernetes 1.33: use discovery.k8s.io/v1 EndpointSlice"},

		{"", bare("apps/v1", "Deploymnet"), `kind: Kubernetes has no Deploymnet in apps/v1; did you mean "Deployment"?`},
		{"", bare("apps/v2", "Deployment"), `apiVersion: Kubernetes has no Deployment in apps/v2; did you mean "apps/v1"?`},
		{"", bare("v1", "Deployment"), `apiVersion: Kubernetes has no Deployment in v1; did you mean "apps/v1"?`},
		{"", bare("core/v1", "Service"), `apiVersion: Kubernetes has no Service in core/v1; did you mean "v1"?`},
		{"", bare("rbac.authorisation.k8s.io/v1", "Role"), `apiVersion: Kubernetes has no Role in rbac.authorisation.k8s.io/v1; did you mean "rbac.authorization.k8s.io/v1"?`},
		{"", bare("networking.x-k8s.io/v1", "Ingress"), "gap: noDefinition"},
		{"", bare("serving.example.test/v1", "Service"), "gap: noDefinition"},
		{"", bare("apps/v1", "Given"), "gap: noDefinition"},

		{"1.24", pod("hostUsers: false"), "spec.hostUsers: the field is new in Kubernetes 1.25, and 1.24 does not have it"},
		{"1.25", pod("hostUsers: false"), ""},
		{"1.35", pod("workloadRef: {}"), "gap: noSchema"},
		{"1.36", pod("workloadRef: {}"), "spec.workloadRef: the field was removed in Kubernetes 1.36"},
		{"", pod("workloadRef: {}"), "warning: spec.workloadRef: the field was removed in Kubernetes 1.36"},

		{"1.99", pod("antigravity: true"), "warning: spec.antigravity: unknown field" + mayBeNew + "\ngap: noSchema"},
		{"1.99", pod("hostnames: [a]"), `warning: spec.hostnames: unknown field; did you mean "hostname"?` + mayBeNew + "\ngap: noSchema"},
		{"1.99", pod("hostNetwrok: true, hostname: 1"), `spec.hostNetwrok: unknown field; did you mean "hostNetwork"?` + "\nspec.hostname: must be a string, not a number: quote it"},
		{"1.99", pod("restartPolicy: Sometimes"), "warning: spec.restartPolicy: must be one of Always, Never, OnFailure" + mayBeNew},
		{"1.99", bare("apps/v1", "Fleet"), "warning: kind: Kubernetes has no Fleet in apps/v1" + mayBeNew + "\ngap: noSchema"},
		{"1.99", bare("apps/v1", "Deploymnet"), `kind: Kubernetes has no Deploymnet in apps/v1; did you mean "Deployment"?`},
		{"1.99", bare("v1", "Deployment"), `apiVersion: Kubernetes has no Deployment in v1; did you mean "apps/v1"?`},

		{"", pod(`overhead: {cpu: "1e-999999999"}`), "spec.overhead.cpu: must be a quantity, such as 500m or 2Gi"},
	} {
		if got := told(offline(New(one.version, []string{"apps/v1/Given"}), nil, parse(t, one.manifest))); got != one.want {
			t.Errorf("%s on %q\n got: %s\nwant: %s", one.manifest, one.version, got, one.want)
		}
	}
}

func TestNoDefinitionMakesACheckEndless(t *testing.T) {
	t.Parallel()
	const digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	swelling := "{type: string, default: a}"
	for range 12 {
		swelling = "{type: array, default: [" + strings.Repeat("null, ", 10) + "], items: " + swelling + "}"
	}
	looping := strings.Repeat(digits+".all(x, ", 12) + "true" + strings.Repeat(")", 12)
	for schema, want := range map[string]Gap{
		swelling: GapLimit,
		`{type: string, default: a, x-kubernetes-validations: [{rule: "` + looping + `"}, {rule: "("}]}`: GapRules,
		"{type: array, items: []}": GapSchema,
	} {
		result := offline(New("", nil), definitionOf(parse(t, definition(schema))), parse(t, object("example.test/v1", "KNAME", "")))
		if result.Gap != want || result.Errors() > 0 {
			t.Errorf("%s\n got: %s\nwant the gap %s", schema, told(result), want)
		}
	}
}
