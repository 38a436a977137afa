package evaluate

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAnAddressIsAShortWebURL(t *testing.T) {
	for address, valid := range map[string]bool{
		"": true, "https://pr-1.example.test/a?b=c": true, "http://example.test:8080": true,
		"javascript:alert(1)": false, "pr-1.example.test": false, "https://": false, "https://a:secret@example.test": false,
		"https://example.test/a b": false, "https://example.test/" + strings.Repeat("a", 255): false,
	} {
		err := checkAddress(v1alpha1.Metadata{Annotations: map[string]string{v1alpha1.AnnotationAddress: address}})
		if (err == nil) != valid || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestAnAppThatFollowsTheBranchIsAtTheHeadOnlyOnceThatIsRead(t *testing.T) {
	for _, one := range []struct {
		revision, commit, spec string
		want                   bool
	}{
		{"wishlist", headSHA, "", true}, {"wishlist", "older", "", false}, {"wishlist", "", "", false},
		{"main", "other", "", true}, {"wishlist", "of another repo", "image: cart:0123456", true},
	} {
		read, result := Read{"https://git.example.test/cart.git", one.revision}, Result{Reads: newReads("", nil)}
		result.Reads.readings[readKey{read, ""}] = Reading{Commit: one.commit}
		apps := []*App{{Spec: []byte(one.spec), Reads: listOf([]Read{read})}}
		if result.AreAtHead(&source.PullRequestRef{Branch: "wishlist", HeadSHA: headSHA}, apps) != one.want {
			t.Errorf("%+v", one)
		}
	}
}

func TestPullRequestsShareAnAppOnlyIfTheyGiveItAlike(t *testing.T) {
	two := open(pullOf(1, "wishlist", "one"), pullOf(2, "wishlist", "two"))
	runScenarios(t, map[string]scenario{
		"alike": {world: two, files: files{setFile: appSet(inCart, "{{branch}}", onA("v"))}, want: list(`a/wishlist "v"`)},
		"not alike": {
			world: two, files: files{setFile: appSet(inCart, "{{branch}}", onA("'{{title}}'"))},
			want: list("hold app wishlist on a"), problems: list("duplicate app"),
		},
	})
}
