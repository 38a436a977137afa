package argo

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// liveGenerator has what an entry of generators says of the way to a forge.
type liveGenerator struct {
	PullRequest map[string]any `json:"pullRequest"`
	SCMProvider map[string]any `json:"scmProvider"`
	Matrix      liveGenerators `json:"matrix"`
	Merge       liveGenerators `json:"merge"`
}

type liveGenerators struct {
	Generators []liveGenerator `json:"generators"`
}

type liveServer struct {
	API           string            `json:"api"`
	TokenRef      v1alpha1.TokenRef `json:"tokenRef"`
	AppSecretName string            `json:"appSecretName"`
	CARef         v1alpha1.CARef    `json:"caRef"`
	Insecure      bool              `json:"insecure"`
}

// Forges returns how the generators of an ApplicationSet reach their forges. No target has a name.
func (l Live) Forges() []source.ForgeTarget {
	spec, _ := l.Object["spec"].(map[string]any)
	var all liveGenerators
	if l.GetKind() != kindApplicationSet || runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &all) != nil {
		return nil
	}
	return all.forges()
}

func (all liveGenerators) forges() (targets []source.ForgeTarget) {
	for _, entry := range all.Generators {
		for _, generator := range []map[string]any{entry.PullRequest, entry.SCMProvider} {
			for _, forge := range v1alpha1.Forges() {
				var server liveServer
				if written, found := generator[string(forge)].(map[string]any); found && runtime.DefaultUnstructuredConverter.FromUnstructured(written, &server) == nil {
					targets = append(targets, source.ForgeTarget{
						Forge: forge, API: server.API, Token: server.TokenRef, AppSecret: server.AppSecretName, CA: server.CARef, Insecure: server.Insecure,
					})
				}
			}
		}
		targets = slices.Concat(targets, entry.Matrix.forges(), entry.Merge.forges())
	}
	return targets
}

// GeneratorsFail reports whether Argo CD says that it cannot run an ApplicationSet's generators, or may not.
func (l Live) GeneratorsFail() bool {
	conditions, _, _ := unstructured.NestedSlice(l.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(one any) bool {
		condition, _ := one.(map[string]any)
		return condition["type"] == "ParametersGenerated" && condition["status"] == "False"
	})
}
