package preview

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/source"
)

// addDoubts lists what newly looks like a slip, for the apps in which it may hold back a deletion or a recreation.
// The pairs are in order of cluster.
func addDoubts(ctx context.Context, base, head Side, pairs []*pair, found *policyList) {
	emptied := EmptiedFiles(ctx, base, head)
	var cluster string
	var bySet map[string][]string
	for _, p := range pairs {
		mayDelete := slices.ContainsFunc(p.objects, func(object ObjectChange) bool { return object.Action != Added })
		if !mayDelete || p.unknown != "" || p.stays {
			continue
		}
		if p.cluster != cluster {
			cluster, bySet = p.cluster, newDoubts(base, head, p.cluster, emptied)
		}
		reasons := bySet[p.app().AppSet]
		if p.head != nil {
			reasons = slices.Concat(reasons, p.head.Emptied(emptied))
		}
		for _, reason := range reasons {
			found.add(subject{KindDoubt, Added, p.app().AppSet, "deletions wait for approval, since " + reason}, p.app().Name, p.cluster)
		}
	}
}

// newDoubts returns, by AppSet, those that the base does not have on a cluster.
func newDoubts(base, head Side, cluster string, emptied []string) map[string][]string {
	bySet, before := head.Emptied(cluster, emptied), base.NearMisses(cluster)
	if bySet == nil {
		bySet = map[string][]string{}
	}
	for appSet, reasons := range head.NearMisses(cluster) {
		var secrets mask.Secrets
		if its := head.Clusters[cluster]; its != nil {
			secrets.AddDocument(its.Keys)
		}
		for _, reason := range reasons {
			if slices.Contains(before[appSet], reason) {
				continue
			}
			// The row's label would make one slip on many clusters read as many.
			if label, miss, found := strings.Cut(reason, ": "); found && strings.Contains(label, cluster) {
				reason = miss
			}
			bySet[appSet] = append(bySet[appSet], secrets.Text(reason))
		}
	}
	return bySet
}

// EmptiedFiles returns, in order, the names of the files that the change leaves blank or cuts off.
func EmptiedFiles(ctx context.Context, base, head Side) (names []string) {
	wasBlank := map[string]bool{}
	for _, file := range base.BlankFiles() {
		wasBlank[file.String()] = true
	}
	for _, file := range head.BlankFiles() {
		if wasBlank[file.String()] {
			continue
		}
		if before, err := base.read(ctx, file); !errors.Is(err, fs.ErrNotExist) && (err != nil || !document.IsBlank(before)) {
			names = append(names, file.String())
		}
	}
	for _, file := range head.UnendedFiles() {
		before, baseErr := base.read(ctx, file)
		if after, err := head.read(ctx, file); baseErr == nil && err == nil && document.IsCutOff(before, after) {
			names = append(names, file.String())
		}
	}
	slices.Sort(names)
	return names
}

func (s Side) read(ctx context.Context, file source.File) (content []byte, err error) {
	tree := s.Control
	if file.RepoURL != "" || file.Revision != "" {
		if tree, err = s.Inputs.Repo(source.WithProject(ctx, file.Project), file.RepoURL, file.Revision); err != nil {
			return nil, err
		}
	}
	return tree.ReadFile(file.Path)
}
