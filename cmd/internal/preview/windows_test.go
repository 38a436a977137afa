package preview

import (
	"fmt"
	"testing"
)

func TestADiffNamesTheWindowsOfAChangeAndThoseThatItsCommitLifts(t *testing.T) {
	const nights = "{windows: [{name: nights, kind: deny, schedule: '0 22 * * *', duration: 8h, clusters: {matchLabels: {env: prod}}}]}"
	side := func(clusters, content, settings string) Side {
		return sideOf(t, []string{"web", "", "", "", "", "web", "source: {path: web}", clusters, content, settings})
	}
	diff := differ(t)
	const prod, changed = "{a: {env: prod}}", "data: {key: value}"
	for name, c := range map[string]struct {
		base, head Side
		want       string
	}{
		"a window stays":       {side(prod, "", nights), side(prod, changed, nights), "[nights] []"},
		"a window is added":    {side(prod, "", "{}"), side(prod, changed, nights), "[nights] [settings]"},
		"its cluster leaves":   {side(prod, "", nights), side("{a: {env: test}}", changed, nights), "[nights] []"},
		"the window is lifted": {side(prod, "", nights), side(prod, changed, "{}"), "[] [settings window]"},
	} {
		difference := diff(c.base, c.head)
		if len(difference.Changes) != 1 {
			t.Fatalf("%s: %+v", name, difference)
		}
		var kinds []PolicyKind
		for _, change := range difference.Policy {
			kinds = append(kinds, change.Kind)
		}
		if got := fmt.Sprint(difference.Changes[0].Windows, kinds); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
