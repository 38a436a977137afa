package argo

import (
	"os"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
)

// environment is what Argo CD's build variables come from, besides the source itself.
type environment struct {
	app, namespace, project string
	// revision is empty until the source's files are found. wantsRevision says that it was asked for.
	revision      string
	wantsRevision bool
	// blanked are the fields that have lost a name which is no variable.
	blanked []string
}

// revisionLengths has how much of the revision each variable gives.
var revisionLengths = map[string]int{"ARGOCD_APP_REVISION": 1 << 10, "ARGOCD_APP_REVISION_SHORT": 7, "ARGOCD_APP_REVISION_SHORT_8": 8}

// expand fills in the build variables. As in Argo CD, $$ gives $ and any other name gives nothing.
func (s *sourceConversion) expand(field, text string) string {
	return os.Expand(text, func(name string) string {
		value, known := s.variable(name)
		if !known && !slices.Contains(s.env.blanked, field) {
			s.env.blanked = append(s.env.blanked, field)
			// The name is not quoted, since it may be the tail of a password.
			s.warnings = append(s.warnings, document.FieldErrorf(s.field+field, "a $name here is no build variable, and gives nothing, as in Argo CD; $$ gives a $"))
		}
		return value
	})
}

func (s *sourceConversion) variable(name string) (value string, known bool) {
	if length, isRevision := revisionLengths[name]; isRevision {
		if s.env.wantsRevision = true; s.env.revision == "" {
			return "${" + name + "}", true
		}
		return s.env.revision[:min(length, len(s.env.revision))], true
	}
	switch name {
	case "$":
		return name, true
	case "ARGOCD_APP_NAME":
		return s.env.app, true
	case "ARGOCD_APP_NAMESPACE":
		return s.env.namespace, true
	case "ARGOCD_APP_PROJECT_NAME":
		return s.env.project, true
	case "ARGOCD_APP_SOURCE_PATH":
		return s.from.Path, true
	case "ARGOCD_APP_SOURCE_REPO_URL":
		return withoutPassword(s.from.RepoURL), true
	case "ARGOCD_APP_SOURCE_TARGET_REVISION":
		return s.from.TargetRevision, true
	}
	// Argo CD gives KUBE_VERSION and KUBE_API_VERSIONS only to plugins.
	return "", false
}

// valueFile returns the name of a value file as we would write it.
func (s *sourceConversion) valueFile(field, written string, inRemoteChart bool) string {
	if first, rest, _ := strings.Cut(written, "/"); strings.HasPrefix(first, "$") {
		if slices.Contains(s.refs, first[1:]) {
			return first + "/" + strings.TrimLeft(s.expand(field, rest), "/")
		}
		// Among several sources Argo CD refuses a ref that none has, and so will packing.
		if s.several && !strings.Contains(first, "ARGOCD_APP_") {
			return written
		}
	}
	name := s.expand(field, written)
	if inRemoteChart {
		// To Argo CD such a chart is a repo of its own.
		name = strings.TrimLeft(name, "/")
	}
	if strings.HasPrefix(name, "$") {
		return "./" + name
	}
	return name
}
