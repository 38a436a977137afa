package controlrepo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// compileWindows takes hubward.yaml, which may be nil and has no project, or a Project.
func compileWindows(owner *document.Node, project string, written []v1alpha1.Window) (windows []*window.Window, err error) {
	spec := owner.Get("spec")
	if err := refuseBlank(spec, "spec", "windows"); err != nil {
		return nil, err
	} else if len(written) > limit.WindowsPerDocument {
		return nil, document.FieldErrorf("spec.windows", "%d windows are over the limit of %d", len(written), limit.WindowsPerDocument)
	}
	for i, one := range written {
		at, node := "spec.windows."+strconv.Itoa(i), spec.Get("windows").Items[i]
		if err := refuseBlank(node, at, "timeZone", "clusters", "apps"); err != nil {
			return nil, err
		} else if slices.ContainsFunc(written[:i], func(other v1alpha1.Window) bool { return other.Name == one.Name }) {
			return nil, document.FieldErrorf(at+".name", "another window is named %s", one.Name)
		}
		w, field, err := compileWindow(one, node)
		if err != nil {
			return nil, document.FieldErrorf(at+"."+field, "%v", err)
		}
		w.Project, w.File, w.Line = project, owner.File, owner.LineOf("spec", "windows", strconv.Itoa(i))
		windows = append(windows, w)
	}
	return windows, nil
}

// refuseBlank is for fields whose content is more likely lost, or indented wrongly, than meant to be nothing.
func refuseBlank(node *document.Node, at string, keys ...string) error {
	for _, key := range keys {
		if value, written := node.Map()[key]; written && value == nil {
			return document.FieldErrorf(at+"."+key, "it is blank; to do without it, take the line away")
		}
	}
	return nil
}

func compileWindow(written v1alpha1.Window, node *document.Node) (w *window.Window, field string, err error) {
	w = &window.Window{
		Description: window.Description{
			Name: written.Name, Kind: written.Kind, Schedule: written.Schedule, Duration: node.Get("duration").Text(), TimeZone: cmp.Or(written.TimeZone, "UTC"),
		},
		Definition: digest.Of([]byte(values.JSON(node.Map()))),
	}
	for _, required := range []string{"name", "kind", "schedule", "duration"} {
		if node.Get(required).IsNull() {
			return nil, required, fmt.Errorf("a window needs a %s", required)
		}
	}
	if err := values.CheckName(written.Name); err != nil {
		return nil, "name", err
	}
	if err := window.CheckKind(written.Kind); err != nil {
		return nil, "kind", err
	}
	if w.Starts, err = window.ParseSchedule(written.Schedule); err != nil {
		return nil, "schedule", err
	}
	if w.Lasts = written.Duration.Duration; window.CheckDuration(w.Lasts) != nil {
		return nil, "duration", window.CheckDuration(w.Lasts)
	}
	if w.Zone, err = window.LoadZone(written.TimeZone); err != nil {
		return nil, "timeZone", err
	}
	if w.Clusters, err = windowClusters(written, node.Get("clusters")); err != nil {
		return nil, "clusters", err
	}
	w.Apps, err = windowApps(written.Apps)
	return w, "apps", err
}

func windowClusters(written v1alpha1.Window, node *document.Node) (func(string, values.Map) bool, error) {
	if written.Clusters == nil {
		return nil, nil
	}
	if key, blank := blankLabel(node.Get("matchLabels")); blank {
		return nil, fmt.Errorf("the label %q has no value", key)
	}
	if key, blank := blankLabel(node); blank {
		return nil, fmt.Errorf("%s is blank; for every cluster, take clusters away", key)
	}
	selector, err := values.NewSelector(written.Clusters)
	return func(_ string, keys values.Map) bool { return selector.Matches(keys) }, err
}

func windowApps(patterns []string) (func(string) bool, error) {
	switch {
	case patterns == nil:
		return nil, nil
	case len(patterns) == 0:
		return nil, fmt.Errorf("the list is empty; for every app, write [%q] or take it away", "*")
	case len(patterns) > limit.WindowPatterns:
		return nil, fmt.Errorf("%d patterns are over the limit of %d", len(patterns), limit.WindowPatterns)
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || pattern[0] == '!' || len(pattern) > limit.PatternBytes {
			return nil, fmt.Errorf("%q is not a name, or a glob with *, ? or [a-z]", limit.Clip(pattern, limit.MessageBytes))
		}
	}
	return func(app string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return FitsApp(pattern, app) })
	}, nil
}

// FitsApp reports whether one of a window's patterns matches the name of an app.
func FitsApp(pattern, app string) bool {
	matched, _ := path.Match(pattern, app)
	return matched
}

// Node returns the document of hubward.yaml, or nil.
func (c *Config) Node() *document.Node { return c.node }
