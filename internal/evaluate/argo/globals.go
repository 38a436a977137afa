package argo

import (
	"slices"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
)

// builtInProject is the default project as Argo CD makes it.
const builtInProject = `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default}, spec: {
  sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}], clusterResourceWhitelist: [{group: "*", kind: "*"}]}}`

// inheritGlobals gives each project the entries of the global projects that select it. What those inherit is not passed on.
func (all *projects) inheritGlobals(globals []controlrepo.GlobalProject) {
	if len(globals) == 0 {
		return
	}
	merged := make(map[string]*project, len(all.byName))
	for name, p := range all.byName {
		merged[name] = all.withGlobals(p, globals)
	}
	if p, err := all.find(defaultProject); p == nil && err == nil {
		documents, _ := document.Parse(controlrepo.ConfigFile, []byte(builtInProject)) // It is a constant.
		own := compileProject(documents[0])
		if p = all.withGlobals(own, globals); p != own {
			merged[defaultProject] = p
		}
	}
	all.byName = merged
}

// withGlobals holds the apps of a project whose global project is unknown, since that may have had a denial.
func (all *projects) withGlobals(p *project, globals []controlrepo.GlobalProject) *project {
	for _, global := range globals {
		if p.err != nil || p.name == global.Name || !global.Selector.Matches(p.labels) {
			continue
		}
		if from, err := all.find(global.Name); err != nil {
			return &project{name: p.name, node: p.node, err: err, lacksGlobal: true}
		} else if from != nil {
			p = p.extendedBy(from)
		}
	}
	return p
}

func (p *project) extendedBy(global *project) *project {
	both := *p
	both.hash = p.hash.And(global.hash)
	both.SourceRepos = slices.Concat(p.SourceRepos, global.SourceRepos)
	both.Destinations = slices.Concat(p.Destinations, global.Destinations)
	both.ClusterResourceWhitelist = slices.Concat(p.ClusterResourceWhitelist, global.ClusterResourceWhitelist)
	both.ClusterResourceBlacklist = slices.Concat(p.ClusterResourceBlacklist, global.ClusterResourceBlacklist)
	both.NamespaceResourceBlacklist = slices.Concat(p.NamespaceResourceBlacklist, global.NamespaceResourceBlacklist)
	// An empty list allows nothing, where a missing one allows all.
	both.NamespaceResourceWhitelist = append(slices.Clip(p.NamespaceResourceWhitelist), global.NamespaceResourceWhitelist...)
	both.SyncWindows = slices.Concat(p.SyncWindows, global.SyncWindows)
	both.DestinationServiceAccounts = slices.Concat(p.DestinationServiceAccounts, global.DestinationServiceAccounts)
	return &both
}
