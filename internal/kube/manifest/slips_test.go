package manifest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func directivesWith(t *testing.T, metadata, rest string) Directives {
	t.Helper()
	objects, err := Parse("a.yaml", fmt.Appendf(nil, "{apiVersion: v1, kind: Thing, metadata: {name: a, %s}, %s}", metadata, rest))
	if err != nil {
		t.Fatal(err)
	}
	return DirectivesOf(objects[0].Object)
}

func TestASlipInADirectiveIsAMistakeAndAFailedGuardStillKeeps(t *testing.T) {
	const prune, policy, options = `"hubward.io/prune"`, `"helm.sh/resource-policy"`, `"Prune=false"`
	for _, test := range []struct {
		metadata, want string
		keeps          bool
	}{
		{`annotations: {hubward.io/prun: "false"}`, prune, true},
		{`annotations: {hubward.io/Prune: "false"}`, prune, true},
		{`annotations: {hubward.io/no-prune: "true"}`, prune, true},
		{`annotations: {hubward.io/keep: "true"}`, "the nearest is", true},
		{`annotations: {"hubward.io/prune ": "false"}`, prune, true},
		{`annotations: {hubwrad.io/prune: "false"}`, prune, true},
		{`annotations: {hubward.com/prnue: "false"}`, prune, true},
		{`annotations: {hubward/prune: "false"}`, prune, true},
		{`annotations: {hubward.io.prune: "false"}`, prune, true},
		{`annotations: {hubward-io/prune: "false"}`, prune, true},
		{`annotations: {apps.hubward.io/prune: "false"}`, prune, true},
		{`annotations: {hubward.io/prune: "False"}`, `must be "true" or "false"`, true},
		{`annotations: {hubward.io/prune: }`, `must be "true" or "false"`, true},
		{`labels: {hubward.io/prune: "false"}`, "did you mean the annotation " + prune, true},
		{`annotations: {hubward.io/ordre: "1"}`, `"hubward.io/order"`, false},
		{`annotations: {hubward.io/order: first}`, "must be an integer", false},
		{`annotations: {hubward.io/re-create: "true"}`, `"hubward.io/recreate"`, false},
		{`annotations: {hubward.io/health: "false"}`, `must be "ignore"`, false},
		{`annotations: {hubward.io/helth: ignore}`, `"hubward.io/health"`, false},
		{`labels: {hubward.io/health: ignore}`, `the annotation "hubward.io/health"`, false},
		{`annotations: {hubward.io/recreate: "yes"}`, `must be "true" or "false"`, false},
		{`annotations: {hubward.io/secret-type: repository}`, "is a label", false},
		{`labels: {hubward.io/secrettype: repository}`, `"hubward.io/secret-type"`, false},
		{`annotations: {helm.sh/resource-polcy: keep}`, policy, true},
		{`annotations: {helm.io/resourcePolicy: keep}`, policy, true},
		{`labels: {helm.sh/resource-policy: keep}`, policy, true},
		{`annotations: {helm.sh/resource-policy: kepe}`, `"keep"`, true},
		{`annotations: {helm.sh/resource-policy: Retain}`, `"keep"`, true},
		{`annotations: {helm.sh/hooks: pre-delete}`, `"helm.sh/hook"`, false},
		{`annotations: {argocd.argoproj.io/sync-option: Prune=false}`, `"argocd.argoproj.io/sync-options"`, true},
		{`annotations: {argocd.argoproj.io/sync-options: prune=false}`, options, true},
		{`annotations: {argocd.argoproj.io/sync-options: "Validate=false,Prune=flase"}`, options, true},
		{`annotations: {argocd.argoproj.io/sync-options: "Delte=false"}`, options, true},
		{`annotations: {argocd.argoproj.io/sync-options: "Prune: false"}`, options, true},
		{`annotations: {argocd.argoproj.io/sync-options: Prune=false Delete=false}`, `"Prune=false,Delete=false"`, true},
		{`annotations: {argocd.argoproj.io/sync-options: "Validate=false;Delete=confirm"}`, `"Validate=false,Delete=confirm"`, true},
		{`annotations: {argocd.argoproj.io/hooks: PreSync}`, `"argocd.argoproj.io/hook"`, false},
		{`annotations: {argocd.argoproj.io/sync-waves: "1"}`, `"argocd.argoproj.io/sync-wave"`, false},
		{`annotation: {hubward.io/prune: "false"}`, `under metadata.annotation; did you mean ` + prune, true},
		{`Annotations: {helm.sh/resource-policy: keep}`, policy, true},
		{`annotations: , hubward.io/prune: false`, `directly under metadata; did you mean ` + prune, true},
	} {
		got := directivesWith(t, test.metadata, "")
		if got.Mistake == nil || !strings.Contains(got.Mistake.Error(), test.want) || got.Keep != test.keeps {
			t.Errorf("%s: mistake %v and keep %v, want %s and %v", test.metadata, got.Mistake, got.Keep, test.want, test.keeps)
		}
	}
}

func TestOtherKeysAreNoMistake(t *testing.T) {
	for _, metadata := range []string{
		`labels: {hubward.io/agent: hubward, hubward.io/team: a, hubward.io/owner: b}, annotations: {hubward.io/hook-run: "1"}`,
		`labels: {hubward.io/order: "1"}, annotations: {hubward.io/order: "1"}`,
		`annotations: {simnode.hubward.io/behavior: crash, hubward.example.test/owner: a, example.test/prune: "no", order: "1"}`,
		`annotations: {kustomize.toolkit.fluxcd.io/prune: disabled, meta.helm.sh/release-name: a}, labels: {helm.sh/chart: a-1}`,
		`labels: {argocd.argoproj.io/sync-wave: "1"}, annotation: {note: a}, annotations: {argocd.argoproj.io/sync-wave: "1"}`,
		`annotations: {helm.sh/resource-policy: "", helm.sh/hooks: test-success}`,
		`annotations: {helm.sh/resource-policy: delete, helm.sh/hook-delete-policy: hook-succeeded}`,
		`annotations: {argocd.argoproj.io/sync-options: "PruneLast=true, Prune=true,PrunePropagationPolicy=orphan"}`,
		`annotations: {argocd.argoproj.io/hook-delete-policy: BeforeHookCreation, argocd.argoproj.io/hook: PreDelete}`,
	} {
		if got := directivesWith(t, metadata, ""); got.Mistake != nil || got.Keep {
			t.Errorf("%s: mistake %v and keep %v", metadata, got.Mistake, got.Keep)
		}
	}
}

func TestADirectiveOnThePodTemplateAloneIsAMistake(t *testing.T) {
	const annotations = `annotations: {hubward.io/prune: "false"}`
	const spec = "spec: {template: {metadata: {" + annotations + "}}}"
	if got := directivesWith(t, "", spec); got.Mistake == nil || !got.Keep {
		t.Errorf("alone: %+v", got)
	}
	if got := directivesWith(t, annotations, spec); got.Mistake != nil {
		t.Errorf("on both, as commonAnnotations has it: %v", got.Mistake)
	}
}

func TestAHookWhosePolicyIsNeverToBeDeletedIsKept(t *testing.T) {
	for policy, want := range map[string]bool{"never": true, "hook-sukceeded": false, "before-hook-creation": false} {
		if got := directivesWith(t, "annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: "+policy+"}", ""); got.Keep != want || got.Mistake != nil {
			t.Errorf("%s: %+v", policy, got)
		}
	}
}

func TestEveryKeyThatHubwardWritesIsKnown(t *testing.T) {
	constant := regexp.MustCompile(`(?i)(label|annotation)\w* += "(hubward\.io/[^"]+)"`)
	lists := map[string][]string{"label": ownLabels, "annotation": slices.Concat(ownAnnotations, ownDirectives)}
	found := 0
	for _, dir := range []string{"agent", "cmd", "internal", "pkg", "principal"} {
		err := filepath.WalkDir("../../../"+dir, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(name) != ".go" {
				return err
			}
			text, err := os.ReadFile(name)
			for _, match := range constant.FindAllStringSubmatch(string(text), -1) {
				if found++; !slices.Contains(lists[strings.ToLower(match[1])], match[2]) {
					t.Errorf("%s has the %s %s, which slips.go does not list", name, match[1], match[2])
				}
			}
			return err
		})
		if err != nil || dir == "principal" && found == 0 {
			t.Fatalf("found %d keys: %v", found, err)
		}
	}
}

func TestADirectiveOutsideTheMetadataIsAMistakeUnlessItIsData(t *testing.T) {
	const guard = `hubward.io/prune: "false"`
	for rest, want := range map[string]bool{guard: true, "annotations: {" + guard + "}": true, "data: {" + guard + "}": false} {
		if got := directivesWith(t, "", rest); (got.Mistake != nil) != want || got.Keep != want {
			t.Errorf("%s: %+v", rest, got)
		}
	}
}
