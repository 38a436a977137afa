package apply

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/kube/manifest"
)

// The marks that Argo CD leaves on the objects that it applies.
const (
	ArgoTrackingID     = "argocd.argoproj.io/tracking-id"
	ArgoInstallationID = "argocd.argoproj.io/installation-id"
	// ArgoManager is that of Argo CD's applies, client-side and server-side. Its other writes go by its executable's name.
	ArgoManager        = "argocd-controller"
	argoProcessManager = "argocd-application-controller"
	// argoTemplateLabel is the one tracking label that Argo CD also puts on pod templates.
	argoTemplateLabel = "applications.argoproj.io/app-name"
)

// argoLabels are the usual tracking labels, the least ambiguous first. Argo CD can be given any other.
var argoLabels = []string{"argocd.argoproj.io/instance", argoTemplateLabel, "app.kubernetes.io/instance"}

// ArgoMarks is what Argo CD has left on an object. Taking the object over removes it all.
type ArgoMarks struct {
	// Application is the name that the object is tracked under, where it shows.
	Application string
	// ByID says that the name is from the tracking annotation.
	ByID bool
	// Labels has the values of the labels that Argo CD has set, any of which may be its tracking label.
	Labels []string
	// Returned says that Argo CD has written the object since Hubward last did, as far as whole seconds tell.
	Returned bool
}

// ArgoMarksOf returns nil for an object that has no field of Argo CD's, and no tracking ID but one from Hubward's manifest.
func ArgoMarksOf(live *unstructured.Unstructured) *ArgoMarks {
	var theirs, ours owners
	var theirTime, ourTime string
	for _, entry := range managedFields(live) {
		fields, _ := entry["fieldsV1"].(map[string]any)
		at, _ := entry["time"].(string)
		if isArgoSync(entry, live) {
			theirs, theirTime = append(theirs, owner{fields: fields}), max(theirTime, at)
		} else if roleOf(entry) == roleOurs {
			ours, ourTime = append(ours, owner{fields: fields}), max(ourTime, at)
		}
	}
	marks := ArgoMarks{Returned: len(theirs) > 0 && len(ours) > 0 && theirTime >= ourTime}
	if name := trackedApplication(live); name != "" && (theirs != nil || ours.at("f:metadata").at("f:annotations").at("f:"+ArgoTrackingID) == nil) {
		marks.Application, marks.ByID = name, true
	} else if theirs == nil {
		return nil
	} else {
		marks.readLabels(live.GetLabels(), theirs, ours)
	}
	return new(marks)
}

func (m *ArgoMarks) readLabels(labels map[string]string, theirs, ours owners) {
	theirLabels, ourLabels := theirs.at("f:metadata").at("f:labels"), ours.at("f:metadata").at("f:labels")
	var added []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if theirLabels.at("f:"+key) == nil {
			continue
		}
		if m.Labels = append(m.Labels, labels[key]); ours != nil && ourLabels.at("f:"+key) == nil {
			added = append(added, labels[key])
		}
	}
	if at := slices.IndexFunc(argoLabels, func(key string) bool { return labels[key] != "" }); len(added) == 1 {
		// Both apply the same manifest, so the one label more is for tracking, whatever its key.
		m.Application = added[0]
	} else if at >= 0 {
		m.Application = labels[argoLabels[at]]
	}
}

// isArgoSync leaves out what Argo CD writes as the controller of an Application, which Hubward may deploy like any object.
func isArgoSync(entry map[string]any, live *unstructured.Unstructured) bool {
	if entry["subresource"] != nil || entry["fieldsV1"] == nil {
		return false
	}
	return entry["manager"] == ArgoManager || entry["manager"] == argoProcessManager && live.GroupVersionKind().GroupKind() != manifest.ArgoApplication
}

// trackedApplication heeds a tracking ID only if it names this very object, as Argo CD does.
func trackedApplication(live *unstructured.Unstructured) string {
	value, _ := descend(live.Object, "metadata", "annotations", ArgoTrackingID)
	id, _ := value.(string)
	application, tracked, found := strings.Cut(id, ":")
	if !found {
		return ""
	}
	key := manifest.KeyOf(live)
	// An object without a namespace is tracked under its app's.
	place, isKind := strings.CutPrefix(tracked, key.Group+"/"+key.Kind+":")
	if namespace, name, _ := strings.Cut(place, "/"); !isKind || name != key.Name || key.Namespace != "" && namespace != key.Namespace {
		return ""
	}
	return application
}
