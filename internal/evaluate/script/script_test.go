package script

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/worker"
)

func TestMain(m *testing.M) {
	worker.Serve(Job)
	os.Exit(m.Run())
}

type files = map[string]string

// bench evaluates one repo again and again, as a principal does.
type bench struct {
	testing.TB
	cache    Cache
	workers  *worker.Pool
	files    files
	clusters map[string]values.Map
	// steps keeps the endless loops short.
	steps   int64
	runs    atomic.Int64
	printed []string
}

func newBench(t testing.TB, script string, others files) *bench {
	b := &bench{TB: t, files: files{"a.star": script}, steps: 3_000_000}
	b.clusters = map[string]values.Map{"west": {"cluster": "west", "size": int64(2)}, "east": {"cluster": "east", "size": int64(1)}}
	maps.Copy(b.files, others)
	return b
}

func (b *bench) withWorkers(config worker.Config) *bench {
	b.workers = worker.NewPool(config)
	b.Cleanup(b.workers.StopIdle)
	return b
}

func (b *bench) evaluation(tree filetree.Tree, options Options) *Runner {
	b.cache.Sweep()
	listener := Listener{
		Ran:   func(Ending) { b.runs.Add(1) },
		Print: func(line Printed) { b.printed = append(b.printed, fmt.Sprintf("%s %s", line.Place, line.Text)) },
	}
	view := b.cache.Begin(b.workers, listener).View("", tree, func() map[string]values.Map { return b.clusters })
	view.steps = b.steps
	return view.NewRunner(options)
}

func (b *bench) next() *Runner { return b.evaluation(filetree.Files(b.files), Options{}) }

// call returns the rows as JSON, or the error.
func (b *bench) call(r *Runner, row values.Map) string {
	items, _, err := r.Run(b.Context(), Call{Path: "a.star", Parameters: values.Map{"n": values.Plain("1.0"), "tag": "1.10"}, Row: row})
	if err != nil {
		return err.Error()
	}
	rows := make([]any, len(items))
	for i, item := range items {
		rows[i] = item.Node.Value
	}
	return values.JSON(rows)
}

// generating writes a script whose function has these lines, from line 2.
func generating(lines ...string) string {
	return "def generate(ctx):\n    " + strings.Join(lines, "\n    ") + "\n"
}

func wantPhrases(t testing.TB, got, phrases string) {
	t.Helper()
	for phrase := range strings.SplitSeq(phrases, " … ") {
		if !strings.Contains(got, phrase) {
			t.Errorf("got %.600s\nwant it to have %s", got, phrase)
		}
	}
}

var data = files{
	"data/a.yaml":     "\uFEFFz: 1.10\r\ny: 0755\r\nx: 9007199254740993\r\nw: no\r\nv:\r\nu: 1.0\r\n",
	"data/b.json":     `{"big": 12345678901234567890, /* note */ "list": [1.5,]}`,
	"data/sub/c.yaml": "a: 1\n---\na: 2\n",
	"data/blank.yaml": "",
	"bad/a.yaml":      "a: 1\na: 2\n",
	"bad/secret.yaml": "a: ENC[AES256_GCM,data:x,iv:x,tag:x,type:str]\nsops:\n    lastmodified: \"2031-01-02T03:04:05Z\"\n    mac: ENC[AES256_GCM,data:x,iv:x,tag:x,type:str]\n",
	"lib/twice.star":  "def twice(x):\n    return x * 2\ndef pick(d):\n    return d['gone']\n",
	"lib/outer.star":  "load('lib/fails.star', 'x')\ny = x\n",
	"lib/fails.star":  "\nx = 1 // 0\n",
	"lib/syntax.star": "\n\nimport os\n",
	"lib/cycle.star":  "load('./a.star', 'generate')\nx = 1\n",
}

func TestWhatExpressionsComeTo(t *testing.T) {
	for expression, want := range map[string]string{
		`[ctx.parameters, ctx.row]`:                               `[{"n":1.0,"tag":"1.10"},{}]`,
		`[(name, c["size"]) for name, c in ctx.clusters.items()]`: `[["east",1],["west",2]]`,
		`[type(x) for x in (ctx.row, ctx.clusters)]`:              `["dict","dict"]`,
		`yaml.decode(ctx.read("data/a.yaml")).items()`:            `[["z","1.10"],["y","0755"],["x",9007199254740993],["w","no"],["v",null],["u",1.0]]`,
		`json.decode(ctx.read("./data/b.json"))`:                  `{"big":"12345678901234567890","list":[1.5]}`,
		`yaml.decode_all(ctx.read("data/sub/c.yaml"))`:            `[{"a":1},{"a":2}]`,
		`yaml.decode(ctx.read("data/blank.yaml"))`:                `null`,
		`ctx.read("data/a.yaml")[:8]`:                             `"z: 1.10\n"`,
		`yaml.encode({"b": "1.10", "a": [1000000, 1.5, "no"]})`:   `"a:\n- 1000000\n- 1.5\n- \"no\"\nb: \"1.10\"\n"`,
		`json.encode({"b": "<", 80: (1e6, set([2, 1]))})`:         `"{\"80\":[1000000.0,[2,1]],\"b\":\"<\"}"`,
		`merge({"a": {"x": 1, "y": [1]}, "b": 1, "c": 1}, None, {"a": {"y": [2]}, "b": None}, {"a": {}, "c": False})`:    `{"a":{"x":1,"y":[2]},"c":false}`,
		`[ctx.exists(p) for p in ("data", "data/a.yaml", "data/a.yaml/b", "nothing")]`:                                   `[true,true,false,false]`,
		`[ctx.glob(p) for p in ("data/**/{a,c}.yaml", "data/s*", "data/*/", "x/*")]`:                                     `[["data/a.yaml","data/sub/c.yaml"],["data/sub"],["data/sub"],[]]`,
		`["%s-%d" % ("a", 1), "{}{x}".format(1, x=2), "-".join("a b".split()), "aXa".replace("a", "bb", 1)]`:             `["a-1","12","a-b","bbXa"]`,
		`[sum([1, 2]), sorted([1, 3, 2], key=lambda x: -x), max(*[1, 2]), 2 not in [1], getattr("a", "upper")()]`:        `[3,[3,2,1],2,true,"A"]`,
		`[[[[[[[[[[[[1]]]]]]]]]]]] == [[[[[[[[[[[[1]]]]]]]]]]]] and {k: 1 for k in "ab".elems()} | dict(c=[1, 2][::-1])`: `{"a":1,"b":1,"c":[2,1]}`,
	} {
		b := newBench(t, generating(`return [{"v": `+expression+`}]`), data)
		if got := b.call(b.next(), nil); got != `[{"v":`+want+`}]` {
			t.Errorf("%s\n got %s\nwant %s", expression, got, want)
		}
	}
}

func TestStatementsMeanWhatTheyDoInPython(t *testing.T) {
	b := newBench(t, `load("lib/twice.star", "twice")
SEEN, TOTAL = [], 0
for i in range(3):
    if i:
        TOTAL += i
def factorial(n, *rest, one=[1][0], **named):
    return one if n < 2 else n * factorial(n - 1)
def key():
    SEEN.append(1)
    return "k"
def generate(ctx):
    d, n = {"k": [1]}, 7
    alias = d["k"]
    d[key()] += [2]
    d["a"], (d["b"], c) = 1, (2, 3)
    (d["a"]) -= 3
    d |= {"c": c}
    while n > 1:
        n //= 2
    n <<= 2; n |= 1; n *= 3; n %= 8; n ^= 2; n &= 6; n >>= 1
    ctx.row["own"] = True
    return [{"d": d, "alias": alias, "seen": SEEN, "n": [n, TOTAL, twice(factorial(5))], "row": ctx.row}]
`, data)
	r := b.next()
	for _, row := range []string{"x", "y"} {
		want := `[{"alias":[1,2],"d":{"a":-2,"b":2,"c":3,"k":[1,2]},"n":[2,3,240],"row":{"name":"` + row + `","own":true},"seen":[1]}]`
		if got := b.call(r, values.Map{"name": row}); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestMistakesAreExplainedAtTheirLine(t *testing.T) {
	for script, want := range map[string]string{
		generating(`x = 1`, `return [{"a": f"{x}"}]`): `a.star:3: syntax error … no f-strings`,
		"import yaml\n":                                        `a.star:1: … no import`,
		generating(`try:`, `    pass`):                         `a.star:2: … no try`,
		generating(`if ctx is None:`, `    pass`):              `a.star:2: … write == None`,
		generating(`if ctx`, `    pass`):                       `a.star:2: syntax error: got newline, want ':'`,
		generating(`return any(x for x in [])`):                `no generator expressions`,
		generating(`return {"a", "b"}`):                        `no set literals`,
		generating(`raise "is"`):                               `call fail(`,
		"def generate(ctx) -> list:\n    pass\n":               `no type annotations`,
		"<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> b\n":     `a.star:1: … conflict`,
		generating(`return [{"a": true}]`):                     `a.star:2: undefined: true … write True`,
		"":                                                     `a.star:1: the script must define a function generate(ctx)`,
		"def generate():\n    return []\n":                     `a.star:1: generate must take one parameter`,
		"\n" + generating(`rows = []`):                         `a.star:2: generate returned None`,
		generating(`return {"a": 1}`):                          `a.star:1: generate returned a dict`,
		generating(`return ""`):                                `type string, and must return a list`,
		generating(`return [{}, None]`):                        `row 2 of what generate returned must be a dict, not NoneType`,
		generating(`return [{"a": [{"b": len}]}]`):             `row 1 … a[0].b: a value of type builtin_function_or_method`,
		generating(`return [{"a": float("nan")}]`):             `a: the number NaN`,
		generating(`return [{"a": "é"[:1]}]`):                  `a: the string is not UTF-8`,
		generating(`return [{1: 1, "1": 2}]`):                  `duplicate key "1"`,
		generating(`return [{"a": "a" + 1}]`):                  `a.star:2: unknown binary op: string + int; str(x) makes a string; in generate at a.star:2`,
		generating(`return ctx.row.name`):                      `d["key"]`,
		generating(`return ctx.params`):                        `it has parameters, row`,
		generating(`return yaml.safe_load("")`):                `have decode(text)`,
		generating(`ctx.clusters["east"]["a"] = 1`):            `a.star:2: … ctx.clusters cannot be changed`,
		generating(`fail("no\n::error::operator\x1b")`):        "a.star:2: fail: no ::error::operator\uFFFD; in",
		generating(`ctx.read("nothing")`):                      `a.star:2: ctx.read: nothing does not exist`,
		generating(`ctx.read("data")`):                         `data: is a directory`,
		generating(`ctx.glob("a/[")`):                          `ctx.glob: invalid pattern`,
		generating(`yaml.decode(ctx.read("bad/a.yaml"))`):      `a.star:2: yaml.decode: bad/a.yaml:2: duplicate key`,
		generating(`yaml.decode(ctx.read("bad/secret.yaml"))`): `bad/secret.yaml: it is encrypted with SOPS`,
		generating(`json.decode("{")`):                         `a.star:2: json.decode: line 1 of the text: invalid JSON`,
		generating(`yaml.decode("a\n---\nb")`):                 `several documents`,
		generating(`merge({}, [])`):                            `merge: argument 2 must be a dict, not list`,
		"load('lib/twice.star', 'pick')\n" + generating(`return sorted([{}], key=lambda d: pick(d))`): `lib/twice.star:4: key "gone" not in dict; in pick at lib/twice.star:4, from lambda at a.star:3, from generate at a.star:3`,
		"load('lib/outer.star', 'y')\n":    `lib/fails.star:2: floored division by zero; in the top level at lib/fails.star:2, from the top level at lib/outer.star:1, from the top level at a.star:1`,
		"\nload('lib/syntax.star', 'y')\n": `lib/syntax.star:3: syntax error … no import … in the top level at a.star:2`,
		"load('lib/cycle.star', 'x')\n":    `lib/cycle.star:1: cannot load ./a.star: the files load each other in a cycle`,
		"load('twice.star', 'x')\n":        `a.star:1: cannot load twice.star: … paths start at the root`,
	} {
		b := newBench(t, script, data)
		r := b.next()
		if wantPhrases(t, b.call(r, nil), want); r.Err() != nil {
			t.Errorf("a mistake in one row holds all of them: %v", r.Err())
		}
	}
}

func TestReadsStayInsideTheRepo(t *testing.T) {
	dir := t.TempDir()
	repo := filepath.Join(dir, "repo")
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.Mkdir(repo, 0o750))
	must(os.WriteFile(filepath.Join(dir, "outside"), []byte("x = 'marker'\n"), 0o600))
	must(os.Symlink("../outside", filepath.Join(repo, "link")))
	must(os.Symlink(dir, filepath.Join(repo, "parent")))
	for _, name := range []string{"../outside", filepath.Join(dir, "outside"), "link", "parent/outside"} {
		scripts := []string{generating(`fail(ctx.read("NAME"))`), generating(`fail(ctx.exists("NAME"))`), "load('NAME', 'x')\nfail(x)\n"}
		if !strings.ContainsAny(name[:1], "./") {
			scripts = append(scripts, generating(`fail(ctx.glob("NAME"))`))
		}
		for _, script := range scripts {
			must(os.WriteFile(filepath.Join(repo, "a.star"), []byte(strings.ReplaceAll(script, "NAME", name)), 0o600))
			tree, err := filetree.Dir(repo)
			must(err)
			b := newBench(t, "", nil)
			wantPhrases(t, b.call(b.evaluation(tree, Options{}), nil), "leads outside the repo")
		}
	}
}

const shared = `x = ["a" * 9999]; y = x[:]
    for i in range(60):
        x = [x, x]; y = [y, y]`

func TestWorkWithoutBoundIsRefusedByNameAtItsLine(t *testing.T) {
	for body, want := range map[string]string{
		"while True:\n        pass":                            `the limit of 3000000 steps … loop? In generate at a.star:`,
		"for i in range(1 << 60):\n        pass":               `steps`,
		`return generate(ctx)`:                                 `a.star: … deeper than the limit of 1000 … 989 more`,
		`sorted([1], key=lambda x: generate(ctx))`:             `deeper than the limit of 1000`,
		`x = "a" * 1000000000`:                                 `a.star:2: a string is over the limit of 16 MiB`,
		`x = (1 << 100) * [0]`:                                 `a.star:2: a list, dict or set is over the limit`,
		`d = {1: [0]}; d[1] *= 900000000`:                      `a list, dict or set`,
		`x = []; x += range(1000000000)`:                       `a list, dict or set`,
		`max(range(1000000000))`:                               `a list, dict or set`,
		`len(*range(1000000000))`:                              `a list, dict or set`,
		`("," * 3000000).split(",")`:                           `a list, dict or set`,
		`("a" * 100000).join([""] * 100000)`:                   `a string is over`,
		`getattr("a" * 100000, "replace")("a", "b" * 100000)`:  `a string is over`,
		`("{0}" * 100000).format("b" * 100000)`:                `a value is over`,
		`("%(a)s" * 100000) % {"a": "b" * 100000}`:             `a value is over`,
		`int("9" * 1000000)`:                                   `an integer is over`,
		"x = 3\n    while True:\n        x *= x":               `a.star:4: an integer is over`,
		"x = 'a'\n    while True:\n        x += x":             `a.star:4: … over the limit`,
		"x = [0] * 9000\n    while 1 not in x:\n        x[:]":  `steps`,
		"x = 'a' * 900000\n    while True:\n        x.upper()": `a.star:4: … steps`,
		"x = {}\n    x['a'] = x\n    return [x]":               `a.star:1: what generate returned: a value contains itself`,
		"x = []\n    x.append(x)\n    yaml.encode(x)":          `a.star:4: yaml.encode: a value contains itself`,
		shared + "\n    return [{'a': x}]":                     `what generate returned: a value is over the limit of 128 MiB`,
		shared + "\n    print(x)":                              `a.star:5: a value is over`,
		shared + "\n    x == y":                                `a.star:5: a value is over`,
		`return [{}] * 1000001`:                                `over the limit of 1000000 for an AppSet`,
		"for i in range(99999):\n        ctx.exists('%d' % i)": `steps`,
	} {
		b := newBench(t, generating(body), nil)
		r := b.next()
		for row := range 3 {
			wantPhrases(t, b.call(r, values.Map{"n": int64(row)}), want)
		}
		if r.Err() == nil || b.runs.Load() != 1 {
			t.Errorf("%s: after %d runs the set's error is %v", body, b.runs.Load(), r.Err())
		}
	}
}

func TestRunsThatAreEachWithinTheLimitsAreBoundedTogether(t *testing.T) {
	for _, c := range []struct {
		each    outcome
		allowed int
		want    error
	}{
		{outcome{Steps: freeSteps + limit.ScriptStepsPerAppSet/10}, 10, errSetSteps},
		{outcome{Data: limit.ScriptDataBytes / 4}, 4, errSetData},
		{outcome{Time: runTime + limit.ScriptTime/5}, 5, errSetTime},
		{outcome{Steps: freeSteps, Time: runTime + freeSteps*stepTime}, limit.ScriptRuns, errSetRuns},
	} {
		r, made := newBench(t, "", nil).next(), &memory{outcome: c.each}
		for r.Err() == nil {
			r.had[runKey{row: values.Hash{uint64(len(r.had))}}] = made
			r.count(made)
		}
		if len(r.had) != c.allowed+1 || !errors.Is(r.Err(), c.want) {
			t.Errorf("run %d gave %v, want run %d to give %v", len(r.had), r.Err(), c.allowed+1, c.want)
		}
	}
}

// vastTree gives the same entries for every directory.
type vastTree struct {
	filetree.Tree
	entries []filetree.Entry
	listed  int
}

func (v *vastTree) ReadDir(string) ([]filetree.Entry, error) {
	v.listed++
	return v.entries, nil
}

func TestSearchesAreBoundedTogether(t *testing.T) {
	b := newBench(t, generating(`for i in range(1000):`, `    ctx.glob("*%d/" % i)`), nil)
	// A wildcard passes over these at once.
	tree := &vastTree{Tree: filetree.Files(b.files), entries: slices.Repeat([]filetree.Entry{{Name: ".", Dir: true}}, 100_000)}
	if got := b.call(b.evaluation(tree, Options{}), nil); got != errSetLookups.Error() || tree.listed != 50 {
		t.Errorf("%d searches gave %s", tree.listed, got)
	}
}

func TestATracedRunKnowsWhereEachValueWasSet(t *testing.T) {
	b := newBench(t, generating(
		`read = yaml.decode(ctx.read("v.yaml"))`,
		`read["stored"] = 2`,
		`written = {"first": 1,`,
		`    "inner": {"own": 1, "both": 1}}`,
		`row = dict(merge(written, read), named=1) | {"joined": 1}`,
		`row.update(updated=1)`,
		`return [row]`), files{"v.yaml": "stored: 1\ninner:\n  both: 2\n"})
	items, _, err := b.evaluation(filetree.Files(b.files), Options{Traced: true}).Run(t.Context(), Call{Path: "a.star"})
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]Place{
		"stored": {"a.star", 3}, "first": {"a.star", 4}, "inner.own": {"a.star", 5}, "inner.both": {"v.yaml", 3},
		"named": {"a.star", 6}, "joined": {"a.star", 6}, "updated": {"a.star", 7},
	} {
		if node := items[0].Node.Get(strings.Split(key, ".")...); (Place{node.File, node.Line}) != want {
			t.Errorf("%s is at %s:%d, want %s", key, node.File, node.Line, want)
		}
	}
}

func TestWhatStepsDoNotCountEndsTheWorkerOnce(t *testing.T) {
	// Hashing a tuple walks it.
	script := generating(`x = (ctx.read("size"),)`, `for i in range(int(x[0])):`, `    x = (x, x)`, `return [{"n": len({x: 1})}]`)
	b := newBench(t, script, files{"size": "60"}).withWorkers(worker.Config{Time: 300 * time.Millisecond})
	for evaluation := range 2 {
		b.files["other"] = fmt.Sprint(evaluation)
		r := b.next()
		for row := range 3 {
			wantPhrases(t, b.call(r, values.Map{"n": int64(row)}), "a.star: the script took more than the limit of 300ms of processor time")
		}
	}
	b.files["size"] = "2"
	if got := b.call(b.next(), values.Map{"n": int64(0)}); got != `[{"n":1}]` || b.runs.Load() != 2 {
		t.Errorf("after the file was mended, %d runs gave %s", b.runs.Load(), got)
	}
}

func TestAScriptRunsAgainOnlyWhenWhatItReadHasChanged(t *testing.T) {
	script := "load('lib.star', 'x')\n" + generating(
		`if ctx.row["n"] == 0:`, `    return [{"v": [x, ctx.read("read"), ctx.exists("asked"), ctx.glob("dir/*")]}]`,
		`if ctx.row["n"] == 1:`, `    return [{"v": len(ctx.clusters)}]`,
		`fail(ctx.read("reason"))`)
	b := newBench(t, script, files{"lib.star": "x = 1\n", "read": "a", "dir/a": "a", "reason": "a"}).withWorkers(worker.Config{})
	for _, step := range []struct {
		file, content string
		runs          int64
		want          string
	}{
		{"other", "a", 3, `[1,"a",false,["dir/a"]] … {"v":2} … fail: a`},
		{"other", "b", 0, `[1,"a",false,["dir/a"]] … {"v":2} … fail: a`},
		{"dir/a", "b", 0, `["dir/a"]`},
		{"dir/b", "b", 1, `["dir/a","dir/b"]`},
		{"asked", "a", 1, `true`},
		{"asked", "b", 0, `true`},
		{"read", "b", 1, `[1,"b",`},
		{"reason", "b", 1, `fail: b`},
		{"", "north", 1, `{"v":3}`},
		{"lib.star", "x = 2\n", 3, `[2,"b",`},
		{"a.star", generating(`return [{"v": "same"}]`), 1, `same`},
		{"other", "c", 0, `same`},
	} {
		if step.file == "" {
			b.clusters[step.content] = values.Map{}
		} else {
			b.files[step.file] = step.content
		}
		r, got := b.next(), ""
		for row := range 3 {
			got += b.call(r, values.Map{"n": int64(row)})
		}
		wantPhrases(t, got, step.want)
		if runs := b.runs.Swap(0); runs != step.runs {
			t.Errorf("%s: %d runs, want %d", step.file, runs, step.runs)
		}
	}
}

func TestARunCostsTheSameWhateverRanBeforeIt(t *testing.T) {
	script := "load('lib/twice.star', 'twice')\n" + generating(`return [ctx.row, ctx.clusters, yaml.decode(ctx.read("data/a.yaml")), {"g": ctx.glob("**")}]`)
	cost := func(traced bool, rows ...string) int64 {
		b := newBench(t, script, data)
		r := b.evaluation(filetree.Files(b.files), Options{Traced: traced})
		var last *memory
		for _, row := range rows {
			last, _ = r.recall(t.Context(), Call{Path: "a.star", Row: values.Map{"n": row}})
		}
		return last.Steps
	}
	if first, later, traced := cost(false, "b"), cost(false, "a", "b"), cost(true, "b"); first != later || first != traced {
		t.Errorf("it costs %d steps first, %d after another, and %d traced", first, later, traced)
	}
}

func TestPrintIsBounded(t *testing.T) {
	b := newBench(t, generating(`print("a\nb", 1)`, `for i in range(9000):`, `    print(i)`, `return []`), nil)
	b.call(b.next(), nil)
	if len(b.printed) > 2000 || b.printed[0] != "a.star:2 a" || b.printed[1] != "a.star:2 b 1" {
		t.Fatalf("%d lines: %.3q", len(b.printed), b.printed[:3])
	}
	wantPhrases(t, b.printed[len(b.printed)-1], "over the limit of 64 KiB")
}
