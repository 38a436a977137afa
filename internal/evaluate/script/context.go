package script

import (
	"cmp"
	"errors"
	"path"

	"go.starlark.net/starlark"
)

var errUnhashable = errors.New("unhashable type")

// scriptContext is the argument of generate. It notes what is looked at, so that nothing else makes the script run again.
type scriptContext struct {
	*execution
	parameters, row starlark.Value
}

func (*scriptContext) String() string        { return "<ctx>" }
func (*scriptContext) Type() string          { return "ctx" }
func (*scriptContext) Freeze()               {}
func (*scriptContext) Truth() starlark.Bool  { return true }
func (*scriptContext) Hash() (uint32, error) { return 0, errUnhashable }

func (*scriptContext) AttrNames() []string {
	return []string{"clusters", "exists", "glob", "parameters", "read", "row"}
}

func (c *scriptContext) Attr(name string) (starlark.Value, error) {
	switch name {
	case "parameters":
		return c.argument(&c.parameters, c.Parameters)
	case "row":
		c.out.UsedRow = true
		return c.argument(&c.row, c.Row)
	case "clusters":
		return c.clusters()
	case "read":
		return function("ctx.read", readFile), nil
	case "exists":
		return function("ctx.exists", pathExists), nil
	case "glob":
		return function("ctx.glob", findPaths), nil
	}
	return nil, starlark.NoSuchAttrError("ctx has no ." + name + "; it has parameters, row, clusters, read, exists and glob")
}

// argument gives the run a copy of its own.
func (c *scriptContext) argument(kept *starlark.Value, encoded string) (starlark.Value, error) {
	if *kept != nil {
		return *kept, nil
	}
	value, err := decodeJSON(encoded)
	if err != nil {
		return nil, err
	} else if *kept = fromValue(value); value == nil {
		*kept = new(starlark.Dict)
	}
	return *kept, c.charge(int64(len(encoded)) * copyFactor)
}

// clusters gives all runs the same dict, which they cannot change.
func (c *scriptContext) clusters() (starlark.Value, error) {
	answer, err := c.ask(query{About: theClusters})
	s := c.session
	if err != nil || s.clusters != nil {
		return s.clusters, err
	}
	value, err := decodeJSON(answer.Text)
	clusters, isDict := fromValue(value).(*starlark.Dict)
	if err != nil || !isDict {
		return new(starlark.Dict), err
	}
	for _, pair := range clusters.Items() {
		if pair[1] == starlark.None {
			set(clusters, pair[0], &brokenCluster{s})
		}
	}
	clusters.Freeze()
	s.clusters, s.bytes = clusters, s.bytes+len(answer.Text)*copyFactor
	return clusters, nil
}

func readFile(e *execution, args starlark.Tuple) (starlark.Value, error) {
	name, err := onlyText(args)
	if err != nil {
		return nil, err
	}
	text, err := e.read(name)
	if err != nil {
		return nil, err
	}
	e.files[text] = path.Clean(name)
	return starlark.String(text), e.charge(int64(len(text)) / bytesPerStep)
}

func pathExists(e *execution, args starlark.Tuple) (starlark.Value, error) {
	name, err := onlyText(args)
	if err != nil {
		return nil, err
	}
	answer, err := e.ask(query{aPath, name})
	return starlark.Bool(answer.Found), err
}

func findPaths(e *execution, args starlark.Tuple) (starlark.Value, error) {
	text, err := onlyText(args)
	if err != nil {
		return nil, err
	}
	answer, err := e.ask(query{aPattern, text})
	paths := make([]starlark.Value, len(answer.Paths))
	for i, found := range answer.Paths {
		paths[i] = starlark.String(found)
	}
	return starlark.NewList(paths), cmp.Or(err, e.charge(int64(len(paths))*valueBytes))
}

// brokenCluster stands for the keys of a cluster whose entry has an error. Its name is known, but a run that looks
// into it has no result: leaving it out would change what the other clusters get.
type brokenCluster struct{ session *session }

func (b *brokenCluster) touch() error {
	b.session.current.out.Broken = true
	b.session.current.thread.Cancel(ErrBrokenCluster.Error())
	return ErrBrokenCluster
}

func (b *brokenCluster) String() string        { return b.touch().Error() }
func (b *brokenCluster) Type() string          { return b.touch().Error() }
func (b *brokenCluster) Freeze()               {}
func (b *brokenCluster) Truth() starlark.Bool  { return b.touch() == nil }
func (b *brokenCluster) Hash() (uint32, error) { return 0, b.touch() }
func (b *brokenCluster) AttrNames() []string   { return []string{b.touch().Error()} }

func (b *brokenCluster) Attr(string) (starlark.Value, error) { return nil, b.touch() }

func (b *brokenCluster) Get(starlark.Value) (starlark.Value, bool, error) {
	return nil, false, b.touch()
}
