package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const defaultProject = tenancy.Default

// decodeApp checks a rendered app, whose destination is known.
func decodeApp(rendered values.Map, cluster string) (*v1alpha1.App, error) {
	// Shared values can be small in memory and vast once encoded.
	if !template.Fits(rendered, limit.SpecBytes) {
		return nil, appspec.ErrTooLarge
	}
	app := &v1alpha1.App{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindApp}
	if err := document.Decode(rendered, app); err != nil {
		return nil, err
	}
	app.Spec.Destination.Name = cluster
	return app, checkApp(app)
}

func checkApp(app *v1alpha1.App) error {
	spec := &app.Spec
	switch {
	case app.APIVersion != v1alpha1.APIVersion:
		return document.FieldErrorf("apiVersion", "must be %s, not %q", v1alpha1.APIVersion, app.APIVersion)
	case (spec.Source == nil) == (len(spec.Sources) == 0):
		return document.FieldErrorf("spec", "exactly one of source and sources is required")
	case slices.Contains(spec.DependsOn, ""):
		return document.FieldErrorf("spec.dependsOn", "a name is empty")
	}
	if timeout := spec.SyncPolicy.ProgressTimeout; timeout != nil && timeout.Duration != 0 && timeout.Duration < time.Second {
		return document.FieldErrorf("spec.syncPolicy.progressTimeout", "must be 1s or more, or 0s for no limit, not %s", timeout.Duration)
	}
	if err := cmp.Or(controlrepo.CheckAppMetadata(app.Metadata), checkAddress(app.Metadata)); err != nil {
		return err
	}
	if namespace := spec.Destination.Namespace; namespace != "" {
		if err := values.CheckNamespace(namespace); err != nil {
			return document.FieldErrorf("spec.destination.namespace", "%v", err)
		}
	}
	for i, rule := range spec.IgnoreDifferences {
		if err := ignore.Check(i, rule); err != nil {
			return err
		}
	}
	for i, one := range spec.AllSources() {
		if field, mistake := checkSource(&one, spec.Source == nil); mistake != "" {
			return document.FieldErrorf(sourceField(spec, i)+field, "%s", mistake)
		}
	}
	return checkValuesFrom(spec)
}

func sourceField(spec *v1alpha1.AppSpec, index int) string {
	if spec.Source != nil {
		return "spec.source"
	}
	return "spec.sources." + strconv.Itoa(index)
}

func checkSource(one *v1alpha1.Source, amongSeveral bool) (field, mistake string) {
	switch {
	case one.Path != "" && one.Chart != "":
		return ".chart", "a source has a path or a chart, not both"
	case one.Path == "" && one.Chart == "" && (one.Ref == "" || !amongSeveral):
		return ".path", `a path or a chart is required; "." is the root of the repo`
	case one.Chart != "" && one.RepoURL == "":
		return ".chart", "a chart needs a repoURL; for one in this repo, use path"
	case one.Chart != "" && one.TagPrefix != "":
		return ".tagPrefix", "it is for the tags of a git repo, and not for a chart"
	case strings.Contains(one.Path, "//"):
		return ".path", fmt.Sprintf("%q has an empty segment", one.Path)
	case one.Helm != nil && slices.ContainsFunc(one.Helm.Parameters, func(p v1alpha1.HelmParameter) bool { return p.Name == "" }):
		return ".helm.parameters", "a parameter needs a name"
	}
	return "", ""
}

func fillDefaults(app *v1alpha1.App, files *appFiles) {
	spec := &app.Spec
	spec.Project = cmp.Or(spec.Project, defaultProject)
	yes, no := new(true), new(false)
	policy := spec.SyncPolicy
	spec.SyncPolicy = v1alpha1.SyncPolicy{
		Prune: cmp.Or(policy.Prune, yes), SelfHeal: cmp.Or(policy.SelfHeal, yes), CreateNamespace: cmp.Or(policy.CreateNamespace, yes),
		Manual: cmp.Or(policy.Manual, no), AllowEmpty: cmp.Or(policy.AllowEmpty, no), ProgressTimeout: policy.ProgressTimeout,
	}
	if respect := policy.RespectIgnoreDifferences; respect != nil && !*respect {
		spec.SyncPolicy.RespectIgnoreDifferences = no
	}
	for i, revision := range files.revisions {
		one := spec.Source
		if one == nil {
			one = &spec.Sources[i]
		}
		one.RepoURL, one.TargetRevision, one.FallbackRevisions = withoutCredentials(one.RepoURL), revision, nil
		hideLinkCredentials(one)
		if one.Helm == nil && (one.Chart != "" || files.sources[i].Kind == appspec.KindHelm) {
			one.Helm = &v1alpha1.Helm{}
		}
		if one.Helm != nil {
			one.Helm.ReleaseName = cmp.Or(one.Helm.ReleaseName, app.Metadata.Name)
		}
		if !files.incomplete {
			one.Kustomize = files.sources[i].Effective(one.Kustomize)
		}
	}
}

// withoutCredentials makes a URL fit for a spec, which is printed and sent to agents. Only over SSH is a user no secret.
func withoutCredentials(url string) string {
	if user, _, _ := strings.Cut(strings.TrimPrefix(url, "ssh://"), "@"); !strings.Contains(user, ":") {
		return url
	}
	return mask.URL(url)
}

func encodeApp(app *v1alpha1.App, set *controlrepo.AppSet, finished *controlrepo.Finished, files *appFiles) (*App, error) {
	fillDefaults(app, files)
	spec := appspec.Spec{
		App: *app, AppSet: set.Name, Ephemeral: set.Ephemeral, Permit: tenancy.Both(finished.Permit, set.Permit), Sources: files.sources,
		ServiceAccount: finished.ServiceAccount, Isolated: finished.Isolated,
		KeepOnRemoval: finished.KeepOnRemoval, Exclusive: finished.Exclusive, NamespaceMetadata: finished.NamespaceMetadata,
		ReadsDocuments: finished.ReadsDocuments, Offered: finished.Offered,
	}
	spec.SetSkipTests(files.mentions)
	if set.Finish != nil {
		spec.SetNumbers(appspec.NumbersAsFloats)
		spec.SetArgoCD(files.mentions)
	} else {
		spec.SetNumbers(appspec.NumbersAsWritten)
	}
	if set.Ephemeral && set.Permit == nil {
		if app.Spec.Destination.Namespace == "" {
			return nil, document.FieldErrorf("spec.destination", "an ephemeral app needs a namespace, since it is permitted nothing else")
		}
		spec.Permit = tenancy.Both(finished.Permit, &v1alpha1.Permit{Namespaces: []string{app.Spec.Destination.Namespace}})
	}
	if len(spec.EncryptedFiles()) > 0 {
		if spec.KeysOf = finished.Keys; set.Ephemeral && spec.KeysOf == "" {
			// Whoever may push a branch could copy any encrypted file into it, and read the plain text in their own namespace.
			return nil, document.FieldErrorf("spec.project", "an ephemeral app with encrypted files must name a Project, so that it gets that project's keys and not the platform's")
		}
	}
	encoded, err := spec.Encode()
	if err != nil {
		return nil, err
	}
	if len(encoded) > limit.SpecBytes {
		return nil, appspec.ErrTooLarge
	}
	return &App{
		Name: app.Metadata.Name, AppSet: set.Name, Project: app.Spec.Project, Namespace: unique.Make(app.Spec.Destination.Namespace).Value(),
		Permit: spec.Permit, Manual: *app.Spec.SyncPolicy.Manual || spec.Offered != "", Unrooted: finished.Unrooted, Level: uint16(spec.Level()),
		ReadsValues: len(spec.ValuesFrom()) > 0, FromArgo: set.Finish != nil,
		Locks: locksOf(&spec), Spec: encoded, Digest: digest.Of(encoded), Bundles: files.bundles, Blank: files.blank, Reads: files.reads, Incomplete: files.incomplete,
	}, nil
}
