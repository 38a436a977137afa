package render

import (
	"cmp"

	"helm.sh/helm/v4/pkg/chart/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ReleaseName is what a chart sees as .Release.Name and .Release.Namespace.
type ReleaseName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// String names the release for people.
func (n ReleaseName) String() string { return "Helm release " + n.Namespace + "/" + n.Name }

// Revision is how far one of an app's charts has got, where it counts apart from the app.
type Revision struct {
	ReleaseName
	Number  int  `json:"number"`
	Upgrade bool `json:"upgrade,omitempty"`
}

// ReleaseNames returns the release of each of an app's charts. Several may have the same.
func ReleaseNames(spec *appspec.Spec) (names []ReleaseName) {
	for i, source := range spec.App.Spec.AllSources() {
		if i < len(spec.Sources) && spec.Sources[i].Kind == appspec.KindHelm {
			names = append(names, releaseName(spec, cmp.Or(source.Helm, &v1alpha1.Helm{})))
		}
	}
	return names
}

func releaseName(spec *appspec.Spec, options *v1alpha1.Helm) ReleaseName {
	return ReleaseName{
		Name:      cmp.Or(options.ReleaseName, spec.App.Metadata.Name),
		Namespace: cmp.Or(options.Namespace, spec.App.Spec.Destination.Namespace, metav1.NamespaceDefault),
	}
}

func (r *renderer) releaseOptions(options *v1alpha1.Helm) common.ReleaseOptions {
	at := Revision{ReleaseName: releaseName(r.Spec, options), Number: max(r.Revision, 1), Upgrade: r.Revision > 1}
	if r.Spec.ArgoCD {
		// Argo CD runs helm template, which knows of no earlier release.
		return common.ReleaseOptions{Name: at.Name, Namespace: at.Namespace, Revision: 1, IsInstall: true}
	}
	for _, own := range r.Revisions {
		if own.ReleaseName == at.ReleaseName {
			at = own
		}
	}
	return common.ReleaseOptions{Name: at.Name, Namespace: at.Namespace, Revision: at.Number, IsInstall: !at.Upgrade, IsUpgrade: at.Upgrade}
}
