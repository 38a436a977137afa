package repoaccess_test

import (
	"testing"

	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func TestAnEscapedSlashIsNoBoundary(t *testing.T) {
	const projects = "https://gitlab.example.test/projects/"
	for _, c := range []struct {
		prefix, path string
		matches      bool
	}{
		{"a%2Fb", "a%2Fb/helm", true}, {"a%2fb", "a%2Fb/helm", true}, {"%61 b", "a%20b/helm", true}, {"", "a%2Fb", true},
		{"a", "a%2Fb/helm", false}, {"a/b", "a%2Fb/helm", false}, {"a%2Fb", "a/b/helm", false}, {"a%2Fb", "a%252Fb/helm", false},
	} {
		location, err := repoaccess.ParseChart(projects + c.path)
		if got := gittest.Keyring(map[string]string{"url": projects + c.prefix})().For(location).Secret != ""; err != nil || got != c.matches {
			t.Errorf("the Secret for %s matches %s: %t, %v", c.prefix, c.path, got, err)
		}
	}
	if _, err := repoaccess.ParseChart(projects + "a/b%2F..%2F..%2Fc"); err == nil {
		t.Error("an escaped way out of a prefix was taken")
	}
}

func TestTheURLsOfAnIndexKeepTheRepositorysEscapesAndQuery(t *testing.T) {
	location, err := repoaccess.ParseChart("https://charts.example.test/my team/a%2fb/?sig=x%2By&until=10:00:00&by=a@b")
	if err != nil || location.String() != "https://charts.example.test/my%20team/a%2fb" {
		t.Fatalf("got %s, %v", location, err)
	}
	for reference, want := range map[string]string{
		"index.yaml":                        location.String() + "/index.yaml?" + location.Query(),
		"../c%2Fd.tgz?own":                  "https://charts.example.test/my%20team/c%2Fd.tgz?" + location.Query(),
		"https://charts.example.test/a.tgz": "https://charts.example.test/a.tgz",
		"//other.example.test/a.tgz?own":    "https://other.example.test/a.tgz?own",
	} {
		if got, err := location.Resolve(reference, location.Query()); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", reference, got, err, want)
		}
	}
}
