package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"testing"
)

// deleters returns the functions under some folders that name a client's way to delete, each with its parameters' types.
func deleters(t *testing.T, folders ...string) (found []string) {
	t.Helper()
	for _, file := range sourceFiles(t) {
		if !under(file.path, folders) {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file.path, file.text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range parsed.Decls {
			if deletes(declaration) {
				found = append(found, file.path+": "+signature(declaration))
			}
		}
	}
	return found
}

func deletes(declaration ast.Decl) bool {
	for node := range ast.Preorder(declaration) {
		selector, is := node.(*ast.SelectorExpr)
		// plan.Delete is the name of a step.
		if is && slices.Contains([]string{"Delete", "DeleteCollection", "MethodDelete"}, selector.Sel.Name) && !slices.Contains([]string{"plan", "slices"}, types.ExprString(selector.X)) {
			return true
		}
	}
	return false
}

func signature(declaration ast.Decl) string {
	function, is := declaration.(*ast.FuncDecl)
	if !is {
		return "outside any function"
	}
	var parameters []string
	for _, parameter := range function.Type.Params.List {
		parameters = append(parameters, types.ExprString(parameter.Type))
	}
	return fmt.Sprint(function.Name.Name, parameters)
}

func TestOneFunctionDeletesAnAppsObjectsAndItNeedsTheGuardsClearance(t *testing.T) {
	want := []string{
		// This only makes a dry run of a deletion that another has sent.
		"agent/internal/access/dryrun.go: RoundTrip[*http.Request]",
		"agent/internal/execute/delete.go: delete[context.Context *apply.Client guard.Clearance]",
		// These delete only the agent's own notes and kept releases, which are state.
		"agent/internal/state/notes.go: discard[context.Context func(Ticket) bool]",
		"agent/internal/state/shelf.go: discard[context.Context string]",
		// This is what the first calls.
		"internal/kube/apply/client.go: Delete[context.Context Target types.UID]",
	}
	if got := deleters(t, "agent", "internal/kube/apply"); !slices.Equal(got, want) {
		t.Errorf("these delete: %q, want only %q", got, want)
	}
}

func TestThePlannerHasNoClientClockOrLock(t *testing.T) {
	pure := []string{"agent/internal/plan", "agent/internal/model", "agent/internal/guard", "agent/internal/hooks", "agent/internal/claims"}
	banned := []string{"context", "sync", "os", "net", "k8s.io/client-go", "agent/internal/execute"}
	clock := regexp.MustCompile(`\btime\.(Now|Since|Until|After|AfterFunc|Sleep|NewTimer|NewTicker|Tick)\b`)
	for _, file := range sourceFiles(t) {
		if !slices.Contains(pure, path.Dir(file.path)) {
			continue
		}
		for _, imported := range file.imports {
			if under(imported, banned) {
				t.Errorf("%s imports %s: have the executor do that, as a step", file.path, imported)
			}
		}
		if call := clock.FindString(file.text); call != "" {
			t.Errorf("%s calls %s: the time is an input", file.path, call)
		}
	}
}
