package summary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const namePattern = `"?([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)"?`

// These follow the words in which agents of every release, and evaluation, speak of other apps.
var (
	appMention     = regexp.MustCompile(`\bapp ` + namePattern + `(?: of project [^\s,]+)?`)
	projectMention = regexp.MustCompile(`\b[Pp]roject ` + namePattern)
	setMention     = regexp.MustCompile(`(?:the row \[[^\]]*\] of )?\bAppSet ` + namePattern + `(?: at \S+:\d+)?`)
	suggestion     = regexp.MustCompile(`; did you mean ` + namePattern + `\?`)
	appCount       = regexp.MustCompile(`\d+ of the cluster's \d+ apps`)
	// obstacle has the app, AppSet or project that a plan waits for, or none of them.
	obstacle = regexp.MustCompile(`\b(?:app (\S+) (?:is held|does not render)|AppSet (\S+) is held|some apps(?: of project (\S+))? are held)$`)
)

// screen keeps other projects out of the texts about a team's apps. A nil screen leaves them as they are.
type screen struct {
	hidesApp, hidesSet, hidesProject func(name string) bool
}

func (s *screen) text(text string) string {
	if s == nil || text == "" {
		return text
	}
	// The cause goes whoever's it is: older agents quote any, and a team finds its own among its problems and apps.
	if held, _, waits := strings.Cut(text, event.MightWant); waits {
		text = s.held(held) + event.MightWant
	}
	text = replaceHidden(text, suggestion, s.hidesApp, "")
	text = replaceHidden(text, appMention, s.hidesApp, "another project's app")
	text = replaceHidden(text, setMention, s.hidesSet, "another project's AppSet")
	text = replaceHidden(text, projectMention, s.hidesProject, "another project")
	return appCount.ReplaceAllLiteralString(text, "too many of the cluster's apps")
}

// held screens a text that ends with what a plan waits for.
func (s *screen) held(text string) string {
	match := obstacle.FindStringSubmatch(text)
	if match != nil && (match[1]+match[2]+match[3] == "" || s.hidesApp(match[1]) || s.hidesSet(match[2]) || s.hidesProject(match[3])) {
		return strings.TrimSuffix(text, match[0]) + "apps that you do not see are held or do not render"
	}
	return text
}

func replaceHidden(text string, mention *regexp.Regexp, hides func(string) bool, with string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		if hides(mention.FindStringSubmatch(found)[1]) {
			return with
		}
		return found
	})
}

func (s *screen) texts(texts []string) []string {
	screened := slices.Clone(texts)
	for i, text := range screened {
		screened[i] = s.text(text)
	}
	return slices.Compact(screened)
}

// report returns a copy that has the project and AppSet by which the team knows the app.
func (s *screen) report(reported *v1alpha1.AppStatus, project, appSet string) *v1alpha1.AppStatus {
	if reported == nil {
		return nil
	}
	screened := *reported
	screened.Project, screened.AppliedProject, screened.AppSet = project, "", appSet
	screened.Message, screened.HealthMessage, screened.Warnings = s.text(reported.Message), s.text(reported.HealthMessage), s.texts(reported.Warnings)
	return &screened
}
