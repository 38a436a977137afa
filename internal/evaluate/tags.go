package evaluate

import (
	"cmp"
	"context"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// foldTagPrefixes makes each git source's revisions say all that they mean. With tagsFirst, as in Argo CD,
// a range wins over a branch of its name even where there is no prefix.
func foldTagPrefixes(spec *v1alpha1.AppSpec, tagsFirst bool) {
	fold := func(one *v1alpha1.Source) {
		if one.Chart == "" && (tagsFirst || one.TagPrefix != "") {
			one.TargetRevision = source.TagsFirst(one.TagPrefix, one.TargetRevision)
			for i, revision := range one.FallbackRevisions {
				one.FallbackRevisions[i] = source.TagsFirst(one.TagPrefix, revision)
			}
		}
		one.TagPrefix = ""
	}
	if spec.Source != nil {
		fold(spec.Source)
	}
	for i := range spec.Sources {
		fold(&spec.Sources[i])
	}
}

// shownRevision returns what a spec says of a source's revision: for a range, the tag that it came to.
func (f *fileFinder) shownRevision(ctx context.Context, one *v1alpha1.Source) (string, error) {
	wanted, isRange := source.ParseTagRange(one.TargetRevision)
	if !isRange || one.Chart != "" {
		return one.TargetRevision, nil
	}
	url, _ := f.inputs.canonical(one.RepoURL, "")
	if f.localOnly && url != "" {
		return wanted.String(), nil
	}
	tag, err := f.inputs.Tag(ctx, url, one.TargetRevision)
	if err != nil && f.localOnly {
		return wanted.String(), nil
	}
	return cmp.Or(tag, wanted.Range), err
}
