package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

var errSyntax = errors.New("syntax that this simulated shell does not know")

// usersHome is ~name, which the interpreter would look up among the host's users.
var usersHome = regexp.MustCompile(`~[^/\s]`)

// runShell runs the script after -c, or else its input, statement by statement.
func runShell(ctx context.Context, p process) error {
	at := slices.IndexFunc(p.args, func(arg string) bool { return arg == "-c" || arg == "-ec" })
	if at < 0 || at+1 == len(p.args) {
		return p.interact(ctx)
	}
	params := []string{"--"}
	if p.args[at] == "-ec" || slices.Contains(p.args[:at], "-e") {
		params = []string{"-e", "--"}
	}
	// The first word after the script is its name.
	runner, err := p.newRunner(append(params, p.args[min(at+3, len(p.args)):]...))
	if err != nil {
		return err
	}
	script, err := parse(p.args[at+1])
	if err != nil {
		return p.refuse("sh", err)
	}
	return runner.Run(ctx, script)
}

func (p process) interact(ctx context.Context) (status error) {
	input := bufio.NewReader(p.In)
	p.In = input
	runner, err := p.newRunner(nil)
	if err != nil {
		return err
	}
	var text string
	for more := true; more && !runner.Exited() && ctx.Err() == nil; {
		if p.Terminal && text == "" {
			fmt.Fprint(p.Out, "/ # ")
		} else if p.Terminal {
			fmt.Fprint(p.Out, "> ")
		}
		line, err := input.ReadString('\n')
		text, more = text+line, err == nil
		switch script, err := parse(text); {
		case syntax.IsIncomplete(err) && more:
			continue
		case err != nil:
			status = p.refuse("sh", err)
		case len(script.Stmts) > 0:
			status = runner.Run(ctx, script)
		}
		text = ""
	}
	return status
}

// parse takes POSIX syntax only: Bash's has process substitution, for which the interpreter makes files on the host.
func parse(text string) (*syntax.File, error) {
	script, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if !supported(node) {
			err = errSyntax
		}
		return err == nil
	})
	return script, err
}

// supported leaves out functions, whose recursion could overflow the node's stack, and jobs that outlive their streams.
func supported(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		return false
	case *syntax.Stmt:
		return !node.Background
	case *syntax.Word:
		return !slices.ContainsFunc(node.Parts, func(part syntax.WordPart) bool {
			bare, ok := part.(*syntax.Lit)
			return ok && usersHome.MatchString(bare.Value)
		})
	}
	return true
}

// refuse reports what cannot be imitated.
func (p process) refuse(name string, reason error) error {
	if p.fastForward != nil {
		p.fastForward.abandon()
	}
	fmt.Fprintf(p.Err, "%s: %v\n", name, reason)
	return interp.ExitStatus(StatusNotFound)
}
