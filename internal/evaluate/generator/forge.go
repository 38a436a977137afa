package generator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gosimple/unidecode"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const slugLength = 50

// lackingProviders are the forges that only Argo CD has.
var lackingProviders = []string{"bitbucket", "bitbucketServer", "azuredevops", "azureDevOps", "awsCodeCommit"}

// RefuseProviders names the first forge in a list of generators that is not supported. Decoding would only call it an unknown field.
func RefuseProviders(generators *document.Node) error {
	if !generators.IsList() {
		return nil
	}
	for _, entry := range generators.Items {
		for _, kind := range []string{kindPullRequest, kindSCMProvider} {
			for _, provider := range lackingProviders {
				if !entry.Get(kind, provider).IsNull() {
					return entry.Get(kind, provider).Errorf("%s.%s is not supported, only github, gitlab and gitea are: use a plugin generator", kind, provider)
				}
			}
		}
		if err := cmp.Or(RefuseProviders(entry.Get(kindMatrix, "generators")), RefuseProviders(entry.Get(kindMerge, "generators"))); err != nil {
			return err
		}
	}
	return nil
}

// checkProvider finds a mistake that no row can mend, so that it shows without asking any forge.
func (g *Generator) checkProvider() error {
	if g.kind != kindPullRequest && g.kind != kindSCMProvider {
		return nil
	}
	written := slices.DeleteFunc(v1alpha1.Forges(), func(forge v1alpha1.Forge) bool { return g.node.Get(string(forge)).IsNull() })
	if len(written) != 1 {
		return g.node.Errorf("%s needs exactly one of github, gitlab and gitea", g.kind)
	}
	return nil
}

// forgeField is a required field that names a repo or an organization, or a part of that.
type forgeField struct{ name, value string }

func targetOf(forge v1alpha1.Forge, server v1alpha1.ForgeServer, fields ...forgeField) (target source.ForgeTarget, err error) {
	target = source.ForgeTarget{Forge: forge, API: server.API}
	parts := make([]string, len(fields))
	for i, field := range fields {
		if parts[i] = field.value; field.value == "" {
			return target, document.FieldErrorf(string(forge), "%s is required", field.name)
		} else if forge != v1alpha1.ForgeGitLab && strings.Contains(field.value, "/") {
			return target, document.FieldErrorf(string(forge)+"."+field.name, "must be one name, and %q has a slash", field.value)
		}
	}
	target.Name = strings.Join(parts, "/")
	if server.TokenRef != nil {
		if target.Token = *server.TokenRef; target.Token.SecretName == "" || target.Token.Key == "" {
			return target, document.FieldErrorf(string(forge)+".tokenRef", "needs secretName and key")
		}
	}
	return target, nil
}

func onGitHub(server v1alpha1.GitHubServer, fields ...forgeField) (source.ForgeTarget, error) {
	target, err := targetOf(v1alpha1.ForgeGitHub, server.ForgeServer, fields...)
	target.AppSecret = server.AppSecretName
	return target, err
}

func onGitLab(server v1alpha1.GitLabServer, field forgeField) (source.ForgeTarget, error) {
	target, err := targetOf(v1alpha1.ForgeGitLab, server.ForgeServer, field)
	if target.Insecure = server.Insecure; server.CARef != nil {
		if target.CA = *server.CARef; target.CA.ConfigMapName == "" || target.CA.Key == "" {
			return target, document.FieldErrorf("gitlab.caRef", "needs configMapName and key")
		}
	}
	return target, err
}

func onGitea(server v1alpha1.GiteaServer, fields ...forgeField) (source.ForgeTarget, error) {
	target, err := targetOf(v1alpha1.ForgeGitea, server.ForgeServer, fields...)
	target.Insecure = server.Insecure
	return target, err
}

func forgeCall(ctx context.Context, target source.ForgeTarget, requeueSeconds *int64) (source.ForgeCall, error) {
	target.Project = source.ProjectOf(ctx)
	requeue, err := requeueAfter(requeueSeconds)
	return source.ForgeCall{ForgeTarget: target, RequeueAfter: requeue}, err
}

var slugWords = strings.NewReplacer("_", "-", "&", "and", "@", "at", `"`, "", "'", "", "’", "", "‒", "-", "–", "-", "—", "-", "―", "-")

// slugOf gives what Argo CD does, whose library is set up through global variables.
func slugOf(text string) string {
	// The table takes megabytes once it is unpacked, which most hubs never need.
	if text = slugWords.Replace(text); strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		text = unidecode.Unidecode(text)
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
	slug := strings.Trim(strings.Join(words, "-"), "-_")
	if len(slug) <= slugLength {
		return slug
	} else if boundary := strings.LastIndexByte(slug[:slugLength+1], '-'); boundary > 0 {
		return slug[:boundary]
	}
	return slug[:slugLength]
}

func shortened(commit string, length int) string { return commit[:min(len(commit), length)] }

func counted(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}
