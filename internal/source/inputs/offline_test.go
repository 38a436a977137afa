package inputs

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/testkit/charttest"
	"github.com/hubward/hubward/internal/testkit/gittest"
)

func evaluateOffline(t *testing.T, config OfflineConfig, parts ...evaluation) string {
	round, err := Offline(t.Context(), config)
	if err != nil {
		return describe("", err)
	}
	defer round.Close()
	return all(parts...)(t.Context(), round)
}

func TestOfflineTheTreeUnderEvaluationStandsForItsBranch(t *testing.T) {
	t.Parallel()
	const origin = "https://git.example.test/fleet.git"
	repo := gittest.New(t)
	repo.Commit(files{"fleet/file": "first"})
	repo.Git("branch", "feature")
	repo.Commit(files{"fleet/file": "second", "file": "top"})
	repo.Git("remote", "add", "origin", origin)
	repo.Write(files{"fleet/file": "edited"})
	for revision, want := range map[string]string{
		"":        "edited | edited | edited | first | absent | [feature main]",
		"HEAD~1":  "first | first | first | first | absent | [feature main]",
		"feature": "first | first | second | first | absent | [feature main]",
		"nope":    "absent",
	} {
		requireMatch(t, evaluateOffline(t, OfflineConfig{RepoDir: filepath.Join(repo.Dir, "fleet"), Revision: revision},
			fileOf("", ""), fileOf("", "HEAD"), fileOf("", "main"), fileOf("", "feature"), fileOf("", "other"), branchesOf("")), want)
	}
	requireMatch(t, evaluateOffline(t, OfflineConfig{RepoDir: repo.Dir}, fileOf(origin, "main")), "top")
	requireMatch(t, evaluateOffline(t, OfflineConfig{RepoDir: filepath.Join(repo.Dir, ".git")}, fileOf("", "")), "top")
}

func TestOfflineAPlainDirectoryHasFilesAndNoBranches(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "file"), []byte("plain"), 0o600))
	sibling := "../" + filepath.Base(committed(t, "sibling").Dir)
	requireMatch(t, evaluateOffline(t, OfflineConfig{RepoDir: dir}, fileOf("", ""), fileOf(sibling, ""), branchesOf(""), assembled),
		"plain | sibling | error: ...no git repo... | error: exec plugin assemble: ...--plugins")
	requireMatch(t, evaluateOffline(t, OfflineConfig{RepoDir: filepath.Join(dir, "absent")}), "error: ...does not exist")
}

func TestOfflineThePluginsFileStandsForTheHubAndThePluginServer(t *testing.T) {
	t.Parallel()
	server, charts, plugin := committed(t, "other").ServeSSH(), charttest.NewRepository(t), newMockPlugin(t, "[1]")
	charts.Publish("web", "1.0.0", "")
	content := fmt.Appendf(execPlugin("cat, file"), "\n---\n{kind: ConfigMap, metadata: {name: inventory}, data: {baseUrl: %q}}\n", plugin.url)
	for name, data := range map[string]files{"git": server.Secret, "charts": charts.Secret} {
		secret := gittest.RepositorySecret(name, data)
		secret.Kind = "Secret"
		encoded, err := yaml.Marshal(secret)
		must(t, err)
		content = fmt.Appendf(content, "---\n%s", encoded)
	}
	config := OfflineConfig{RepoDir: committed(t, "[2]").Dir, PluginsFile: filepath.Join(t.TempDir(), "plugins.yaml")}
	must(t, os.WriteFile(config.PluginsFile, content, 0o600))
	requireMatch(t, evaluateOffline(t, config, fileOf(server.URL, ""), versionOf(charts.URL, "*"), rowsOf(inventory), rowsOf(inventory), assembled),
		"other | 1.0.0 | [1] | [1] | [2]")
	if calls := plugin.calls.Load(); calls != 1 {
		t.Errorf("one question took %d calls", calls)
	}
}
