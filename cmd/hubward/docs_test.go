package main

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hubward/hubward/internal/testkit/manual"
)

func TestCommandLinesInTheDocsParse(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			checkScript(t, block.Position, block.Script())
		}
		for _, line := range page.Prose {
			for _, span := range line.CodeSpans() {
				if err := checkMention(span); err != nil {
					t.Errorf("%s: %s: %v", line.Position, span, err)
				}
			}
		}
	}
}

func TestExamplesInTheHelpParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if command.Runnable() && command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		checkScript(t, "the help of "+command.CommandPath(), command.Example)
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(newRoot())
}

func TestWrongCommandLinesAreNoticed(t *testing.T) {
	for _, line := range []string{"vresion", "version --nope", "version extra"} {
		if checkCall(strings.Fields(line)) == nil {
			t.Errorf("%q passed", line)
		}
	}
}

func checkScript(t *testing.T, position, script string) {
	t.Helper()
	calls, err := manual.Calls(script)
	if err != nil {
		t.Errorf("%s: not valid shell: %v", position, err)
	}
	for _, words := range calls {
		if path.Base(words[0]) != "hubward" {
			continue
		}
		if err := checkCall(words[1:]); err != nil {
			t.Errorf("%s: %s: %v", position, strings.Join(words, " "), err)
		}
	}
}

// findCommand returns the command that args name, with what cobra adds only when it runs, and the other args.
func findCommand(args []string) (*cobra.Command, []string, error) {
	root := newRoot()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	command, rest, err := root.Find(args)
	if err != nil {
		return nil, nil, err
	}
	if command.HasSubCommands() && len(rest) > 0 && plainWord.MatchString(rest[0]) {
		return nil, nil, fmt.Errorf("%s has no command %s", command.CommandPath(), rest[0])
	}
	command.InitDefaultHelpFlag()
	return command, rest, command.ParseFlags(nil)
}

var (
	plainWord = regexp.MustCompile(`^[a-z][a-z-]*$`)
	longFlag  = regexp.MustCompile(`--([a-z][a-z-]*)`)
)

// checkCall checks a whole command line: its flags, their values and the number of arguments.
func checkCall(args []string) error {
	command, rest, err := findCommand(args)
	if err != nil {
		return err
	}
	flags := command.Flags()
	err = flags.ParseAll(rest, func(flag *pflag.Flag, value string) error {
		if strings.Contains(value, manual.Unknown) {
			flag.Changed = true
			return nil
		}
		return flags.Set(flag.Name, value)
	})
	if err != nil || flags.Changed("help") {
		return err
	}
	return errors.Join(command.ValidateArgs(flags.Args()), command.ValidateFlagGroups())
}

// checkMention checks inline code, which may have placeholders or leave arguments out, for names alone.
func checkMention(span string) error {
	line, ok := strings.CutPrefix(span, "hubward ")
	if !ok {
		return nil
	}
	line, _, _ = strings.Cut(line, "|")
	words := strings.Fields(strings.TrimSuffix(line, `\`))
	if len(words) == 0 || !plainWord.MatchString(words[0]) {
		return nil
	}
	command, _, err := findCommand(words)
	if err != nil {
		return err
	}
	for _, match := range longFlag.FindAllStringSubmatch(line, -1) {
		if command.Flags().Lookup(match[1]) == nil {
			return fmt.Errorf("unknown flag %s", match[0])
		}
	}
	return nil
}
