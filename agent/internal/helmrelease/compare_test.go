package helmrelease

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestChangesNamesWhatWouldRestartPodsOrAlterASecret(t *testing.T) {
	web := func(container string) string {
		return "{kind: Deployment, spec: {replicas: 1, template: {spec: {containers: [{name: web, " + container + "}]}}}}"
	}
	secret := func(data string) string { return "{apiVersion: v1, kind: Secret, stringData: {" + data + "}}" }
	const at, a, b = "spec.template.spec.containers[web].", "{name: A, value: x}", "{name: B, value: x}"
	for name, c := range map[string]struct {
		helms, live, wanted string
		want                []string
	}{
		"defaults and quantities": {web("resources: {limits: {cpu: 0.5}}"), web("resources: {limits: {cpu: 500m}}, imagePullPolicy: Always"), web("resources: {limits: {cpu: 0.5}}"), nil},
		"blanks":                  {web("args: [], env: null, tty: false"), web("image: ''"), web("tty: false"), nil},
		"another's variable":      {web("env: [" + a + "]"), web("env: [" + b + ", " + a + "]"), web("env: [" + a + "]"), nil},
		"image":                   {web("image: a"), web("image: a"), web("image: b"), []string{at + "image"}},
		"image set by hand":       {web("image: a"), web("image: b"), web("image: a"), []string{at + "image"}},
		"image of what has gone":  {web("image: a"), "", web("image: b"), []string{at + "image"}},
		"dropped argument":        {web("args: [a, b]"), web("args: [a, b]"), web("args: [a]"), []string{at + "args"}},
		"dropped field":           {web("tty: true"), web("tty: true"), web(""), []string{at + "tty"}},
		"new zero":                {web(""), web(""), web("securityContext: {runAsUser: 0}"), []string{at + "securityContext.runAsUser"}},
		"order":                   {web("env: [" + a + ", " + b + "]"), "", web("env: [" + b + ", " + a + "]"), []string{at + "env (order)"}},
		"no pods":                 {"{kind: Service, spec: {type: A}}", "", "{kind: Service, spec: {type: B}}", nil},
		"rotated and kept":        {secret("k: a"), secret("k: b, more: c"), secret("k: b"), nil},
		"rotated and undone":      {secret("k: a"), secret("k: b"), secret("k: a"), []string{"data.k"}},
		"keys":                    {secret("old: a"), secret("old: a"), secret("new: ''"), []string{"data.new", "data.old"}},
		"cron job": {
			"{kind: CronJob, spec: {schedule: a, jobTemplate: {spec: {template: {spec: {containers: [{image: a}]}}}}}}", "",
			"{kind: CronJob, spec: {schedule: b, jobTemplate: {spec: {template: {spec: {containers: [{image: b}]}}}}}}",
			[]string{"spec.jobTemplate.spec.template.spec.containers[0].image"},
		},
	} {
		object := func(text string) *unstructured.Unstructured {
			objects, err := parse(name, text)
			if err != nil {
				t.Fatal(err)
			} else if len(objects) == 0 {
				return nil
			}
			return objects[0]
		}
		if got := Changes(object(c.wanted), object(c.live), object(c.helms)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
