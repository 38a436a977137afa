package inputs

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/pluginserver"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var inventory = source.PluginCall{AppSet: "web", ConfigMap: "inventory"}

func assembled(ctx context.Context, round *Round) string {
	output, err := round.Exec(ctx, round.Control(), source.ExecCall{AppSet: "vms", Name: "assemble"})
	return describe(strings.TrimSpace(string(output)), err)
}

func execPlugin(command string) []byte {
	return []byte("{apiVersion: hubward.io/v1alpha1, kind: ExecPlugin, metadata: {name: assemble}, spec: {command: [" + command + "]}}")
}

func TestAnAnswerStandsDuringARefreshButNotAcrossACommit(t *testing.T) {
	t.Parallel()
	control, plugin := committed(t, "1"), newMockPlugin(t, "[1]")
	l := lead(t, LiveConfig{RepoURL: control.Dir})
	l.putConfigMap("inventory", files{"baseUrl": plugin.url})
	l.ask(fileOf("", ""), rowsOf(inventory))
	l.reaches("1 | [1]")

	plugin.gate.Lock()
	plugin.rows.Store("[2]")
	before := plugin.calls.Load()
	for range 1000 {
		l.Refresh()
	}
	plugin.waitCalls(t, before+1)
	requireMatch(t, l.evaluate(), "1 | [1]")
	plugin.gate.Unlock()
	l.reaches("1 | [2]")
	if calls := plugin.calls.Load() - before; calls > 4 {
		t.Errorf("a burst of refreshes made %d calls", calls)
	}

	plugin.gate.Lock()
	plugin.rows.Store("[3]")
	control.Commit(files{"file": "2"})
	l.reaches("2 | pending")
	plugin.gate.Unlock()
	l.reaches("2 | [3]")

	// A bad answer replaces the good one, and is asked for again unprompted.
	plugin.rows.Store("null")
	l.Refresh()
	l.reaches("2 | error: plugin inventory: ...")
	plugin.rows.Store("[4]")
	l.reaches("2 | [4]")
}

func TestAPluginIsAskedAgainWhenItsRegistrationChangesOrItsTimeIsUp(t *testing.T) {
	t.Parallel()
	hung, plugin := newMockPlugin(t, "[]"), newMockPlugin(t, `["AUTHORIZATION"]`)
	hung.gate.Lock()
	defer hung.gate.Unlock()
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir})
	setToken := func(token string) {
		l.putSecret(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "hubward-plugins"}, StringData: files{"key": token}})
	}
	l.ask(rowsOf(inventory))
	l.reaches("error: ...no ConfigMap inventory...")
	l.putConfigMap("inventory", files{"baseUrl": hung.url, "requestTimeout": "600"})
	hung.waitCalls(t, 1)
	setToken("first")
	l.putConfigMap("inventory", files{"baseUrl": plugin.url, "token": "$key"})
	l.reaches(`["Bearer first"]`)
	setToken("second")
	l.reaches(`["Bearer second"]`)

	requeued := inventory
	requeued.RequeueAfter = 50 * time.Millisecond
	l.ask(rowsOf(requeued))
	l.reaches(`["Bearer second"]`)
	plugin.rows.Store("[]")
	l.reaches("[]")
}

func TestASlowPluginDelaysOnlyItsAppSetAndItsAnswersShareEvaluations(t *testing.T) {
	t.Parallel()
	const rows = 200
	slow, quick := newMockPlugin(t, "[0]"), newMockPlugin(t, "[1]")
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir})
	l.putConfigMap("slow", files{"baseUrl": slow.url, "requestTimeout": "600"})
	l.putConfigMap("inventory", files{"baseUrl": quick.url})
	l.ask(rowsOf(inventory))
	l.reaches("[1]")

	slow.gate.Lock()
	release := sync.OnceFunc(slow.gate.Unlock)
	defer release()
	var questions []evaluation
	for row := range int64(rows) {
		questions = append(questions, rowsOf(source.PluginCall{AppSet: "slow", ConfigMap: "slow", Parameters: v1alpha1.Values{"row": row}}))
	}
	l.ask(append(questions, rowsOf(source.PluginCall{AppSet: "new", ConfigMap: "inventory"}))...)
	l.reaches(strings.Repeat("pending | ", rows) + "[1]")
	slow.waitCalls(t, limit.PluginCallsPerAppSet)
	if calls := slow.calls.Load(); calls != limit.PluginCallsPerAppSet {
		t.Errorf("%d calls run at once", calls)
	}

	l.evaluations = 0
	release()
	l.reaches(strings.Join(append(slices.Repeat([]string{"[0]"}, rows), "[1]"), " | "))
	if l.evaluations > rows/10 {
		t.Errorf("%d answers took %d evaluations", rows, l.evaluations)
	}
}

func TestAnExecPluginFollowsTheCommitAndTheServersConfig(t *testing.T) {
	t.Parallel()
	// A socket's path must be shorter than that of a test's own directory.
	dir, err := os.MkdirTemp("", "plugins")
	must(t, err)
	defer os.RemoveAll(dir)
	control, config := committed(t, "[1]"), pluginserver.Config{Socket: filepath.Join(dir, "socket"), File: filepath.Join(dir, "plugins.yaml")}
	l := lead(t, LiveConfig{RepoURL: control.Dir, PluginSocket: config.Socket})
	l.ask(assembled)
	l.reaches("error: exec plugin assemble: calling the plugin server...")

	config.Log = l.config.Log
	must(t, os.WriteFile(config.File, execPlugin("cat, file"), 0o600))
	server, err := pluginserver.New(config)
	must(t, err)
	ended := make(chan error, 1)
	go func() { ended <- server.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-ended) })
	l.reaches("[1]")
	control.Commit(files{"file": "[2]"})
	l.reaches("[2]")
	must(t, os.WriteFile(config.File, execPlugin("echo, '[3]'"), 0o600))
	l.reaches("[3]")

	without := lead(t, LiveConfig{RepoURL: control.Dir})
	without.ask(assembled)
	without.reaches("error: ...--plugin-socket")
}

func TestAnAppSetsQueueEndsWithItsLastCallAndStartsAgainWithTheNext(t *testing.T) {
	t.Parallel()
	plugin := newMockPlugin(t, "[1]")
	l := lead(t, LiveConfig{RepoURL: committed(t, "1").Dir})
	l.putConfigMap("inventory", files{"baseUrl": plugin.url})
	l.ask(rowsOf(inventory))
	l.reaches("[1]")
	table := l.current().calls
	table.mu.Lock()
	queue := table.queues["AppSet "+inventory.AppSet]
	table.mu.Unlock()

	plugin.rows.Store("[2]")
	l.ask(rowsOf(source.PluginCall{AppSet: "other", ConfigMap: "inventory"}))
	l.reaches("[2]")
	if queue.ctx.Err() == nil {
		t.Error("the queue outlived its calls")
	}
	l.ask(rowsOf(inventory))
	l.reaches("[2]")
}
