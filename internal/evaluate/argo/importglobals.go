package argo

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// globalsKey is the setting's name in SettingsConfigMap, in the values of Argo CD's chart, and as a file of a configMapGenerator.
const globalsKey = "globalProjects"

func parseGlobals(text []byte) (globals []v1alpha1.GlobalProject, err error) {
	err = yaml.Unmarshal(text, &globals)
	return globals, err
}

func isGlobalsFile(name string) bool {
	return strings.TrimSuffix(path.Base(name), path.Ext(name)) == globalsKey
}

// noteGlobals passes over text that is not the setting.
func (s *scan) noteGlobals(file string, text []byte) {
	globals, err := parseGlobals(text)
	if err == nil && len(globals) > 0 && !slices.ContainsFunc(globals, func(one v1alpha1.GlobalProject) bool { return one.ProjectName == "" }) {
		s.globals[file] = globals
	}
}

func (s *scan) findGlobals(node *document.Node) {
	for _, field := range node.Fields {
		if field.Key == globalsKey {
			s.noteGlobals(node.File, []byte(field.Node.Text()))
		}
		s.findGlobals(field.Node)
	}
	for _, item := range node.Items {
		s.findGlobals(item)
	}
}

// globalProjects takes the running Argo CD's word, or else the repo's if that has only one.
func (i *Imported) globalProjects(found *scan, from Installation) ([]v1alpha1.GlobalProject, error) {
	if from.Settings != nil || len(from.Documents) > 0 {
		globals, err := parseGlobals([]byte(from.Settings[globalsKey]))
		if err != nil {
			return nil, fmt.Errorf("%s of %s: %w", globalsKey, SettingsConfigMap, err)
		}
		return globals, nil
	}
	files := slices.Sorted(maps.Keys(found.globals))
	if len(files) == 0 {
		return nil, nil
	}
	first := found.globals[files[0]]
	if slices.ContainsFunc(files, func(file string) bool { return !reflect.DeepEqual(found.globals[file], first) }) {
		i.notef("%s differ in %s. Copy the one that this Argo CD has to %s.", strings.Join(files, ", "), globalsKey, controlrepo.ConfigFile)
		return nil, nil
	}
	i.notef("%s was copied from %s. If this Argo CD does not have that setting, remove it from %s.", globalsKey, files[0], controlrepo.ConfigFile)
	return first, nil
}
