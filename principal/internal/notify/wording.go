package notify

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const shownNames = 10

// predicates say, of one and of several, what has happened to apps or clusters.
var predicates = map[class][2]string{
	classFailure: {"has failed", "have failed"},
	classHold:    {"is held", "are held"},
	classPlan:    {"awaits approval", "await approval"},
	classDrift:   {"has drifted", "have drifted"},
	classOffline: {"is offline", "are offline"},
}

// describe words the message about an incident. Its link is a path below the page's root.
func describe(i *incident, news *finding, present []*finding, event v1alpha1.NotificationEvent) v1alpha1.Notice {
	apps, clusters, appSets := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, f := range present {
		apps.Insert(f.app)
		clusters.Insert(f.cluster).Insert(f.named...)
		if f.title != "" && f.rollout != nil {
			appSets.Insert(f.appSet)
		}
	}
	notice := v1alpha1.Notice{
		Incident: i.Told.Incident, Event: event, Title: news.title, Message: clean(news.message), AppSet: news.appSet,
	}
	notice.Apps, notice.AppCount = firstOf(apps)
	notice.Clusters, notice.ClusterCount = firstOf(clusters)
	if commit := news.change().commit; commit != nil {
		notice.Commit = &v1alpha1.Commit{SHA: commit.SHA, RepoURL: commit.RepoURL, Author: clean(commit.Author), Subject: clean(commit.Subject)}
	}
	switch {
	case notice.Title == "":
		notice.Title = titleOf(i.Class, notice)
	case len(appSets) > 1:
		notice.Title += fmt.Sprintf(" (%d AppSets in all)", len(appSets))
	}
	if i.Overflow {
		notice.Title += ", among other things"
	}
	notice.Title, notice.Link = clean(notice.Title), linkOf(news, notice)
	return notice
}

func firstOf(names sets.Set[string]) (some []string, count int) {
	all := sets.List(names.Delete(""))
	return slices.Clone(all[:min(len(all), shownNames)]), len(all)
}

func titleOf(class class, notice v1alpha1.Notice) string {
	counted := func(names []string, count int, noun string) string {
		if count == 1 {
			return names[0]
		}
		return fmt.Sprintf("%d %ss", count, noun)
	}
	clusters, predicate := counted(notice.Clusters, notice.ClusterCount, "cluster"), predicates[class]
	switch {
	case notice.AppCount == 0 && notice.ClusterCount == 1:
		return "Cluster " + clusters + " " + predicate[0]
	case notice.AppCount == 0:
		return clusters + " " + predicate[1]
	case notice.AppCount == 1:
		return "App " + notice.Apps[0] + " " + predicate[0] + " on " + clusters
	}
	return counted(notice.Apps, notice.AppCount, "app") + " " + predicate[1] + " on " + clusters
}

func linkOf(news *finding, notice v1alpha1.Notice) string {
	switch {
	case news.class == classMistake, news.class == classOutage:
		return "problems"
	case news.class == classPlan:
		return "approvals"
	case news.title != "" && news.rollout != nil:
		return "rollouts"
	case notice.ClusterCount == 1 && notice.AppCount == 1:
		return "clusters/" + url.PathEscape(notice.Clusters[0]) + "/apps/" + url.PathEscape(notice.Apps[0])
	case notice.ClusterCount == 1:
		return "clusters/" + url.PathEscape(notice.Clusters[0])
	case news.class == classFailure, news.class == classHold, news.class == classDrift:
		return "problems"
	}
	return ""
}

// describeEnd repeats what began the incident, so that a reader can tell which has ended.
func describeEnd(i *incident) v1alpha1.Notice {
	notice := i.Told
	notice.Ended, notice.Message = true, ""
	switch i.Class {
	case classWave, classPlan:
		notice.Title = "No longer waiting: " + notice.Title
	case classSuspension, classPin:
		notice.Title = "Ended: " + notice.Title
	default:
		notice.Title = "Resolved: " + notice.Title
	}
	return notice
}

// clean makes one line of a text that others have had a hand in.
func clean(text string) string { return limit.OneLine(mask.Text(text), limit.NotificationTextBytes) }

// lines are what a chat shows below a notice's title.
func lines(notice *v1alpha1.Notice) (lines []string) {
	if notice.Message != "" {
		lines = append(lines, notice.Message)
	}
	if commit := notice.Commit; commit != nil {
		line := "Commit " + digest.ShortCommit(commit.SHA)
		if commit.RepoURL != "" {
			_, place, _ := strings.Cut(commit.RepoURL, "://")
			line += " of " + clean(cmp.Or(place, commit.RepoURL))
		}
		if commit.Author+commit.Subject != "" {
			line += " by " + commit.Author + ": " + commit.Subject
		}
		lines = append(lines, line)
	}
	list := func(label string, names []string, count int) {
		line := label + ": " + clean(strings.Join(names, ", "))
		if count > len(names) {
			line += fmt.Sprintf(" and %d more", count-len(names))
		}
		if count > 0 {
			lines = append(lines, line)
		}
	}
	list("Apps", notice.Apps, notice.AppCount)
	list("Clusters", notice.Clusters, notice.ClusterCount)
	return lines
}
