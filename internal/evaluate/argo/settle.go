package argo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// noCommit stands for the revision of files that are not yet committed.
var noCommit = strings.Repeat("0", 40)

// pendingSource is a source as the document alone gives it.
type pendingSource struct {
	sourceConversion
	// written is the source before it was decoded, for files to be merged over.
	written   any
	converted v1alpha1.Source
}

// sources converts the app's sources, and leaves to Settle what only their files can tell.
func (c *conversion) sources(rendered values.Map, into *v1alpha1.AppSpec) error {
	spec := c.from.Spec
	if spec.SourceHydrator != nil {
		return document.FieldErrorf("spec.sourceHydrator", "the source hydrator is not supported: name the dry source as source; `hubward render` prints its manifests")
	}
	pending, err := c.pendingSources(rendered)
	if err != nil {
		return err
	}
	for _, one := range pending {
		if one.converted, err = one.convert(); err != nil {
			return err
		} else if one.several {
			into.Sources = append(into.Sources, one.converted)
		} else {
			into.Source = &one.converted
		}
	}
	c.Settle = func(open func(v1alpha1.Source) controlrepo.SourceFiles) (controlrepo.Settled, error) {
		return c.settle(pending, open)
	}
	return nil
}

func (c *conversion) pendingSources(rendered values.Map) (pending []*pendingSource, err error) {
	spec := c.from.Spec
	written, _ := rendered["spec"].(values.Map)
	listed, _ := written["sources"].([]any)
	for i, from := range spec.Sources {
		pending = append(pending, &pendingSource{sourceConversion: sourceConversion{from: from, field: "spec.sources." + strconv.Itoa(i), several: true}, written: listed[i]})
	}
	if len(pending) == 0 && spec.Source != nil {
		pending = append(pending, &pendingSource{sourceConversion: sourceConversion{from: *spec.Source, field: "spec.source"}, written: written["source"]})
	}
	var refs []string
	for _, one := range pending {
		if ref := one.from.Ref; slices.Contains(refs, ref) {
			return nil, one.errorf(".ref", "an earlier source has the ref %q too", ref)
		} else if ref != "" {
			refs = append(refs, ref)
		}
	}
	name, _ := c.instanceName()
	for _, one := range pending {
		one.refs, one.env = refs, environment{app: name, namespace: spec.Destination.Namespace, project: cmp.Or(spec.Project, defaultProject)}
	}
	return pending, nil
}

// instanceName returns the app's name, with its document's namespace before it if that is not Argo CD's own. Only an
// AppProject tells which that is. Without one, other is what the name would be if it were not.
func (c *conversion) instanceName() (name, other string) {
	name, home := c.from.Metadata.Name, cmp.Or(c.owner.namespace, c.from.Metadata.Namespace)
	var own string
	if p := c.projects.byName[c.project]; p != nil {
		if own = p.namespace; own == "" && len(p.sourceNamespaces) > 0 {
			own = "argocd"
		}
	}
	switch {
	case home == "" || home == cmp.Or(own, "argocd"):
		return name, ""
	case own == "":
		return name, home + "_" + name
	}
	return home + "_" + name, ""
}

func (c *conversion) settle(pending []*pendingSource, open func(v1alpha1.Source) controlrepo.SourceFiles) (settled controlrepo.Settled, err error) {
	sources, changed := make([]v1alpha1.Source, len(pending)), false
	for i, one := range pending {
		if one.converted.Path != "" || one.converted.Chart != "" {
			again, err := c.settleSource(one, open(one.converted), &settled)
			if err != nil {
				return settled, err
			}
			changed = changed || again
		}
		sources[i], settled.Warnings = one.converted, append(settled.Warnings, one.warnings...)
	}
	if changed {
		settled.Sources = sources
	}
	return settled, nil
}

// settleSource reports whether it changed the source. Files is nil for one that is not fetched.
func (c *conversion) settleSource(one *pendingSource, files controlrepo.SourceFiles, settled *controlrepo.Settled) (changed bool, err error) {
	if files != nil {
		if changed, err = c.override(one, files, settled); err != nil {
			return false, err
		}
		if one.env.wantsRevision {
			if err := one.learnRevision(files); err != nil {
				return false, err
			}
			changed = true
		}
	}
	if one.from.Plugin != nil {
		settled.Stands = c.plugins.stands()
		if err := c.plugins.admit(&one.sourceConversion, files); err != nil {
			return false, err
		}
	}
	// Blank options must not make a chart of a directory that also has a kustomization. A chart gets them back.
	if files != nil && one.from.Helm != nil && isBlank(one.from.Helm) {
		if isChart, err := files.Has(chartFile); err != nil || isChart {
			one.converted.Helm = nil
			return true, err
		}
	}
	return changed, nil
}

func (s *pendingSource) convertAgain() (err error) {
	s.warnings, s.env.blanked = nil, nil
	s.converted, err = s.convert()
	return err
}

func (s *pendingSource) learnRevision(files controlrepo.SourceFiles) error {
	revision, err := files.Revision()
	if err != nil {
		return err
	}
	if _, _, isArtifact := s.from.artifact(); isArtifact {
		if revision = s.from.TargetRevision; !strings.HasPrefix(revision, "sha256:") {
			return s.errorf("", "$ARGOCD_APP_REVISION is not supported for an OCI artifact, unless targetRevision is its digest")
		}
	}
	s.env.revision = cmp.Or(revision, noCommit)
	if err = s.convertAgain(); revision == "" {
		s.warnf("", "$ARGOCD_APP_REVISION is all zeros here, since a working tree is no commit")
	}
	return err
}

// override merges a source's own files over it, and reports whether it has any.
func (c *conversion) override(one *pendingSource, files controlrepo.SourceFiles, settled *controlrepo.Settled) (bool, error) {
	name, other := c.instanceName()
	overrides, err := readOverrides(files, cmp.Or(one.converted.Chart, one.converted.Path), name, other)
	if err != nil || len(overrides) == 0 {
		return false, err
	}
	merged, named := one.written, namedFiles(one.converted)
	for _, file := range overrides {
		merged = overridden(merged, file.node.Value, sourceType)
		settled.Overrides = append(settled.Overrides, controlrepo.Override{Field: strings.Split(one.field, "."), Node: file.node})
		settled.Warnings = append(settled.Warnings, file.warnings...)
	}
	one.from = appSource{}
	if err = document.Decode(merged, &one.from); err == nil {
		err = one.convertAgain()
	}
	if err == nil && c.Permit != nil {
		err = checkOwnFiles(namedFiles(one.converted), named)
	}
	if err != nil {
		return false, fmt.Errorf("with %s over it: %w", overrides[len(overrides)-1].node.File, err)
	}
	return true, nil
}
