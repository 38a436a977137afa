package publish

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheHubRemembersWhoseAnAppWasUntilNoClusterHasIt(t *testing.T) {
	r := newRig(t)
	expect := func(when, want string) {
		t.Helper()
		if got := fmt.Sprint(r.Feed.Current().Release.Owners); got != want {
			t.Errorf("%s: the owners are %s", when, got)
		}
	}
	r.commit(appSet("web", "web", "v1", ""))
	expect("while it is wanted", "map[]")

	moved := appSet("web", "web", "v1", "")
	moved["appsets/web.yaml"] = strings.Replace(moved["appsets/web.yaml"], "spec: {destination", "spec: {project: pay, destination", 1)
	r.commit(moved)
	expect("after a move", "map[web:[default]]")
	r.commit(appSet("web", "site", "v1", ""))
	expect("after its removal too", "map[web:[default pay]]")

	r.start((*Publisher).Lead)
	r.commit(files{"notes.txt": "1"})
	expect("before any agent has reported", "map[web:[default pay]]")
	r.await(" | site=v1 | site=v1")
	r.commit(files{"notes.txt": "2"})
	expect("once it is gone", "map[]")
}
