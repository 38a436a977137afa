package bundle

import (
	"context"
	"errors"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/internal/source"
)

// Job is the packing of one bundle, for worker.Serve.
var Job worker.Handler = packing

var packing = worker.Job[assignment, part]{Name: "packing", Work: func(_ context.Context, parent *worker.Parent, in assignment) (part, error) {
	inputs := parentsInputs{parent}
	from := place{name: placeName{chart: in.ChartName}, tree: inputs, chart: in.Chart}
	return build(from, inputs.chart, in.Task)
}}

// assignment is a task, and the remote chart that it concerns, if any. A repo is read through the parent.
type assignment struct {
	Task      task
	ChartName string
	Chart     *source.Chart
}

var readInput = worker.Question[query, reply]("input")

type operation int

const (
	opStat operation = iota
	opReadDir
	opReadFile
	opRealPath
	opChart
	opMount
)

type query struct {
	Operation operation
	Path      string
	Chart     source.ChartRef
	Link      remoteLink
}

type reply struct {
	Entries []portableEntry
	Data    []byte
	Chart   source.Chart
}

// portableEntry has what packing needs of a filetree.Entry.
type portableEntry struct {
	Name, ID string
	Dir      bool
	Err      *worker.Error
}

// answer is the parent's side of readInput.
func (r *Round) answer(ctx context.Context, from place, asked query) (answer reply, err error) {
	var entries []filetree.Entry
	switch {
	case asked.Operation == opChart:
		var chart *source.Chart
		if chart, err = r.chartWithin(ctx, from.rules.Repos, asked.Chart); err == nil {
			answer.Chart = *chart
		}
	case from.tree == nil:
		err = errors.New("a remote chart has no repo to read")
	case asked.Operation == opMount:
		var name string
		name, err = mount(from.tree, asked.Link)
		answer.Data = []byte(name)
	case asked.Operation == opReadFile:
		answer.Data, err = from.tree.ReadFile(asked.Path)
	case asked.Operation == opRealPath:
		var target string
		target, err = filetree.RealPath(from.tree, asked.Path)
		answer.Data = []byte(target)
	case asked.Operation == opReadDir:
		entries, err = from.tree.ReadDir(asked.Path)
	default:
		entries = make([]filetree.Entry, 1)
		entries[0], err = from.tree.Stat(asked.Path)
	}
	for _, entry := range entries {
		answer.Entries = append(answer.Entries, portableEntry{entry.Name, entry.ID, entry.Dir, worker.Portable(entry.Err)})
	}
	return answer, err
}

// parentsInputs is the worker's side of readInput.
type parentsInputs struct{ parent *worker.Parent }

func (parentsInputs) Commit() string { return "" }

func (p parentsInputs) Stat(path string) (filetree.Entry, error) {
	entries, err := p.entries(opStat, path)
	if err != nil {
		return filetree.Entry{}, err
	}
	return entries[0], nil
}

func (p parentsInputs) ReadDir(path string) ([]filetree.Entry, error) {
	return p.entries(opReadDir, path)
}

func (p parentsInputs) entries(op operation, path string) ([]filetree.Entry, error) {
	answer, err := readInput.Ask(p.parent, query{Operation: op, Path: path})
	entries := make([]filetree.Entry, len(answer.Entries))
	for i, entry := range answer.Entries {
		entries[i] = filetree.Entry{Name: entry.Name, ID: entry.ID, Dir: entry.Dir}
		if entry.Err != nil {
			entries[i].Err = entry.Err
		}
	}
	return entries, err
}

func (p parentsInputs) ReadFile(path string) ([]byte, error) {
	answer, err := readInput.Ask(p.parent, query{Operation: opReadFile, Path: path})
	return answer.Data, err
}

func (p parentsInputs) realPath(path string) (string, error) {
	answer, err := readInput.Ask(p.parent, query{Operation: opRealPath, Path: path})
	return string(answer.Data), err
}

func (p parentsInputs) chart(ref source.ChartRef) (*source.Chart, error) {
	answer, err := readInput.Ask(p.parent, query{Operation: opChart, Chart: ref})
	return &answer.Chart, err
}

func (p parentsInputs) mount(to remoteLink) (string, error) {
	answer, err := readInput.Ask(p.parent, query{Operation: opMount, Link: to})
	return string(answer.Data), err
}
