package evaluate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/evaluate/window"
)

const (
	nights    = "name: nights, kind: deny, schedule: '0 22 * * *', duration: 8h"
	argoNight = "kind: deny, schedule: '0 22 * * *', duration: 8h"
)

func windowsFile(window string) string {
	return "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  windows:\n    - {" + window + "}\n"
}

// closedAtMidnight lists the apps whose windows are closed then, with a ! where a plain sync passes and a + where a release may overrun.
func closedAtMidnight(result *Result) string {
	var closed []string
	moment := result.Windows.At(time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC), nil)
	for name, cluster := range result.Clusters {
		for _, app := range cluster.Apps {
			if closure := moment.Closure(app.Subject(name)); closure != nil {
				closed = append(closed, name+"/"+app.Name+map[bool]string{true: "!"}[closure.ManualSync]+map[bool]string{false: "+"}[closure.Halts])
			}
		}
	}
	slices.Sort(closed)
	return strings.Join(closed, " ")
}

func TestAWindowThatCannotBeReadHoldsEverything(t *testing.T) {
	replaced := func(old, with string) string { return strings.Replace(nights, old, with, 1) }
	for window, problem := range map[string]string{
		replaced("deny", "Deny"):               "kind: must be allow or deny",
		replaced("name: nights, ", ""):         "needs a name",
		replaced(", duration: 8h", ""):         "needs a duration",
		replaced("8h", "2d"):                   "duration",
		replaced("8h", "-1h"):                  "must be from 1s",
		replaced("8h", "90000h"):               "limit of 87600h",
		replaced("0 22", "0 0 22"):             "five fields",
		replaced("0 22", "0 24"):               "above maximum",
		replaced("0 22 * * *", "TZ=UTC"):       "timeZone",
		replaced("0 22 * * *", "0 0 30 2 *"):   "never comes",
		replaced("0 22 * * *", ", 0 * * *"):    "never comes",
		nights + ", timeZone: Europe/Berln":    "not a time zone",
		nights + ", timeZone: Local":           "not a time zone",
		nights + ", timezone: UTC":             `did you mean "timeZone"`,
		nights + ", apps: []":                  "the list is empty",
		nights + ", apps: ['[a']":              "glob",
		nights + ", clusters: ":                "blank",
		nights + ", clusters: {matchLabels: }": "blank",
		nights + "}\n    - {" + nights:         "another window is named nights",
		nights + ", clusters: {matchExpressions: [{key: env, operator: Is}]}": "operator",
	} {
		line := "5"
		if strings.Contains(window, "\n") {
			line = "6"
		}
		s := scenario{want: list("hold all", "map unknown"), problems: list("error hubward.yaml:" + line + " … " + problem)}
		t.Run(problem, func(t *testing.T) {
			s.check(t, evaluateWith(t, New(), repo(files{"hubward.yaml": windowsFile(window)}), s))
		})
	}
}

func TestWhichAppsOurWindowsApplyTo(t *testing.T) {
	web := files{setFile: appSet("{clusters: {}}", "web", plain), "appsets/db.yaml": standalone("db", "a", plain)}
	for selectors, c := range map[string]struct{ closed, warning string }{
		"":                                      {"a/db+ a/web+ b/web+", ""},
		onProd:                                  {"a/db+ a/web+", ""},
		onProd + ", apps: ['w*']":               {"a/web+", ""},
		"timeZone: Asia/Tokyo":                  {"", ""},
		"apps: [db, wbe]":                       {"a/db+", `window nights: "wbe" matches no app`},
		"clusters: {matchLabels: {env: stage}}": {"", "window nights: its selector matches no cluster"},
		"clusters: {matchLabels: {env: Prod}}":  {"", "does not have cluster a"},
	} {
		web["hubward.yaml"] = windowsFile(nights + ", " + selectors)
		s := scenario{want: list("a/db", "a/web", "b/web")}
		if c.warning != "" {
			s.problems = list("warning hubward.yaml:5 … " + c.warning)
		}
		result := evaluateWith(t, New(), repo(web), s)
		if s.check(t, result); closedAtMidnight(result) != c.closed {
			t.Errorf("{%s} closes %q, want %q", selectors, closedAtMidnight(result), c.closed)
		}
	}
}

func TestAProjectsWindowsAreForItsAppsAlone(t *testing.T) {
	with := func(window string) *Result {
		apps := standalone("cards", "a, namespace: pay-a", "project: pay, "+plain) + standalone("db", "a", plain)
		return evaluateWith(t, New(), repo(withTeams(files{"appsets/apps.yaml": apps}, "sourcePaths: [web]", "windows: [{"+window+"}]")), scenario{})
	}
	if result := with(nights); closedAtMidnight(result) != "a/cards+" {
		t.Errorf("it closes %q, with %v", closedAtMidnight(result), result.Problems)
	}
	broken := with(nights + ", timeZone: Mars")
	closure := broken.Windows.At(time.Now(), nil).Closure(window.Subject{Cluster: "a", Name: "gone", Project: "pay"})
	if closure == nil || closedAtMidnight(broken) != "" || !strings.Contains(fmt.Sprint(broken.Problems), "spec.windows[0].timeZone") {
		t.Errorf("a window that cannot be read gives %+v, with %v", closure, broken.Problems)
	}
}

func TestSyncWindowsSelectAsInArgoCD(t *testing.T) {
	apps := application("web", "team", "shop", "web") + application("db", "team", "b/data", "web") + standalone("web2", "a", "project: team, "+plain)
	for windows, want := range map[string]string{
		argoNight:                                               "",
		argoNight + ", andOperator: yes":                        "",
		argoNight + ", applications: ['w*']":                    "a/web",
		argoNight + ", applications: ['!web']":                  "",
		argoNight + ", applications: [web], namespaces: [data]": "a/web b/db",
		argoNight + ", applications: [web], namespaces: [data], andOperator: true":                     "",
		argoNight + ", applications: ['*'], clusters: [b], andOperator: true":                          "b/db",
		argoNight + ", clusters: ['https://kubernetes.*']":                                             "a/web",
		argoNight + ", applications: [web], manualSync: true, syncOverrun: true":                       "a/web!+",
		argoNight + ", applications: [web], timeZone: Asia/Tokyo":                                      "",
		"kind: deny, schedule: 'CRON_TZ=Asia/Tokyo 0 9 * * ?', duration: 1h, clusters: [b]":            "b/db",
		"kind: allow, schedule: '0 9 * * MON-FRI', duration: 8h, applications: [db]":                   "b/db",
		argoNight + ", applications: ['*'], manualSync: true}, {" + argoNight + ", applications: [db]": "a/web! b/db",
	} {
		own := rooted(files{"hubward.yaml": "absent", "appsets/all.yaml": apps + appProject("team", "syncWindows: [{"+windows+"}],", "*")})
		result := evaluateWith(t, New(), repo(own), scenario{})
		if got := closedAtMidnight(result); got != want || len(result.Clusters["b"].Apps) != 1 {
			t.Errorf("{%s} closes %q, want %q; problems: %v", windows, got, want, result.Problems)
		}
	}
}

func TestSyncWindowsComeFromGlobalProjectsAndParents(t *testing.T) {
	frozen := func(name, app string) string {
		return appProject(name, anyKind+"syncWindows: [{"+argoNight+", applications: ["+app+"]}],", "*")
	}
	global := rooted(files{
		"hubward.yaml":     "{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {globalProjects: [{projectName: all}]}}",
		"appsets/all.yaml": application("web", "team", "shop", "web") + appProject("team", "", "*") + frozen("all", "web"),
	})
	parent := rooted(files{"root.yaml": application("root", "admin", "argocd", "apps") + frozen("admin", "root"), "apps/web.yaml": leaf("web")})
	for want, own := range map[string]files{"a/web": global, "b/web": parent} {
		if result := evaluateWith(t, New(), repo(own), scenario{}); closedAtMidnight(result) != want {
			t.Errorf("it closes %q, want %q; problems: %v", closedAtMidnight(result), want, result.Problems)
		}
	}
}
