package remote

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestSinceIsADurationOrATime(t *testing.T) {
	now := time.Date(2026, 3, 10, 2, 30, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m": "2026-03-10 00:00", "2d": "2026-03-08 01:30", "02:00": "2026-03-10 01:00", "22:00": "2026-03-09 21:00",
		"2026-03-09": "2026-03-08 23:00", "2026-03-09 22:15": "2026-03-09 21:15", "2026-03-09T22:15:00Z": "2026-03-09 22:15",
		"": "", "-1h": "", "2026-03-11": "", "yesterday": "", "d": "", "12": "",
	} {
		since, err := parseSince(text, now)
		if got := since.UTC().Format("2006-01-02 15:04"); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gives %s and %v, want %q", text, got, err, want)
		}
	}
}

func TestAnAppsHistoryShowsItsSpreadAndWhatIsMissing(t *testing.T) {
	p := newPage(io.Discard)
	drawAppHistory(p, &v1alpha1.AppHistory{
		App: "web", Unknown: "the contents are missing for west",
		Revisions: []v1alpha1.Revision{{
			ID: strings.Repeat("ab", 32), Commit: &v1alpha1.Commit{SHA: "1234567890", Author: "ci", Subject: "Raise\x1b[2J it"},
			Outcome: v1alpha1.OutcomeFailed, Message: "no such image", Outcomes: map[v1alpha1.Outcome]int{"Failed": 2, "Healthy": 998},
			Clusters: []string{"a", "b", "c", "d"}, ClusterCount: 1000, Current: true, CurrentCount: 10,
		}},
		Entries: []v1alpha1.HistoryEntry{{Action: "sync", By: "oncall", Message: "asked for a sync", Reason: "stuck\nagain"}},
	}, false)
	for _, want := range []string{
		"abababababab  -     1234567  ci", "2 Failed, 998 Healthy (current on 10)", "a, b, c and 997 more", "Raise\uFFFD[2J it",
		"abababababab: no such image", "asked for a sync; reason: stuck again", "Not shown: the contents are missing for west.",
	} {
		if !strings.Contains(p.String(), want) {
			t.Errorf("it lacks %q:\n%s", want, p)
		}
	}
}
