// Package controlrepo reads and checks the documents of a control repo: hubward.yaml, the cluster map, AppSets and Apps.
package controlrepo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/evaluate/window"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ConfigFile is where a control repo describes itself.
const ConfigFile = "hubward.yaml"

// Loader reads control repos, and keeps what it has compiled for as long as the files stay the same.
type Loader struct {
	Documents *document.Cache
	// Converter reads the documents of other tools.
	Converter Converter

	sets memo.Cache[*document.Node, *AppSet]
	// health has the last rules that compiled.
	health []v1alpha1.HealthRule
}

// Sweep drops what has not been loaded since the last sweep.
func (l *Loader) Sweep() { l.sets.Sweep() }

// Config is hubward.yaml, with its defaults filled in.
type Config struct {
	v1alpha1.ControlRepoSpec
	// ControlURLs are further URLs of this repo, and IsControl knows all its spellings. The caller sets both.
	ControlURLs []string
	IsControl   func(url string) bool
	// Globals are GlobalProjects, compiled.
	Globals []GlobalProject
	// Schedules are Windows, compiled.
	Schedules []*window.Window

	// node is nil when there is no file.
	node     *document.Node
	patterns []*pattern.Pattern
	roots    []*pattern.Pattern
}

// DefaultGuard is the deletion guard of a repo that does not tune it.
func DefaultGuard() v1alpha1.DeletionGuard { return v1alpha1.DeletionGuard{MinApps: 5, Percent: 50} }

// Config reads hubward.yaml. An error is a v1alpha1.Problem.
func (l *Loader) Config(control filetree.Tree) (*Config, error) {
	config := &Config{}
	written := v1alpha1.ControlRepo{Spec: v1alpha1.ControlRepoSpec{AppSets: []string{"appsets/**"}, DeletionGuard: DefaultGuard()}}
	file, err := l.Documents.Load(control, ConfigFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// Falling back to the defaults would quietly drop all that the file says.
		if other := document.Misnamed(control, ConfigFile); other != "" {
			return nil, document.Errorf(other, 0, "the file must be named %s", ConfigFile)
		}
	case err != nil:
		return nil, inFile(ConfigFile, err)
	case file.Blank:
		return nil, document.Errorf(ConfigFile, 1, "the file is blank; restore it, or delete it to take the defaults")
	case len(file.Documents) > 1:
		return nil, file.Documents[1].Errorf("%s must be one document", ConfigFile)
	case len(file.Documents) == 1:
		config.node = file.Documents[0]
		if err := document.Decode(config.node.Value, &written); err != nil {
			return nil, config.node.Blame(err)
		}
		if err := checkType(written.APIVersion, written.Kind, v1alpha1.KindControlRepo); err != nil {
			return nil, config.node.Blame(err)
		}
	}
	config.ControlRepoSpec = written.Spec
	if err := cmp.Or(config.check(), checkNotifications(config.node, config.Notifications), l.checkHealth(config.Health)); err != nil {
		return nil, config.node.Blame(err)
	}
	return config, nil
}

func (l *Loader) checkHealth(rules []v1alpha1.HealthRule) error {
	if slices.Equal(rules, l.health) {
		return nil
	}
	_, err := health.Compile(rules)
	if mistake, found := errors.AsType[*health.RuleError](err); found {
		return document.FieldErrorf(fmt.Sprintf("spec.health.%d.%s", mistake.Index, mistake.Field), "%s", mistake.Message)
	}
	l.health = rules
	return nil
}

func (c *Config) check() error {
	switch guard := c.DeletionGuard; {
	case guard.MinApps < 1:
		return document.FieldErrorf("spec.deletionGuard.minApps", "must be at least 1")
	case guard.Percent < 0 || guard.Percent > 100:
		return document.FieldErrorf("spec.deletionGuard.percent", "must be from 0 to 100")
	}
	for i, file := range c.ClusterMap {
		if file.Path == "" {
			return document.FieldErrorf("spec.clusterMap."+strconv.Itoa(i), "needs a path")
		}
	}
	for i, text := range c.AppSets {
		parsed, err := pattern.Parse(text)
		if err != nil {
			return document.FieldErrorf("spec.appSets."+strconv.Itoa(i), "%v", err)
		}
		c.patterns = append(c.patterns, parsed)
	}
	var unscheduled error
	c.Schedules, unscheduled = compileWindows(c.node, "", c.Windows)
	return cmp.Or(unscheduled, c.parseRoots(), c.parseGlobalProjects())
}

// position returns where a field of the spec is written, or nothing if there is no file.
func (c *Config) position(path ...string) (file string, line int) {
	if c.node == nil {
		return "", 0
	}
	return ConfigFile, c.node.LineOf(append([]string{"spec"}, path...)...)
}

func checkType(apiVersion, kind, wanted string) error {
	switch {
	case apiVersion != v1alpha1.APIVersion:
		return document.FieldErrorf("apiVersion", "must be %s, not %q", v1alpha1.APIVersion, apiVersion)
	case kind != wanted:
		return document.FieldErrorf("kind", "must be %s, not %q", wanted, kind)
	}
	return nil
}

// inFile makes an error a problem of a whole file, unless it has a position already.
func inFile(name string, err error) v1alpha1.Problem { return (&document.Node{File: name}).Blame(err) }
