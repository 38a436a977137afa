package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/devtool"
)

// kind is a reason for which a render is not simply the same. Each is shown by a further run or by Helm's own output,
// and none by the name of a chart.
type kind string

const (
	// varies is for fields that also differ between two runs of helm: random values, clocks, and the order of keys.
	varies kind = "varies"
	// helm3 is for fields that are as Helm 3.19 renders them, or that vary there.
	helm3 kind = "helm-3"
	// asWritten is for an App's inline values, which are YAML 1.2 and print as written. Given the same scalars, and
	// with numbers printed as Argo CD's are, both sides agree.
	asWritten kind = "as-written"
	// ownCRDs is for a chart that is shown the APIs of its crds/, as by helm install. Told of them, helm template agrees.
	ownCRDs kind = "own-crds"
	// crdInstall is for objects with Helm 2's hook of that name, which Hubward applies and later Helms drop.
	crdInstall kind = "crd-install"
	// invalid is for a chart that Hubward refuses, and of which helm prints what cannot be installed.
	invalid kind = "invalid"

	bothRefuse        kind = "both-refuse"
	lacksDependencies kind = "lacks-dependencies"
	unexplained       kind = "unexplained"
)

// outcome is what came of one way to render a chart. With no kind, it is the same on both sides.
type outcome struct {
	values  string
	kinds   []kind
	details []string
}

func (o outcome) is(one kind) bool { return slices.Contains(o.kinds, one) }

// because adds a reason to an outcome that it led to.
func (o outcome) because(reason kind, details []string) outcome {
	return outcome{kinds: append(o.kinds, reason), details: append(o.details, details...)}
}

func judge(ctx context.Context, ours *hubward, theirs *helm, how way) (outcome, error) {
	// Helm runs before and after, so that a clock which has moved on for us has moved on between its runs too.
	if _, err := theirs.run(ctx, devtool.Helm, 0); err != nil {
		return outcome{}, err
	} else if err := ours.write(theirs.file, how); err != nil {
		return outcome{}, err
	}
	request, refusal := ours.evaluate(ctx)
	got := rendering{refusal: refusal}
	if refusal == nil {
		got = ours.render(ctx, request)
	}
	plain, err := compareKnowingCRDs(ctx, got, theirs)
	if err != nil || !plain.is(unexplained) || how != inApp || refusal != nil {
		return plain, err
	}
	const asRead = ".as-read.json"
	if err := os.WriteFile(ours.path(asRead), []byte(values.JSON(request.Spec.App.Spec.Source.Helm.ValuesObject)), 0o600); err != nil {
		return outcome{}, err
	}
	defer os.Remove(ours.path(asRead))
	request.Spec.SetNumbers(appspec.NumbersAsFloats)
	again, err := compareKnowingCRDs(ctx, ours.render(ctx, request), &helm{chart: theirs.chart, file: asRead})
	if err != nil || again.is(unexplained) {
		return plain, err
	}
	return again.because(asWritten, plain.details), nil
}

func compareKnowingCRDs(ctx context.Context, got rendering, theirs *helm) (outcome, error) {
	plain, err := compare(ctx, got, theirs)
	if err != nil || !plain.is(unexplained) {
		return plain, err
	}
	told := &helm{chart: theirs.chart, file: theirs.file, args: theirs.ownAPIs()}
	if len(told.args) == 0 {
		return plain, nil
	}
	again, err := compare(ctx, got, told)
	if err != nil || again.is(unexplained) {
		return plain, err
	}
	return again.because(ownCRDs, plain.details), nil
}

func compare(ctx context.Context, got rendering, theirs *helm) (outcome, error) {
	want, err := theirs.run(ctx, devtool.Helm, 0)
	if err != nil {
		return outcome{}, err
	}
	refusals := []string{"helm: " + cmp.Or(want.summary(), "renders it"), "Hubward: " + cmp.Or(got.summary(), "renders it")}
	switch {
	case got.refusal != nil && want.refusal != nil:
		return outcome{}.because(bothRefuse, refusals), nil
	case got.refusal != nil && want.invalid != "":
		return outcome{}.because(invalid, refusals), nil
	case got.refusal != nil || want.refusal != nil:
		return outcome{}.because(unexplained, refusals), nil
	}
	var made outcome
	objects := slices.DeleteFunc(slices.Clone(got.objects), func(object *unstructured.Unstructured) bool {
		dropped := slices.Contains(hooksOf(object), string(crdInstall)) &&
			!slices.ContainsFunc(want.objects, func(other *unstructured.Unstructured) bool { return nameOf(other) == nameOf(object) })
		if dropped {
			made.kinds, made.details = []kind{crdInstall}, append(made.details, nameOf(object))
		}
		return dropped
	})
	d := &difference{reference: want.objects, want: fieldsOf(want.objects, want.objects), got: fieldsOf(objects, want.objects), outcome: made}
	d.paths = d.want.differing(d.got)
	return d.explain(ctx, theirs)
}

func (r rendering) summary() string {
	if r.refusal == nil {
		return r.invalid
	}
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(r.refusal.Error()), " "))
}

// furtherRuns gives a field with few values, such as two keys in either order, the chance to show both.
const furtherRuns = 40

// difference is two renderings' fields, and the paths at which they differ for no reason yet.
type difference struct {
	reference []*unstructured.Unstructured
	want, got fields
	paths     []string
	outcome   outcome
}

func (d *difference) explain(ctx context.Context, theirs *helm) (outcome, error) {
	// Only a run that follows ours shows that the clock has moved on.
	soon := len(theirs.runs[devtool.Helm.Version]) + 1
	for _, runs := range []int{soon, soon + furtherRuns} {
		if err := d.settleVarying(ctx, theirs, devtool.Helm, varies, runs); err != nil || len(d.paths) == 0 {
			return d.outcome, err
		}
		old, err := theirs.run(ctx, devtool.Helm3, 0)
		if err != nil {
			return outcome{}, err
		}
		its := fieldsOf(old.objects, d.reference)
		d.settle(helm3, func(path string) bool { return old.refusal == nil && its[path] == d.got[path] })
		if err := d.settleVarying(ctx, theirs, devtool.Helm3, helm3, 2); err != nil {
			return outcome{}, err
		}
	}
	d.settle(unexplained, func(string) bool { return true })
	return d.outcome, nil
}

// settleVarying covers the paths that differ between runs of one Helm. We may lack one only if some run does.
func (d *difference) settleVarying(ctx context.Context, theirs *helm, tool devtool.Tool, reason kind, runs int) error {
	var first fields
	for nth := 0; nth < runs && len(d.paths) > 0; nth++ {
		made, err := theirs.run(ctx, tool, nth)
		if err != nil || made.refusal != nil {
			return err
		}
		its := fieldsOf(made.objects, d.reference)
		if nth == 0 {
			first = its
		}
		d.settle(reason, func(path string) bool {
			return its[path] != first[path] && (d.got[path] != "" || its[path] == "" || first[path] == "")
		})
	}
	return nil
}

// settle gives a reason to the paths that it covers.
func (d *difference) settle(reason kind, covers func(path string) bool) {
	var details []string
	d.paths = slices.DeleteFunc(d.paths, func(path string) bool {
		covered := covers(path)
		if covered && reason != varies {
			details = append(details, fmt.Sprintf("%s: helm has %.120s, Hubward %.120s", path, cmp.Or(d.want[path], "nothing"), cmp.Or(d.got[path], "nothing")))
		}
		if covered && !d.outcome.is(reason) {
			d.outcome.kinds = append(d.outcome.kinds, reason)
		}
		return covered
	})
	d.outcome.details = append(details, d.outcome.details...)
}
