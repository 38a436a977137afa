package argo

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/evaluate/controlrepo"
)

// Of config management plugins, only one that does no more than build a kustomization is supported. To render another's
// source as a kustomization would give wrong objects, so each needs evidence.

const (
	chartFile          = "Chart.yaml"
	kustomizationFiles = "{kustomization.yaml,kustomization.yml,Kustomization}"
	pluginAdvice       = "only one that just runs `kustomize build --enable-helm` is: commit its output, or use a chart with source.kustomize in an AppSet"
)

// admit refuses a source unless its plugin only builds a kustomization. Files is nil for a source that is not fetched.
func (p *plugins) admit(s *sourceConversion, files controlrepo.SourceFiles) error {
	from := &s.from
	reason, err := p.objection(from.Plugin, files)
	switch {
	case err != nil:
		return err
	case reason != "":
	case from.Chart != "" || !isBlank(from.Helm) || !isBlank(from.Kustomize) || !isBlank(from.Directory):
		reason = "the source also has a chart, or options of another kind"
	case files == nil:
		return nil
	default:
		if found, err := files.Has(kustomizationFiles); found || err != nil {
			return err
		}
		reason = fmt.Sprintf("%q has no kustomization", from.Path)
	}
	which := "a config management plugin"
	if from.Plugin.Name != "" {
		which = fmt.Sprintf("the config management plugin %q", from.Plugin.Name)
	}
	return s.errorf(".plugin", "%s is not supported here, since %s; %s", which, reason, pluginAdvice)
}

// objection says why the plugin may do more than build a kustomization, or is empty.
func (p *plugins) objection(used *pluginUse, files controlrepo.SourceFiles) (string, error) {
	all, err := p.definitions()
	if err != nil {
		return "", fmt.Errorf("looking for the definitions of config management plugins: %w", err)
	}
	candidates := 0
	for _, one := range all {
		if applies, err := one.mayServe(used.Name, files); err != nil {
			return "", err
		} else if applies && !one.OnlyBuilds {
			return "its definition in " + one.File + " may do more", nil
		} else if applies {
			candidates++
		}
	}
	switch {
	case candidates > 0:
		return "", nil
	case used.Name == "":
		return "the control repo defines none that discovers this source", nil
	case !saysOnlyBuild.MatchString(strings.ToLower(used.Name)):
		return "the control repo does not define it", nil
	case len(used.Env)+len(used.Parameters) > 0:
		return "the control repo does not define it, and it takes env or parameters", nil
	}
	return "", nil
}

// saysOnlyBuild matches names such as kustomize-build-with-helm and kustomize-enable-helm. It leaves out
// kustomized-helm, helm-kustomize and kustomize-helm, which commonly run `helm template` first.
var saysOnlyBuild = regexp.MustCompile(`^(?:(?:argocd|cmp)[-_.])*kustomize(?:[-_.](?:build|with|enable))+[-_.]helm(?:[-_.](?:enabled|plugin|cmp))?(?:-v?\d[\d.]*)?$`)

// mayServe reports whether Argo CD may give a source to this plugin, by its name or else by its rule of discovery.
func (d pluginDefinition) mayServe(name string, files controlrepo.SourceFiles) (bool, error) {
	switch {
	case d.Text != "":
		return strings.Contains(d.Text, name) && (name != "" || strings.Contains(d.Text, "discover")), nil
	case name != "":
		return name == d.Name || name == d.Name+"-"+d.Version, nil
	case d.Glob == "" || files == nil:
		return d.Discovers && (files != nil || d.Glob == "" || d.OnlyBuilds), nil
	}
	return files.Has(d.Glob)
}

// harmlessArguments change nothing that we would build. A kustomization that needs plugins of its own is refused later.
var harmlessArguments = []string{
	".", "./", "--enable-helm", "--enable-helm=true", "--enable-alpha-plugins", "--enable-exec",
	"--load-restrictor", "LoadRestrictionsNone", "--load-restrictor=LoadRestrictionsNone",
}

// onlyBuilds reports whether a command line is kustomize build and no more, with or without a shell.
func onlyBuilds(words []string) bool {
	isProgram := func(word string, names ...string) bool {
		return slices.Contains(names, word[strings.LastIndex(word, "/")+1:]) && plainPath.MatchString(word)
	}
	if len(words) == 3 && isProgram(words[0], "sh", "bash") && words[1] == "-c" {
		words = strings.Fields(words[2])
	}
	return len(words) >= 2 && isProgram(words[0], "kustomize") && words[1] == "build" &&
		!slices.ContainsFunc(words[2:], func(word string) bool { return !slices.Contains(harmlessArguments, word) })
}

var plainPath = regexp.MustCompile(`^(?:/[\w/.-]+|\w+)$`)
