package controlrepo

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/tenancy"
	"github.com/hubward/hubward/internal/kube/serviceport"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// isProject knows a Project, also through a slip in its apiVersion or kind.
func isProject(node *document.Node) bool {
	group, kind := typeOf(node)
	_, nearGroup := values.Nearest(group, slices.Values([]string{v1alpha1.Group}))
	_, nearKind := values.Nearest(kind, slices.Values([]string{v1alpha1.KindProject}))
	return kind != kindAppProject && (nearKind && (nearGroup || group == "") || node.Get("spec", "documents").IsList() && node.Get("spec", "permit") != nil)
}

// compileProject gives one with no name if that is unusable.
func compileProject(node *document.Node, config *Config, clusters *ClusterMap) *tenancy.Project {
	p := &tenancy.Project{Kind: v1alpha1.KindProject, Node: node, Team: &tenancy.Team{Clusters: clusters.Clusters}}
	p.Hash = values.HashOf([]any{node.Map()["spec"], strings.Join(config.ControlURLs, " ")})
	name := node.Get("metadata", "name").Text()
	err := values.CheckName(name)
	if err != nil {
		err = document.FieldErrorf("metadata.name", "%v", err)
	} else {
		p.Name = name
	}
	// These stand in spite of any other mistake: they keep the team's files from passing for the platform's, and bound its hold.
	var permitErr error
	p.Team.Permit, permitErr = compilePermit(node)
	documentsErr, clustersErr := compileDocuments(p, config), compileClusters(p)
	var written v1alpha1.Project
	if err = cmp.Or(document.Decode(node.Value, &written), err); err == nil {
		err = cmp.Or(checkType(written.APIVersion, written.Kind, v1alpha1.KindProject), permitErr, documentsErr, clustersErr,
			checkProject(node, written.Spec), checkNotifications(node, written.Spec.Notifications), compileSources(p, written.Spec, config))
	}
	if err == nil {
		p.Windows, err = compileWindows(node, name, written.Spec.Windows)
	}
	if err != nil {
		p.Err = node.Blame(err)
		return p
	}
	p.Team.CheckServices = written.Spec.CheckServices
	p.Team.Plugins, p.Team.Notifications = written.Spec.Plugins, written.Spec.Notifications
	p.Grant = func(cluster, namespace string) (tenancy.Grant, error) {
		return tenancy.Grant{Permit: p.Team.Permit, ServiceAccount: written.Spec.ServiceAccount}, checkDestination(p, cluster, namespace)
	}
	return p
}

func checkDestination(p *tenancy.Project, cluster, namespace string) error {
	if p.Team.Clusters[cluster] == nil {
		return document.FieldErrorf("spec.destination.name", "cluster %s is not among the clusters of the %s", cluster, p)
	} else if namespace != "" && render.Permits(p.Team.Permit, namespace) != nil {
		return document.FieldErrorf("spec.destination.namespace", "namespace %q is not permitted by the %s, which has [%s]",
			namespace, p, strings.Join(p.Team.Permit.Namespaces, ", "))
	}
	return nil
}

func checkProject(node *document.Node, spec v1alpha1.ProjectSpec) error {
	if spec.Permit == nil {
		return document.FieldErrorf("spec.permit", `a Project needs a permit, such as {namespaces: ["pay-*"]}`)
	}
	for _, field := range node.Get("spec").Fields {
		// Each of these restricts, so its content is more likely lost, or indented wrongly, than meant to be nothing.
		if slices.Contains([]string{"clusters", "serviceAccount", "sourcePaths"}, field.Key) && field.Node.IsNull() {
			return document.Errorf(node.File, field.Line, "%s is blank; to do without it, take the line away", field.Key)
		}
	}
	for i, service := range spec.CheckServices {
		if _, err := serviceport.Parse(service); err != nil {
			return document.FieldErrorf("spec.checkServices."+strconv.Itoa(i), "%v", err)
		}
	}
	if spec.ServiceAccount != nil {
		if err := tenancy.CheckAccount(spec.ServiceAccount); err != nil {
			return document.FieldErrorf("spec.serviceAccount", "%v", err)
		}
	}
	return nil
}

func compileDocuments(p *tenancy.Project, config *Config) (first error) {
	written := p.Node.Get("spec", "documents")
	if !written.IsList() {
		return nil
	}
	for i, entry := range written.Items {
		field := "spec.documents." + strconv.Itoa(i)
		home := tenancy.Home{RepoURL: entry.Get("repoURL").Text()}
		if revision := entry.Get("revision"); !revision.IsNull() {
			home.Revision, _ = values.ScalarText(revision.Value)
		}
		if config.IsControl(home.RepoURL) {
			home.RepoURL = ""
		}
		if home.Revision == "HEAD" {
			home.Revision = ""
		}
		some, err := tenancy.NewDocuments(home, entry.Get("path").Text(), entry)
		if err != nil {
			first = cmp.Or(first, document.FieldErrorf(field+".path", "%v", err))
			continue
		}
		p.Team.Documents = append(p.Team.Documents, some)
	}
	return first
}

// compileClusters leaves the team every cluster if it fails, so that it is held on all.
func compileClusters(p *tenancy.Project) error {
	const field = "spec.clusters"
	node := p.Node.Get("spec", "clusters")
	var written v1alpha1.Project
	if node.IsNull() {
		return nil
	} else if err := document.Decode(values.Map{"spec": values.Map{"clusters": node.Value}}, &written); err != nil {
		return err
	}
	if key, blank := blankLabel(node.Get("matchLabels")); blank {
		return document.FieldErrorf(field, "the label %q has no value", key)
	}
	if at := slices.IndexFunc(node.Fields, func(one document.Field) bool { return one.Node.IsNull() }); at >= 0 {
		return document.FieldErrorf(field, "%s is blank; for every cluster, take clusters away", node.Fields[at].Key)
	}
	selector, err := values.NewSelector(written.Spec.Clusters)
	if err != nil {
		return document.FieldErrorf(field, "%v", err)
	}
	all := p.Team.Clusters
	p.Team.Clusters, p.Team.NearMisses = map[string]*generator.Cluster{}, map[string]string{}
	for name, cluster := range all {
		if cluster.Err != nil || selector.Matches(cluster.Keys) {
			p.Team.Clusters[name] = cluster
		} else if miss := selector.NearMiss(cluster.Keys); miss != "" {
			p.Team.NearMisses[name] = miss
		}
	}
	return nil
}

func compileSources(p *tenancy.Project, spec v1alpha1.ProjectSpec, config *Config) error {
	for i, text := range spec.SourceRepos {
		repo, err := tenancy.NewRepo(text)
		if err != nil || strings.TrimPrefix(text, "!") == "" {
			return document.FieldErrorf("spec.sourceRepos."+strconv.Itoa(i), "it is not a glob for URLs")
		}
		p.Repos = append(p.Repos, repo)
	}
	for i, text := range spec.SourcePaths {
		within, err := pattern.Parse(strings.TrimSuffix(text, "/") + "/**")
		if err != nil || text == "" {
			return document.FieldErrorf("spec.sourcePaths."+strconv.Itoa(i), "%q is not a pattern for paths", text)
		}
		p.Team.SourcePaths = append(p.Team.SourcePaths, within)
	}
	controlURLs := append([]string{""}, config.RepoURLs...)
	p.Team.ReadsControl = len(spec.SourcePaths) > 0 || p.Repos.Allows(controlURLs)
	for _, some := range p.Team.Documents {
		p.Repos, p.Team.ReadsControl = append(p.Repos, tenancy.ExactRepo(some.RepoURL)), p.Team.ReadsControl || some.RepoURL == ""
	}
	if p.Team.ReadsControl {
		for _, url := range slices.Concat(controlURLs, config.ControlURLs) {
			p.Repos = append(p.Repos, tenancy.ExactRepo(url))
		}
	}
	return nil
}
