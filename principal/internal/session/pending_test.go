package session

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/limit"
)

func TestASignInReturnsOnlyToThePage(t *testing.T) {
	for _, view := range []string{"/ui/", "/ui/clusters/east/apps/a.b?tab=values&q=../x%20y"} {
		if got := View(view); got != view {
			t.Errorf("%s became %s", view, got)
		}
	}
	for _, address := range []string{
		"", "https://other.example.test/ui/", "//other.example.test/ui/", "/clusters/east/api", "/ui/../clusters/east", "/ui/..", "/ui/%2e%2E/x", `/ui/..\x`,
		"/ui/.\t./x", "/ui/#code=x", "/ui/" + strings.Repeat("x", limit.ReturnViewBytes),
	} {
		if got := View(address); got != "/ui/" {
			t.Errorf("%q became %q", address, got)
		}
	}
}
