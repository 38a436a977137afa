package preview

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// projects compares the Projects and AppProjects, of which much is in no app's spec: what a team may do next.
func (c *fleetComparison) projects() error {
	if c.base.MapUnknown || c.head.MapUnknown || len(c.selection.Apps)+len(c.selection.Clusters) > 0 {
		return nil
	}
	for _, name := range keysOfBoth(c.base.Projects, c.head.Projects) {
		before, after := c.base.Projects[name], c.head.Projects[name]
		if !c.selection.hasProject(name) || before == nil && c.base.ProjectsUnknown || after == nil && c.head.ProjectsUnknown {
			continue
		}
		var secrets mask.Secrets
		fields, err := CompareFields(specOf(before, &secrets), specOf(after, &secrets), func() *mask.Secrets { return &secrets })
		if err != nil {
			return err
		}
		if action := actionOf(before != nil, after != nil); len(fields) > 0 || action != Changed {
			c.found.add(subject{KindProject, action, "", fmt.Sprintf("%s %s is %s", cmp.Or(after, before).Kind, name, action)}, "", "", fields...)
		}
	}
	return nil
}

// specOf adds the credentials of the project's URLs to the secrets.
func specOf(project *evaluate.Project, secrets *mask.Secrets) v1alpha1.Values {
	if project == nil || project.Spec == nil {
		return v1alpha1.Values{}
	}
	addCredentials(map[string]any(project.Spec), secrets)
	return project.Spec
}

func addCredentials(value any, secrets *mask.Secrets) {
	switch typed := value.(type) {
	case map[string]any:
		for _, member := range typed {
			addCredentials(member, secrets)
		}
	case []any:
		for _, item := range typed {
			addCredentials(item, secrets)
		}
	case string:
		if parsed, err := url.Parse(strings.TrimPrefix(typed, "!")); err == nil && parsed.Host != "" && parsed.Scheme != "ssh" {
			secrets.Add(parsed.User.String(), parsed.RawQuery)
		}
	}
}
