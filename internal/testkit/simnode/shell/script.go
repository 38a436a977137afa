package shell

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
)

// script is one run of sh.
type script struct {
	machine *Machine
	status  int
	exited  bool
}

func runShell(ctx context.Context, p process) error {
	run := &script{machine: p.machine}
	if at := slices.IndexFunc(p.args, func(arg string) bool { return arg == "-c" || arg == "-ec" }); at >= 0 && at+1 < len(p.args) {
		run.text(ctx, p.args[at+1], p.Streams)
		return exitError(run.status)
	}

	input := bufio.NewReader(p.In)
	p.In = input
	for !run.exited && ctx.Err() == nil {
		if p.Terminal {
			fmt.Fprint(p.Out, "/ # ")
		}
		line, err := input.ReadString('\n')
		run.text(ctx, line, p.Streams)
		if err != nil {
			break
		}
	}
	return exitError(run.status)
}

// text runs pipelines joined by ;, && and ||.
func (s *script) text(ctx context.Context, text string, streams Streams) {
	tokens, err := tokenize(text)
	if err != nil {
		fmt.Fprintf(streams.Err, "sh: %v\n", err)
		s.status = StatusNotFound
		return
	}
	for joint := ";"; len(tokens) > 0 && !s.exited; {
		pipeline, next, rest := cut(tokens, ";", "\n", "&&", "||")
		skip := joint == "&&" && s.status != 0 || joint == "||" && s.status == 0
		if len(pipeline) > 0 && !skip {
			s.status = s.pipeline(ctx, pipeline, streams)
		}
		joint, tokens = next, rest
	}
}

func cut(tokens []token, operators ...string) (before []token, operator string, after []token) {
	at := slices.IndexFunc(tokens, func(t token) bool { return slices.Contains(operators, t.operator) })
	if at < 0 {
		return tokens, "", nil
	}
	return tokens[:at], tokens[at].operator, tokens[at+1:]
}

func (s *script) pipeline(ctx context.Context, tokens []token, streams Streams) int {
	first, pipe, rest := cut(tokens, "|")
	if pipe == "" {
		return s.command(ctx, first, streams)
	}
	reader, writer := io.Pipe()
	producer, producing := *s, streams
	producing.Out, streams.In = writer, reader

	var running sync.WaitGroup
	defer running.Wait()
	defer reader.Close()
	running.Go(func() {
		defer writer.Close()
		producer.command(ctx, first, producing)
	})
	return s.pipeline(ctx, rest, streams)
}

func (s *script) command(ctx context.Context, tokens []token, streams Streams) int {
	var words []string
	for at := 0; at < len(tokens); at++ {
		switch operator := tokens[at].operator; operator {
		case "":
			words = append(words, tokens[at].expand(s.variable))
		case ">&2", "1>&2":
			streams.Out = streams.Err
		case "2>&1":
			streams.Err = streams.Out
		default:
			name := ""
			if at++; at < len(tokens) {
				name = tokens[at].expand(s.variable)
			}
			if err := s.redirect(&streams, operator, name); err != nil {
				fmt.Fprintf(streams.Err, "sh: %s: %v\n", name, err)
				return 1
			}
		}
	}

	switch {
	case len(words) == 0:
		return 0
	case words[0] != "exit":
		return s.machine.run(ctx, words, streams)
	}
	s.exited = true
	if len(words) == 1 {
		return s.status
	}
	status, err := strconv.ParseUint(words[1], 10, 8)
	if err != nil {
		fmt.Fprintf(streams.Err, "sh: exit: %q is not a status\n", words[1])
		return 2
	}
	return int(status)
}

func (s *script) redirect(streams *Streams, operator, name string) error {
	if operator == "<" {
		content, err := s.machine.files.read(name)
		streams.In = bytes.NewReader(content)
		return err
	}
	var target io.Writer
	switch name {
	case "/dev/null":
		target = io.Discard
	case "/dev/stderr":
		target = streams.Err
	case "/proc/1/fd/1":
		target = s.machine.log
	default:
		opened, err := s.machine.files.open(name, operator == ">>")
		if err != nil {
			return err
		}
		target = opened
	}
	if operator == "2>" {
		streams.Err = target
	} else {
		streams.Out = target
	}
	return nil
}

func (s *script) variable(name string) string {
	if name == "?" {
		return strconv.Itoa(s.status)
	}
	return s.machine.env[name]
}
