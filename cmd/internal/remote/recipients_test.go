package remote

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestATeamIsToldWhichKeysAreNotItsToSee(t *testing.T) {
	own := v1alpha1.KeySecret{Name: v1alpha1.KeySecretName("pay"), Recipients: []string{"age1pay"}}
	clusters := []v1alpha1.ClusterSummary{{Name: "east", Listed: true, Keyring: &v1alpha1.Keyring{Secrets: []v1alpha1.KeySecret{own}, Partial: true, Confined: true}}}
	if line, err := recipientsOf(clusters, own.Name).forSOPS(); line != "age1pay" || err != nil {
		t.Errorf("its own are %q, %v", line, err)
	}
	const want = "on east are not yours to see: name a project of yours with --project"
	list := recipientsOf(clusters, v1alpha1.KeySecretName(""))
	if _, err := list.forSOPS(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("for sops it says %v", err)
	}
	var out strings.Builder
	if err := show(&screen{out: &out}, list, list.draw); err != nil || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "not reported") {
		t.Errorf("it shows %q, %v", out.String(), err)
	}
}
