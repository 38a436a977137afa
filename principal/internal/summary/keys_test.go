package summary

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

func TestFilesThatClustersCannotOpenAreGroupedAndNoNewsIsNoClaim(t *testing.T) {
	locked := func(secret, file, recipient string) *evaluate.App {
		lock := sops.Lock{Groups: [][]string{{recipient}}}
		return &evaluate.App{Locks: &evaluate.Locks{Secret: secret, Files: []appspec.EncryptedFile{{Name: file, Lock: lock}}}}
	}
	ofTeam := locked("hubward-sops-pay", "pay.yaml", "age1old")
	targets := []wanted.Target{
		{Name: "db", Wanted: locked("hubward-sops", "db.yaml", "age1new"), Released: locked("hubward-sops", "db.yaml", "age1old")},
		{Name: "pay", Wanted: ofTeam, Released: ofTeam}, {Name: "plain", Wanted: new(evaluate.App)},
	}
	secret := func(name string, recipients ...string) v1alpha1.KeySecret {
		return v1alpha1.KeySecret{Name: name, Recipients: recipients}
	}
	trouble := newKeyTrouble()
	for i, keyring := range []*v1alpha1.Keyring{
		{Secrets: []v1alpha1.KeySecret{secret("hubward-sops", "age1new", "age1old"), secret("hubward-sops-pay", "age1old")}},
		{Secrets: []v1alpha1.KeySecret{secret("hubward-sops", "age1old")}},
		{},
		{Secrets: []v1alpha1.KeySecret{{Name: "hubward-sops", Unlisted: true, Problem: "the agent cannot read it"}}, Partial: true},
		nil,
	} {
		cluster := &Cluster{ClusterSummary: v1alpha1.ClusterSummary{Name: "abcde"[i : i+1]}}
		for _, target := range targets {
			cluster.All = append(cluster.All, App{Target: target})
		}
		cluster.noteKeys(keyring, nil)
		trouble.add(cluster)
	}
	missing, problems := trouble.groups()
	if diff := cmp.Diff([]v1alpha1.MissingKey{
		{File: "db.yaml", Secret: "hubward-sops", EncryptedFor: "age1new", Clusters: []string{"b", "c"}, Apps: []string{"db"}, AppCount: 1},
		{File: "pay.yaml", Secret: "hubward-sops-pay", EncryptedFor: "age1old", Clusters: []string{"b", "c"}, Apps: []string{"pay"}, AppCount: 1},
	}, missing); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]v1alpha1.KeyProblem{{Secret: "hubward-sops", Message: "the agent cannot read it", Clusters: []string{"d"}}}, problems); diff != "" {
		t.Error(diff)
	}
}

func TestATeamSeesOnlyItsOwnKeysAndFiles(t *testing.T) {
	locked := func(project string) *evaluate.App {
		return &evaluate.App{Project: project, Locks: &evaluate.Locks{Secret: v1alpha1.KeySecretName(project), Files: []appspec.EncryptedFile{{Name: project + ".yaml"}}}}
	}
	cluster := &Cluster{All: []App{{Target: wanted.Target{Project: "pay", Wanted: locked("pay"), Released: locked("ads")}}}}
	cluster.noteKeys(&v1alpha1.Keyring{Secrets: []v1alpha1.KeySecret{{Name: "hubward-sops"}, {Name: "hubward-sops-ads"}}},
		&Choice{team: &Team{Projects: map[string]bool{"pay": true}}})
	if diff := cmp.Diff(&v1alpha1.Keyring{Secrets: []v1alpha1.KeySecret{{Name: "hubward-sops-pay"}}, Partial: true, Confined: true}, cluster.Keyring); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"pay.yaml"}, cluster.All[0].Summary().UnopenedFiles); diff != "" {
		t.Error(diff)
	}
}
