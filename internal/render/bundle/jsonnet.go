package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-jsonnet"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const jsonnetExtension = ".jsonnet"

// jsonnetRun evaluates the programs of one directory, which share what they import.
type jsonnetRun struct {
	*builder
	vm *jsonnet.VM
	// search has the directories that an import is looked for in after its own file's, in order.
	search []string
	loaded map[string]jsonnet.Contents
	absent map[string]bool
}

func (b *builder) startJsonnet(options *v1alpha1.Jsonnet) (*jsonnetRun, error) {
	run := &jsonnetRun{builder: b, vm: jsonnet.MakeVM(), search: []string{b.root}, loaded: map[string]jsonnet.Contents{}, absent: map[string]bool{}}
	run.vm.Importer(run)
	run.vm.SetTraceOut(io.Discard)
	if options == nil {
		return run, nil
	}
	for _, written := range options.Libs {
		lib, err := join(".", strings.TrimLeft(written, "/"))
		if err != nil {
			return nil, fmt.Errorf("source.directory.jsonnet.libs: %w", err)
		}
		run.search = slices.Insert(run.search, 0, lib)
	}
	setVariables(options.ExtVars, run.vm.ExtVar, run.vm.ExtCode)
	setVariables(options.TLAs, run.vm.TLAVar, run.vm.TLACode)
	return run, nil
}

func setVariables(variables []v1alpha1.JsonnetVariable, asText, asCode func(name, value string)) {
	for _, one := range variables {
		if one.Code {
			asCode(one.Name, one.Value)
		} else {
			asText(one.Name, one.Value)
		}
	}
}

// add packs what a program gives under the program's name, so that an agent reads it as any manifest.
func (r *jsonnetRun) add(file string, text []byte) error {
	if _, imported := r.loaded[file]; !imported {
		r.loaded[file] = jsonnet.MakeContentsRaw(text)
	}
	program, _, err := r.vm.ImportAST(file, path.Base(file))
	if err != nil {
		return r.problem(file, err)
	}
	output, err := r.vm.Evaluate(program)
	if err != nil {
		return r.problem(file, err)
	}
	if err := r.spend(len(output)); err != nil {
		return manifest.Problemf(file, 0, "%v", err)
	}
	objects, err := jsonnetObjects([]byte(output))
	if err != nil {
		return manifest.Problemf(file, 0, "%v", err)
	}
	r.builder.add(AreaManifests, file, objects)
	return nil
}

// jsonnetObjects returns a program's output as a list on one line, less the nulls that an if with no else leaves.
func jsonnetObjects(output []byte) ([]byte, error) {
	var items []json.RawMessage
	if json.Unmarshal(output, &items) != nil {
		items = []json.RawMessage{bytes.TrimSpace(output)}
	}
	items = slices.DeleteFunc(items, func(item json.RawMessage) bool { return string(item) == "null" })
	if slices.ContainsFunc(items, func(item json.RawMessage) bool { return string(item) == "{ }" }) {
		return nil, errors.New("the program gives an empty object: for no Kubernetes objects, give []")
	}
	return json.Marshal(items)
}

// Import finds a file as the jsonnet command would, within the commit.
func (r *jsonnetRun) Import(from, name string) (jsonnet.Contents, string, error) {
	dirs := r.search
	if from != "" {
		dirs = append([]string{path.Dir(from)}, dirs...)
	}
	var outside error
	for _, dir := range dirs {
		file, err := join(dir, name)
		if err != nil {
			outside = err
			continue
		}
		if contents, err := r.load(file); !errors.Is(err, fs.ErrNotExist) {
			return contents, file, err
		}
	}
	if outside != nil {
		return jsonnet.Contents{}, "", outside
	}
	return jsonnet.Contents{}, "", fmt.Errorf("the import %q is neither beside this file, nor in the source's path or its jsonnet.libs", name)
}

func (r *jsonnetRun) load(file string) (jsonnet.Contents, error) {
	if contents, known := r.loaded[file]; known {
		return contents, nil
	}
	if r.absent[file] {
		return jsonnet.Contents{}, fs.ErrNotExist
	}
	if _, err := r.tree.Stat(file); errors.Is(err, fs.ErrNotExist) {
		if r.absent[file] = true; !within(r.root, file) {
			r.made.Absent = append(r.made.Absent, file)
		}
		return jsonnet.Contents{}, err
	}
	if _, err := r.stat(file); err != nil {
		return jsonnet.Contents{}, err
	}
	if err := r.checkImport(file); err != nil {
		return jsonnet.Contents{}, err
	}
	r.visited++
	text, err := r.read(file)
	if err == nil {
		err = refuseEncrypted(file, text)
	}
	if err != nil {
		return jsonnet.Contents{}, err
	}
	r.loaded[file] = jsonnet.MakeContentsRaw(text)
	return r.loaded[file], nil
}

// checkImport holds a confined app to its directory and to the libs that its document names.
func (r *jsonnetRun) checkImport(file string) error {
	if !r.confined {
		return nil
	}
	target, err := r.realPath(file)
	if err == nil && !slices.ContainsFunc(r.search, func(dir string) bool { return within(dir, target) }) {
		return fmt.Errorf("%q is not in the source's path or its jsonnet.libs, and an app with a permit reads only its own files", target)
	}
	return err
}

// syntaxPlace matches the start of a syntax error, which keeps no type when it comes from an import.
var syntaxPlace = regexp.MustCompile(`(?s)^(.+?):\(?(\d+):\d+\S* (.*)$`)

// problem places an error at the innermost line of the repo that led to it.
func (r *jsonnetRun) problem(program string, err error) error {
	file, line, message := program, 0, err.Error()
	if failure, ran := errors.AsType[jsonnet.RuntimeError](err); ran {
		message = failure.Msg
		for _, frame := range failure.StackTrace {
			if _, ours := r.loaded[frame.Loc.FileName]; ours && frame.Loc.Begin.Line > 0 {
				file, line = frame.Loc.FileName, frame.Loc.Begin.Line
			}
		}
	}
	if match := syntaxPlace.FindStringSubmatch(message); match != nil {
		if _, ours := r.loaded[match[1]]; ours {
			file, message = match[1], match[3]
			line, _ = strconv.Atoi(match[2])
		}
	}
	if message = limit.Clip(message, limit.MessageBytes); file != program {
		message += " (while evaluating " + program + ")"
	}
	return manifest.Problemf(file, line, "Jsonnet: %s", message)
}
