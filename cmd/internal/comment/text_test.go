package comment

import (
	"strings"
	"testing"
)

func TestTextMentionsNobodyAndRunsNothing(t *testing.T) {
	for text, want := range map[string]string{
		"@all <p>@ops/sre,@@bob _@eve</p>":     "@\u200ball <p>@\u200bops/sre,@@\u200bbob _@\u200beve</p>",
		"@@ web@sha256:1 a@example.test @@":    "@@ web@sha256:1 a@example.test @@",
		"/merge\n```\n/approve\n>>>\n\r/close": " /merge\n```\n /approve\n >>>\n\ufffd/close",
	} {
		if got := defuse(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALongTextIsCutWithItsBlocksClosed(t *testing.T) {
	text := strings.Repeat("<details open><summary>web</summary>\n\n````diff\n+a\n```\n</details>x\n````\n\n</details>\n\n", 5)
	for room := len(cutShort); room < len(text); room++ {
		got := fit(text, room)
		if len(got) > room || strings.Count(got, "````")%2 != 0 || strings.Count(got, openDetails) != strings.Count(got, closeDetails+"\n") {
			t.Fatalf("in %d bytes:\n%s", room, got)
		}
	}
}
