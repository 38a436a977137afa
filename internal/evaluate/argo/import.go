package argo

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const clusterMapFile = "clusters.yaml"

// Imported is what makes a control repo of a repo of Argo CD's documents.
type Imported struct {
	// Files have their content by name.
	Files map[string][]byte
	// Clusters are the sorted names in the map.
	Clusters []string
	// Roots are where Argo CD starts, unless the repo's documents are all read as they lie.
	Roots []string
	// Notes are what a person should look at.
	Notes []string
}

func (i *Imported) notef(format string, args ...any) {
	i.Notes = append(i.Notes, fmt.Sprintf(format, args...))
}

// Installation is what is known of an Argo CD besides its repo. Any of it may be missing.
type Installation struct {
	// URLs are those of the repo.
	URLs []string
	// Secrets are those of the clusters.
	Secrets []corev1.Secret
	// Roots are where it starts.
	Roots []string
	// Documents are its live ones.
	Documents []Live
	// Settings are those of SettingsConfigMap.
	Settings map[string]string
}

// Import describes a repo and its clusters, less their credentials.
func Import(repo filetree.Tree, from Installation) (*Imported, error) {
	imported := &Imported{Files: map[string][]byte{}}
	found, err := scanRepo(repo)
	if err != nil {
		return nil, err
	}
	own, guessed := found.ownURLs(repo, from.URLs)
	roots, err := imported.roots(repo, found, from, own)
	if err != nil {
		return nil, err
	}
	entries, err := imported.entries(from.Secrets, found.namesLocalCluster || len(roots) > 0)
	if err != nil {
		return nil, err
	}
	if imported.Files[clusterMapFile], err = yaml.Marshal(entries); err != nil {
		return nil, err
	}

	spec := values.Map{"clusterMap": []string{clusterMapFile}}
	switch imported.Roots = roots; {
	case len(roots) > 0:
		spec["roots"] = roots
	case len(found.patterns) > 0:
		spec["appSets"] = found.patterns
	default:
		imported.notef("The repo has no ApplicationSet or Application yet. They are looked for under appsets/.")
	}
	if len(own) > 0 {
		spec["repoURLs"] = own
	}
	globals, err := imported.globalProjects(found, from)
	if err != nil {
		return nil, err
	} else if len(globals) > 0 {
		spec[globalsKey] = globals
	}
	imported.noteSettings(from.Settings)
	if guessed {
		imported.notef("%s is taken for this repo, since the paths that go with it are here. If it is not, remove it from repoURLs.", own[0])
	} else if len(own) == 0 {
		imported.notef("Add this repo's URL to repoURLs in %s, so that the documents read it at the commit under evaluation.", controlrepo.ConfigFile)
	}
	imported.Files[controlrepo.ConfigFile], err = yaml.Marshal(values.Map{"apiVersion": v1alpha1.APIVersion, "kind": v1alpha1.KindControlRepo, "spec": spec})
	return imported, err
}

// SettingsConfigMap has the settings that apply to all of an Argo CD's apps.
const SettingsConfigMap = "argocd-cm"

// noteSettings names those that change what happens to apps, and that no document shows.
func (i *Imported) noteSettings(settings map[string]string) {
	for _, one := range []struct{ prefix, instead string }{
		{"resource.customizations.ignoreDifferences", "Copy the rules into the ignoreDifferences of the apps that need them."},
		{"resource.customizations.health", "Where a built-in rule does not do, write one under health in " + controlrepo.ConfigFile + "."},
	} {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(settings)), func(key string) bool { return !strings.HasPrefix(key, one.prefix) })
		if len(keys) > 0 {
			i.notef("Hubward does not read %s of %s. %s", strings.Join(keys, ", "), SettingsConfigMap, one.instead)
		}
	}
}

// roots takes a person's word first, then the running Argo CD's, and only then goes by the look of the repo.
func (i *Imported) roots(repo filetree.Tree, found *scan, from Installation, own []string) ([]string, error) {
	for _, root := range from.Roots {
		if err := checkRoot(repo, root); err != nil {
			return nil, fmt.Errorf("--root %s: %w", root, err)
		}
	}
	if len(from.Roots) > 0 {
		return from.Roots, nil
	}
	if slices.ContainsFunc(from.Documents, func(one Live) bool { return !one.IsProject() }) {
		return i.liveRoots(repo, found, from.Documents)
	}
	likely := found.likelyRoots(own)
	if len(likely) > 0 {
		i.notef("Some documents make others, so the roots in %s are those that nothing else leads to. Remove any that Argo CD was never given, or import with --root or a kubeconfig.", controlrepo.ConfigFile)
	}
	return likely, nil
}

func checkRoot(repo filetree.Tree, root string) error {
	if root == "." {
		return nil
	}
	parsed, err := pattern.Parse(root)
	if err != nil {
		return err
	}
	for _, kind := range []pattern.Kind{pattern.Files, pattern.Directories} {
		if matches, err := parsed.Find(repo, kind); err != nil || len(matches) > 0 {
			return err
		}
	}
	return errors.New("the repo has no such file or directory; give the path from its top")
}

func (i *Imported) entries(secrets []corev1.Secret, needsLocal bool) (map[string]values.Map, error) {
	entries, secretOf, hasLocal := map[string]values.Map{}, map[string]string{}, false
	for _, secret := range secrets {
		name, entry, err := entryOf(&secret)
		if err != nil {
			return nil, err
		} else if entries[name] != nil {
			return nil, fmt.Errorf("the Secrets %s and %s both give a cluster named %s; rename one", secretOf[name], secret.Name, name)
		}
		entries[name], secretOf[name], i.Clusters = entry, secret.Name, append(i.Clusters, name)
		hasLocal = hasLocal || name == localName || strings.TrimRight(values.Text(entry[serverKey]), "/") == LocalServer
		if written, renamed := values.Lookup(entry, extrasKey+".name"); renamed {
			i.notef("Cluster %q must join as %s. Documents still know it by its old name.", written, name)
		}
	}
	if !hasLocal && needsLocal {
		entries[localName], i.Clusters = values.Map{serverKey: LocalServer, extrasKey: values.Map{"implicit": true}}, append(i.Clusters, localName)
		i.notef("Documents deploy to Argo CD's own cluster, so it is in the map as %s, and needs an agent too.", localName)
	} else if !hasLocal {
		i.notef("Argo CD's own cluster has no Secret and is left out. If it is to get apps, add `%s: {%s: {implicit: true}}` to %s.", localName, extrasKey, clusterMapFile)
	}
	slices.Sort(i.Clusters)
	return entries, nil
}
