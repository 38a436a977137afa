package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// startBeside runs a process until the test ends, and returns once its log has the phrase.
func (f *fleet) startBeside(name, phrase, path string, args ...string) *child.Process {
	f.t.Helper()
	process := &child.Process{Name: name, Path: path, Args: args, LogFile: filepath.Join(f.Dir, name+".log")}
	must(f.t, process.Start())
	f.t.Cleanup(process.Kill)
	wait.For(f.t, name+" to start", func() error { return contains(process.Log(), phrase) })
	return process
}

func TestPluginsDriveAppsAndTheirFailuresDeleteNothing(t *testing.T) {
	t.Parallel()
	// A socket's path must be shorter than that of a test's own directory.
	socket := filepath.Join(scratch, "plugins.sock")
	f := newFleet(t, setup{Example: "plugins", Clusters: []string{"east", "west"}, PrincipalFlags: []string{"--plugin-socket", socket}, Unstarted: true})
	f.ns = "plugins-example"

	inventory := f.startBeside("inventory", "\n", "python3", filepath.Join(f.repo.Dir, "tools", "inventory.py"), "0")
	written, err := os.ReadFile(filepath.Join(f.repo.Dir, "plugins.yaml"))
	must(t, err)
	registrations := strings.Replace(string(written), "http://127.0.0.1:4355", strings.TrimSpace(inventory.Log()), 1)
	pluginsFile, hubFile := filepath.Join(f.Dir, "plugins.yaml"), filepath.Join(f.Dir, "hub-plugins.yaml")
	must(t, errors.Join(
		os.WriteFile(pluginsFile, []byte(registrations), 0o600),
		os.WriteFile(hubFile, []byte(registrations[:strings.LastIndex(registrations, "---")]), 0o600)))

	f.onHub("apply", "--filename", hubFile).ok()
	server := f.startBeside("plugin-server", "Listening", f.Binary, "plugin-server", "--socket", socket, "--plugins", pluginsFile)
	f.start()
	f.hubward("apps", "--plugins", pluginsFile).exits(0, "build", "legacy", "web")
	f.waitValue("east", "web", "small")
	f.waitValue("west", "web", "large")
	f.waitValue("east", "build", "8 cores")
	legacy := f.waitValue("west", "legacy", "2 cores")

	t.Log("an edit of the ConfigMap takes effect with no commit, and a webhook asks again")
	var answer atomic.Value
	sizeOfWest := func(size string) string {
		return fmt.Sprintf(`{"output": {"parameters": [{"cluster": "west", "size": %q}]}}`, size)
	}
	answer.Store(sizeOfWest("medium"))
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer.Load()) }))
	defer other.Close()
	f.onHub("patch", "configmap", "inventory", "--patch", fmt.Sprintf(`{"data": {"baseUrl": %q}}`, other.URL)).ok()
	f.waitValue("west", "web", "medium")
	f.allowWebhooks()
	answer.Store(sizeOfWest("huge"))
	f.sendWebhook()
	web := f.waitValue("west", "web", "huge")

	t.Log("a bad answer holds its apps, while the others follow commits")
	answer.Store(`{"output": {}}`)
	f.sendWebhook()
	f.waitTrouble("west", "plugin inventory", "no list of rows")
	f.commit(files{"machines/build/machine.ini": "[machine]\nzones = public internal\ncores = 16\n"})
	f.waitValue("west", "build", "16 cores")
	f.requireUntouched("west", web)
	answer.Store(sizeOfWest("huge"))

	t.Log("so does a script that fails, and a plugin server that is gone")
	f.commit(files{"machines/legacy/machine.ini": "[machine]\n"})
	f.waitTrouble("west", "appsets/machines.yaml")
	f.waitLog(f.principal().Server, "exec plugin assemble", "KeyError")
	server.Kill()
	f.commit(files{"machines/legacy/machine.ini": "[machine]\nzones = internal\ncores = 2\n"})
	f.waitLog(f.principal().Server, "calling the plugin server")
	must(t, server.Start())
	f.waitApplied()
	f.requireUntouched("west", legacy)
	f.requireUntouched("west", web)

	t.Log("the plugin server's file is read again")
	must(t, os.WriteFile(pluginsFile+".new", []byte(strings.Replace(registrations, "[python3, tools/assemble.py]",
		`[sh, -c, "python3 tools/assemble.py | sed s/cores/CPUs/"]`, 1)), 0o600))
	must(t, os.Rename(pluginsFile+".new", pluginsFile))
	f.waitValue("west", "legacy", "2 CPUs")
}
